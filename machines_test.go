package hotgraph_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/hotgraphtest"
	"github.com/hotgraph/hotgraph/registry"
)

// unruly counts its writes, and breaks the contract as an operation says. Those that start with "?" are reads.
type unruly struct {
	chain.MachineDefaults
	writes int
	reused []byte
}

func (u *unruly) Writes(op []byte) bool { return op[0] != '?' }
func (u *unruly) Size() int64           { return -1 << 40 }
func (u *unruly) Snapshot() io.WriterTo { return strings.NewReader(fmt.Sprint(u.writes)) }

func (u *unruly) Restore(snapshot io.Reader) error {
	_, err := fmt.Fscan(snapshot, &u.writes)
	return err
}

func (u *unruly) Apply(call chain.Call, op []byte) []byte {
	if u.Writes(op) {
		u.writes++
	}
	switch strings.TrimPrefix(string(op), "?") {
	case "forge":
		return registry.Fenced()
	case "flood":
		return make([]byte, call.Room+1)
	case "large":
		return make([]byte, 600<<10)
	case "nothing":
		return nil
	case "count":
		return fmt.Append(nil, u.writes)
	}
	clear(op)
	clear(call.Agent.Key)
	call.Agent.Role = chain.Reader
	u.reused = fmt.Append(u.reused[:0], u.writes)
	return u.reused
}

func startUnruly(t *testing.T) *hotgraphtest.Cluster {
	return hotgraphtest.New(t, hotgraphtest.Config{
		Machine: "unruly/1", Machines: map[string]func() chain.Machine{"unruly/1": func() chain.Machine { return new(unruly) }},
		Limits: func(l *chain.Limits) { l.RequestOps, l.AnswerBytes, l.SnapshotBytes = 64, 1<<20, 64<<10 }, Logger: hclog.NewNullLogger(),
	})
}

func TestABreachOfTheContractIsAnErrorAndTheLogGoesOn(t *testing.T) {
	t.Parallel()
	cluster := startUnruly(t)
	ctx, c := t.Context(), cluster.Client()
	for op, want := range map[string]string{"": "panicked", "forge": "the ledger's", "flood": "over Call.Room"} {
		_, called := c.Call(ctx, []byte(op))
		_, proved := c.Prove(ctx, []byte(op))
		for _, err := range []error{called, proved} {
			if !errors.Is(err, chain.ErrMachine) || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v", op, err)
			}
		}
	}
	cluster.Stop(0)
	cluster.Start(0)
	cluster.Settle()
	for i := range 4 {
		if got := must(cluster.Node(i).Client(cluster.Admin(0)).CallLocal(ctx, []byte("?count")))(t); string(got) != "4" {
			t.Errorf("validator %d has run %s writes", i, got)
		}
	}
}

func TestConcurrentCallsRunOnceAndShareNoMemoryWithTheMachine(t *testing.T) {
	t.Parallel()
	cluster := startUnruly(t)
	ctx, c := t.Context(), cluster.Client()
	cluster.Stop(3)
	const calls = 200
	var seen sync.Map
	var callers sync.WaitGroup
	for i := range calls {
		callers.Go(func() {
			result, err := c.Call(ctx, []byte("scribble"))
			if _, twice := seen.LoadOrStore(string(result), true); err != nil || twice {
				t.Errorf("got %q, %v", result, err)
			}
		})
		if i < 4 { // no two of these fit one answer
			callers.Go(func() {
				if result, err := c.Call(ctx, []byte("?large")); len(result) != 600<<10 {
					t.Errorf("got %d bytes, %v", len(result), err)
				}
			})
		}
	}
	callers.Wait()
	cluster.Start(3)
	cluster.Settle()
	if got := must(cluster.Node(3).Client(cluster.Admin(0)).CallLocal(ctx, []byte("?count")))(t); !bytes.Equal(got, fmt.Append(nil, calls)) {
		t.Errorf("a validator that caught up has run %s writes", got)
	}
	if me := must(c.Whoami(ctx))(t); me.Role != chain.Admin {
		t.Errorf("the machine changed the registry: %+v", me)
	}
}

func TestWhatARawCallRefuses(t *testing.T) {
	t.Parallel()
	cluster := startUnruly(t)
	ctx, c := t.Context(), cluster.Client()
	second := func(_ any, err error) error { return err }
	for name, got := range map[string][2]error{
		"an empty result":        {second(c.CallLocal(ctx, []byte("?nothing"))), nil},
		"a write off the log":    {second(c.CallLocal(ctx, []byte("count"))), client.ErrRejected},
		"a read that never fits": {second(c.Call(ctx, []byte("?flood"))), chain.ErrNoRoom},
		"the ledger's operation": {second(c.Call(ctx, registry.RevokeOp("admin"))), chain.ErrInvalid},
		"a submit":               {second(c.Submit(ctx, "g", graph.Task{ID: "a"})), chain.ErrInvalid},
		"a peek":                 {second(c.Peek(ctx, "g")), chain.ErrInvalid},
		"a graph's receipt":      {second(c.Receipt(ctx, "g", "")), chain.ErrInvalid},
	} {
		if !errors.Is(got[0], got[1]) || errors.Is(got[0], client.ErrOutcomeUnknown) {
			t.Errorf("%s: got %v, want %v", name, got[0], got[1])
		}
	}
	if got := must(c.Call(ctx, []byte("?count")))(t); string(got) != "0" {
		t.Errorf("%s writes reached the machine", got)
	}
}
