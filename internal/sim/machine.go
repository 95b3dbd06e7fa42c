package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// ballast makes a snapshot span three chunks, no two alike.
var ballast = sync.OnceValue(func() []byte {
	b := make([]byte, 2*snapshot.ChunkBytes)
	must(rand.NewChaCha8([32]byte{}).Read(b))
	return b
})

// machine is the task graph behind a checker that no write runs twice.
// Its Size leaves the ballast out, or a snapshot would take hundreds of blocks to fall due.
type machine struct {
	*graph.Machine
	host    *host
	ran     []uint64
	ballast []byte
}

func newMachine(h *host) *machine {
	m := &machine{Machine: graph.New(), host: h}
	if h.w.bulky {
		m.ballast = ballast()
	}
	return m
}

func (m *machine) Apply(call chain.Call, tagged []byte) []byte {
	op := tagged[:len(tagged)-tagSize]
	if tag := binary.BigEndian.Uint64(tagged[len(op):]); m.Writes(op) {
		if slices.Contains(m.ran, tag) {
			m.host.w.violate("one effect", "%v runs operation %x a second time", m.host, tag)
		}
		m.ran = append(m.ran, tag)
	}
	return m.Machine.Apply(call, op)
}

func (m *machine) Snapshot() io.WriterTo {
	ran, graphs := m.ran, m.Machine.Snapshot()
	return wire.Records(func(w *wire.RecordWriter) {
		b := wire.AppendInt(w.Begin(), len(ran))
		for _, tag := range ran {
			b = wire.AppendUint(b, tag)
		}
		w.End(b)
		w.Include(bytes.NewReader(m.ballast))
		w.Include(graphs)
	})
}

func (m *machine) Restore(state io.Reader) error {
	records := wire.NewRecordReader(state)
	records.Next(func(r *wire.Reader) {
		for range r.Count(1<<20, 1) {
			m.ran = append(m.ran, r.Uint())
		}
	})
	_, err := io.CopyN(io.Discard, state, int64(len(m.ballast)))
	return errors.Join(records.Err(), err, m.Machine.Restore(state))
}
