package main

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
)

// boardVersion goes in the cluster file. Rules that give other results need another name.
const boardVersion = "board/1"

// A board gives each job to the first agent that asks. Its operations are "take JOB" and "who JOB".
type board struct {
	chain.MachineDefaults
	holders map[string]string
}

func newBoard() chain.Machine { return &board{holders: map[string]string{}} }

// Apply answers with the job's holder. The ledger has checked who calls, and runs each request once.
func (b *board) Apply(call chain.Call, op []byte) []byte {
	verb, job, _ := strings.Cut(strings.ToValidUTF8(string(op), "?"), " ") // JSON keeps only UTF-8
	switch {
	case verb != "take" && verb != "who":
		return []byte("refused: say take JOB or who JOB")
	case verb == "take" && !call.Agent.May(chain.Worker):
		return []byte("refused: only a worker takes jobs")
	case verb == "take" && b.holders[job] == "":
		b.holders[job] = call.Agent.Org + "/" + call.Agent.Name
	}
	return []byte(b.holders[job])
}

// Writes lets "who" be asked off the log.
func (b *board) Writes(op []byte) bool { return !bytes.HasPrefix(op, []byte("who ")) }

// Snapshot is the same on every copy, since JSON sorts the keys of a map.
func (b *board) Snapshot() io.WriterTo {
	state, _ := json.Marshal(b.holders) // strings cannot fail
	return bytes.NewReader(state)
}

func (b *board) Restore(snapshot io.Reader) error {
	return json.NewDecoder(snapshot).Decode(&b.holders)
}
