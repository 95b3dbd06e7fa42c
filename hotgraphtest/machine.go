package hotgraphtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// CheckMachine runs ops, each in a block of its own as the admin of org0, and fails the test where a machine breaks
// the contract of [chain.Machine]: copies that differ, a read that changes the state, a snapshot that loses something or changes
// after it was taken, or a result that cannot be sent. Each operation gets only [chain.MinRoom]. Include some that make no sense.
//
// In a cluster most of these show only later, as a validator that halts because its results differ from the others'.
func CheckMachine(t testing.TB, create func() chain.Machine, ops ...[]byte) {
	t.Helper()
	// One copy runs all the operations. Before each, the other is restored from the first's snapshot.
	lasting := create()
	for i, op := range ops {
		at := chain.Moment{Height: uint64(i + 1), Time: time.Unix(1e9+int64(i), 0).UTC(), Clock: time.Duration(i+1) * time.Second}
		if err := checkOp(lasting, create(), at, op); err != nil {
			t.Fatalf("hotgraphtest: operation %d, %.100q: %v", i, op, err)
		}
	}
}

func checkOp(lasting, restored chain.Machine, at chain.Moment, op []byte) error {
	if len(op) > 0 && op[0] >= chain.FirstLedgerKind {
		return fmt.Errorf("it would never reach the machine: first bytes from %#x up are the ledger's", chain.FirstLedgerKind)
	}
	before, err := written(lasting.Snapshot())
	if err != nil {
		return err
	}
	if err := restored.Restore(bytes.NewReader(before)); err != nil {
		return fmt.Errorf("the snapshot before it cannot be restored: %w", err)
	}
	lasting.Advance(at)
	restored.Advance(at)
	// Nothing has run in the block yet, so a snapshot sees it as an empty one.
	if before, err = written(lasting.Snapshot()); err != nil {
		return err
	}
	captured := lasting.Snapshot()
	first, second := run(lasting, op, true), run(restored, op, false)
	late, err := written(captured)
	if err != nil {
		return err
	}
	after, err := written(lasting.Snapshot())
	afterRestored, errRestored := written(restored.Snapshot())
	if err := errors.Join(err, errRestored); err != nil {
		return err
	}
	const causes = "the snapshot leaves something out, or the machine follows a clock, chance, the order of a map or Call.MayKeep"
	switch breach := chain.BreachOf([]byte(first.result), chain.MinRoom); {
	case breach == chain.BreachKind || breach == chain.BreachRoom && first.writes:
		return errors.New(breach.String())
	case first != second:
		return fmt.Errorf("one copy gives %v, and a restored one %v: %s", first, second, causes)
	case !bytes.Equal(after, afterRestored):
		return errors.New("the snapshots of two copies differ after it: " + causes)
	case !bytes.Equal(before, late):
		return errors.New("a snapshot from before it differs when it is written afterwards: Snapshot must capture the state")
	case !first.writes && !bytes.Equal(before, after):
		return errors.New("it changes the state, and Writes says that it does not")
	}
	return nil
}

// An answer is all that a machine tells the ledger in a block.
type answer struct {
	result          string
	writes, waiting bool
	deadline        time.Duration
	size            int64
}

func (a answer) String() string {
	return fmt.Sprintf("the result %.100q (Writes %v, Deadline %v %v, Size %d)", a.result, a.writes, a.deadline, a.waiting, a.size)
}

func run(m chain.Machine, op []byte, mayKeep bool) (a answer) {
	a.writes = m.Writes(op)
	admin := &chain.Agent{Org: "org0", Name: "admin", Role: chain.Admin}
	a.result = string(m.Apply(chain.Call{Agent: admin, Room: chain.MinRoom, Ordered: true, MayKeep: mayKeep}, bytes.Clone(op)))
	a.deadline, a.waiting = m.Deadline()
	a.size = m.Size()
	return a
}

func written(snapshot io.WriterTo) ([]byte, error) {
	var b bytes.Buffer
	if _, err := snapshot.WriteTo(&b); err != nil {
		return nil, fmt.Errorf("a snapshot cannot be written: %w", err)
	}
	return b.Bytes(), nil
}
