package hotgraphtest_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/hotgraphtest"
)

// A counter counts its operations, with one flaw.
type counter struct {
	chain.MachineDefaults
	flaw           string
	state          [1]byte
	unsaved        byte
	acrossMachines *byte
}

func (c *counter) Writes([]byte) bool { return c.flaw != "Writes says that it does not" }

func (c *counter) Apply(chain.Call, []byte) []byte {
	c.state[0]++
	c.unsaved++
	*c.acrossMachines++
	switch c.flaw {
	case "and a restored one":
		return []byte{c.unsaved}
	case "snapshots of two copies differ":
		c.state[0] = *c.acrossMachines
	case "over Call.Room":
		return make([]byte, chain.MinRoom+1)
	case "those are the ledger's":
		return []byte{chain.FirstLedgerKind}
	}
	return nil
}

func (c *counter) Snapshot() io.WriterTo {
	switch c.flaw {
	case "must capture":
		return bytes.NewReader(c.state[:])
	case "cannot be restored":
		return bytes.NewReader(nil)
	}
	return bytes.NewReader(bytes.Clone(c.state[:]))
}

func (c *counter) Restore(snapshot io.Reader) error {
	_, err := io.ReadFull(snapshot, c.state[:])
	return err
}

func TestCheckMachineNamesEachFlaw(t *testing.T) {
	check := func(t testing.TB, flaw string) {
		shared := new(byte)
		hotgraphtest.CheckMachine(t, func() chain.Machine { return &counter{flaw: flaw, acrossMachines: shared} }, nil, nil)
	}
	check(t, "none")
	for _, flaw := range []string{
		"Writes says that it does not", "and a restored one", "snapshots of two copies differ",
		"over Call.Room", "those are the ledger's", "must capture", "cannot be restored",
	} {
		wantFailure(t, flaw, func(t testing.TB) { check(t, flaw) })
	}
}

func TestTheTaskGraphKeepsTheContract(t *testing.T) {
	submit := must(graph.SubmitOp("g", []graph.Task{{ID: "a"}, {ID: "b", After: []string{"a"}}}))(t)
	hotgraphtest.CheckMachine(t, func() chain.Machine { return graph.New() },
		submit, graph.ClaimOp(graph.Filter{}, 1), graph.GetGraphOp("g"), nil, []byte("nonsense"), graph.CancelOp("g", ""))
}
