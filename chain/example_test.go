package chain_test

import (
	"fmt"
	"io"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
)

// A tickets machine numbers its callers.
type tickets struct {
	chain.MachineDefaults
	last int
}

func (t *tickets) Apply(call chain.Call, _ []byte) []byte {
	t.last++
	return fmt.Append(nil, call.Agent.Name, " has number ", t.last)
}

func (t *tickets) Snapshot() io.WriterTo { return strings.NewReader(fmt.Sprint(t.last)) }

func (t *tickets) Restore(snapshot io.Reader) error {
	_, err := fmt.Fscan(snapshot, &t.last)
	return err
}

// Validators run a machine that hotgraph.Config.Machines makes, and agents reach it with client.Client.Call.
func ExampleMachine() {
	var machine chain.Machine = new(tickets)
	for _, name := range []string{"ada", "bo"} {
		fmt.Printf("%s\n", machine.Apply(chain.Call{Agent: &chain.Agent{Name: name}}, []byte("next")))
	}
	// Output:
	// ada has number 1
	// bo has number 2
}
