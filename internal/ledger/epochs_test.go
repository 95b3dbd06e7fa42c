package ledger

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

func TestAClosingBlockEndsUnderTheOldEpochAndItsDescendantsAreVoid(t *testing.T) {
	n := newNode(t, founding())
	admin := chain.Agent{Name: "first", Org: "new", Role: chain.Admin, Key: keyOf("first")}
	propose := n.propose(func(c *chain.Cluster) { c.Limits.OrgBytes, c.Agents = 1<<20, []chain.Agent{admin} })
	n.skip = 3
	result := n.block(n.by("admin", propose), n.by("neighbour", propose, "quota"), n.by("first", "who"), n.by("admin", n.propose(func(*chain.Cluster) {})))
	outcomes, closing := result.Record.Outcomes, result.Record.Block
	if string(outcomes[1].Results[1]) != "4294967296" || outcomes[2].Status != chain.UnknownSigner {
		t.Errorf("the rest of the block: %v", outcomes[1:3])
	}
	wantRefusal(t, outcomes[3].Results[0], membership.ErrStaleEpoch)
	next := result.Next
	tip, leaders := n.Tip()
	if next.Start != (chain.Start{Height: 1, Block: closing.Hash, Time: closing.Time, Addresses: next.Addresses()}) || !result.Snapshot ||
		n.Cluster() != next || tip.Hash != next.Digest() || leaders.Leader(9) != 1 || leaders.Leader(10) != 2 {
		t.Fatalf("entered %+v at %+v", next, tip)
	}

	before := n.state()
	void, err := n.Apply(cluster.Child(closing, closing.View+1), []*chain.Batch{{Requests: []*chain.Request{n.by("admin", "add")}}})
	if err != nil || void != (Result{}) {
		t.Errorf("a void block: %+v, %v", void, err)
	}
	for _, b := range []chain.Block{{Epoch: 3, Height: 2}, {Epoch: 2, Height: 1}, {Epoch: 2, Height: 3}, {Epoch: 2, Height: 2, Leader: 4}} {
		if _, err := n.Apply(b.Seal(), nil); err == nil {
			t.Errorf("applied %+v", b)
		}
	}
	if !bytes.Equal(n.state(), before) {
		t.Error("a void or refused block changed the state")
	}
	n.want("ran[first 1048576]", n.by("first", "who", "quota"))
	if _, err := New(next, n.config); err == nil {
		t.Error("a later epoch started without its state")
	}
}

func TestRepeatsOutliveAnEpochThatShrinksTheLimits(t *testing.T) {
	n := newNode(t, founding())
	first := chain.NewRequest(n.cluster.ID, chaintest.AgentKey("worker"), [16]byte{}, start+lifetime, [][]byte{[]byte("add"), []byte("fill")})
	want := describe(n.block(first).Record.Outcomes[0])
	n.change(func(c *chain.Cluster) {
		c.Limits.Lifetime, c.Limits.RequestOps, c.Limits.AnswerBytes, c.Limits.RepeatBytes = chain.Duration(time.Minute), 16, 1<<20, 1<<20
	})
	n.restore()
	if got := describe(n.block(first).Record.Outcomes[0]); got != want || !strings.HasPrefix(got, "ran[1 ") {
		t.Errorf("got %.20q", got)
	}
	n.want("ran[1]", n.by("reader", "get"))
}

func TestAJoinersKeyCanOnlySayThatItIsReady(t *testing.T) {
	n := newNode(t, founding())
	n.change(func(c *chain.Cluster) { c.Followers = append(c.Followers, joiner("f")) })
	ready, kept := string(membership.ReadyOp(2)), n.repeats.byID.len()
	for _, ops := range [][]string{{"get"}, {ready, "add"}, {string(membership.ListOp())}} {
		n.want("unknown signer[]", n.by("f", ops...))
	}
	n.want("unknown signer[]", n.by("stranger", ready))
	request := n.by("f", ready)
	result := n.block(request)
	if next := result.Next; len(next.Validators) != 5 || len(next.Followers) != 0 || n.Agent(keyOf("f")) != nil || n.repeats.byID.len() != kept {
		t.Errorf("entered %+v, with %d repeats", next, n.repeats.byID.len())
	}
	n.want(describe(result.Record.Outcomes[0]), request)
}

func TestAFullQuotaDoesNotStopAChangeOfMembers(t *testing.T) {
	n := newNode(t, founding())
	n.limits.RepeatBytes = 1
	n.want("ran[1]", n.by("worker", "add"))
	n.want("deferred[]", n.by("admin", "add"))
	n.change(func(*chain.Cluster) {})
}

// Reads leave no state and cost their sender a few bytes, so one agent can fill every block with answers.
func TestAFullBlockDoesNotStopAChangeOfMembers(t *testing.T) {
	n := newNode(t, founding())
	n.limits.BlockAnswerBytes = 1
	list, propose := string(membership.ListOp()), n.propose(func(*chain.Cluster) {})
	outcomes := n.block(n.by("reader", list), n.by("worker", list), n.by("admin", list, "add"), n.by("admin", list), n.by("admin", list)).Record.Outcomes
	for i, want := range []chain.Status{chain.Ran, chain.Deferred, chain.Deferred, chain.Ran, chain.Deferred} {
		if outcomes[i].Status != want {
			t.Errorf("request %d: got %v, want %v", i, outcomes[i].Status, want)
		}
	}
	if n.block(n.by("reader", list), n.by("admin", propose), n.by("neighbour", propose)).Next == nil {
		t.Error("the epoch did not close")
	}
}

func TestTheLedgersKindsDoNotReachTheMachine(t *testing.T) {
	n := newNode(t, founding())
	if _, err := anchor.DecodeResult(n.block(n.by("admin", "\xff")).Record.Outcomes[0].Results[0]); !errors.Is(err, chain.ErrInvalid) {
		t.Fatal(err)
	}
}

func upgrade(c *chain.Cluster) { c.Machine = "test/2" }

// gate is a writer that reports its first write, and holds it until it is opened.
type gate struct {
	bytes.Buffer
	reached, opened chan struct{}
}

func (g *gate) Write(b []byte) (int, error) {
	if g.Len() == 0 {
		close(g.reached)
		<-g.opened
	}
	return g.Buffer.Write(b)
}

func TestANewMachineTakesOverWhileACaptureIsOutstanding(t *testing.T) {
	for _, underWay := range []bool{false, true} {
		n := newNode(t, founding())
		n.block(n.by("worker", "add", "pad"))
		want, old := n.state(), n.machine
		captured, out, done := n.Snapshot(), &gate{reached: make(chan struct{}), opened: make(chan struct{})}, make(chan error, 1)
		write := func() {
			_, err := captured.WriteTo(out)
			done <- err
		}
		if underWay {
			go write()
			<-out.reached
		}
		n.want("ran[2]", n.by("worker", "add"))
		go close(out.opened)
		if n.change(upgrade); !underWay {
			write()
		}
		if err := <-done; err != nil || !bytes.Equal(out.Bytes(), want) {
			t.Errorf("the capture differs: %v", err)
		}
		n.want("ran[3]", n.by("worker", "add"))
		n.block(n.by("admin", revoke("worker")))
		if now := n.machine.(*strict); now == old || now.name != "test/2" || len(now.fenced) != 1 {
			t.Errorf("the machine is %q, and has fenced %v", now.name, now.fenced)
		}
	}
}

func TestAnUnknownMachineStopsTheLedger(t *testing.T) {
	n := newNode(t, founding())
	propose := n.propose(func(c *chain.Cluster) { c.Machine = "unknown" })
	n.block(n.by("admin", propose))
	block, batches := n.child(n.by("neighbour", propose))
	for range 2 {
		if _, err := n.Apply(block, batches); !errors.Is(err, errNoMachine) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := n.Snapshot().WriteTo(io.Discard); !errors.Is(err, errNoMachine) {
		t.Errorf("a snapshot of half an epoch: %v", err)
	}
}

func TestARecoveredClusterTakesOverTheState(t *testing.T) {
	n := newNode(t, founding())
	fenced := n.cluster.Validators[3]
	n.change(func(c *chain.Cluster) { c.Validators = c.Validators[:3] })
	n.block(n.by("admin", "add", revoke("worker"), n.propose(upgrade)))
	state, root := n.state(), n.History().Statement()
	recovered := func(change func(*chain.Cluster)) *chain.Cluster {
		c := founding()
		c.ID, c.Start = qc.Hash{7}, chain.Start{Height: n.tip.Height, Block: n.tip.Hash, Time: n.tip.Time, State: qc.Hash{1}}
		c.Validators = append(c.Validators[:1], member("new"))
		c.Agents = append(c.Agents, chain.Agent{Name: "rescuer", Org: "org0", Role: chain.Admin, Key: keyOf("rescuer")})
		change(c)
		return c
	}
	for name, change := range map[string]func(*chain.Cluster){
		"no state":        func(c *chain.Cluster) { c.Start.State = qc.Hash{} },
		"another height":  func(c *chain.Cluster) { c.Start.Height++ },
		"the old id":      func(c *chain.Cluster) { c.ID = n.cluster.ID },
		"a later epoch":   func(c *chain.Cluster) { c.Epoch = 2 },
		"an earlier time": func(c *chain.Cluster) { c.Start.Time-- },
		"a removed key":   func(c *chain.Cluster) { c.Validators[1] = fenced },
		"an agent's key":  func(c *chain.Cluster) { c.Validators[1].Key = keyOf("reader") },
	} {
		if _, err := Restore(bytes.NewReader(state), recovered(change), n.config); err == nil {
			t.Errorf("recovered with %s", name)
		}
	}
	file := recovered(func(*chain.Cluster) {})
	n.open(state, file)
	if tip, _ := n.Tip(); tip.Hash != file.Digest() || n.History().Statement() != root || n.repeats.byID.len() != 0 || n.Agent(keyOf("worker")) != nil {
		t.Errorf("at %+v, with %d repeats", tip, n.repeats.byID.len())
	}
	n.restore()
	add := registry.AddOp("w", chain.Worker, registry.Prove(file.ID, "org0", "w", chaintest.AgentKey("w")))
	results := n.block(n.by("rescuer", string(add), string(membership.ListOp()))).Record.Outcomes[0].Results
	if s := as[membership.State](t, results[1]); len(s.Proposals) != 0 || s.Cluster.Digest() != file.Digest() || s.Cluster.Validators[0].PeerAddress != "" {
		t.Errorf("state: %+v", s)
	}
	n.restore()
	n.want("ran[2]", n.by("w", "add"))
}
