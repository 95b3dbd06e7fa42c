package ledger

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

// counter is a machine whose "add" counts up, whose "fill" takes all its room, and whose other operations read.
type counter struct {
	count           int
	clock, deadline time.Duration
	fenced          []string
}

func (c *counter) Advance(at chain.Moment)         { c.clock = at.Clock }
func (c *counter) Deadline() (time.Duration, bool) { return c.deadline, c.deadline > 0 }
func (c *counter) Writes(op []byte) bool           { return string(op) == "add" }
func (c *counter) Fence(org, name string)          { c.fenced = append(c.fenced, org+"/"+name) }

func (c *counter) Size() int64           { return 8 }
func (c *counter) Snapshot() io.WriterTo { return strings.NewReader(fmt.Sprint(c.count)) }

func (c *counter) Restore(r io.Reader) error {
	_, err := fmt.Fscan(r, &c.count)
	return err
}

func (c *counter) Apply(call chain.Call, op []byte) []byte {
	switch string(op) {
	case "add":
		c.count++
	case "who":
		return []byte(call.Agent.Name)
	case "has":
		return fmt.Append(nil, call.Agent.Capabilities)
	case "quota":
		return fmt.Append(nil, call.Quota)
	case "fill":
		return make([]byte, call.Room)
	}
	return fmt.Append(nil, c.count)
}

const (
	start    = int64(1_800_000_000 * time.Second)
	soon     = start + int64(time.Minute)
	lifetime = int64(10 * time.Minute)
)

var (
	cluster = chaintest.Model(1)
	request = cluster.Request
)

type fixture struct {
	*Ledger
	t       *testing.T
	counter *counter
	tip     *chain.Block
}

func open(t testing.TB, machine chain.Machine) *Ledger {
	l, err := New(cluster.File, Only(func() chain.Machine { return machine }))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func newFixture(t *testing.T) *fixture {
	machine := new(counter)
	return &fixture{open(t, machine), t, machine, cluster.Genesis()}
}

// apply runs a block of this time, with each request in a batch of its own.
func (f *fixture) apply(at int64, requests ...*chain.Request) []chain.Outcome {
	var batches []*chain.Batch
	for _, r := range requests {
		batches = append(batches, cluster.Batch(0, r))
	}
	f.tip = chaintest.Altered(cluster.Child(f.tip, f.tip.View+1, batches...), func(b *chain.Block) { b.Time = at })
	result, err := f.Apply(f.tip, batches)
	if err != nil {
		f.t.Fatal(err)
	}
	outcomes := result.Record.Outcomes
	if !slices.EqualFunc(outcomes, requests, func(o chain.Outcome, r *chain.Request) bool { return o.Request == r.Digest }) {
		f.t.Fatal("the outcomes are not bound to the requests")
	}
	return outcomes
}

func describe(o chain.Outcome) string { return fmt.Sprintf("%v%s", o.Status, o.Results) }

func (f *fixture) want(outcomes []chain.Outcome, want ...string) {
	f.t.Helper()
	if !slices.EqualFunc(outcomes, want, func(o chain.Outcome, text string) bool { return describe(o) == text }) {
		f.t.Fatalf("got %.20v, want %q", outcomes, want)
	}
}

func TestARepeatReturnsItsFirstResults(t *testing.T) {
	f, first := newFixture(t), request("admin", 1, soon, "add", "get", "who")
	f.want(f.apply(start, first, request("worker", 1, soon, "add", "who"), first), "ran[1 1 admin]", "ran[2 worker]", "ran[1 1 admin]")
	f.want(f.apply(soon, first, request("admin", 2, soon, "get")), "ran[1 1 admin]", "ran[2]")
}

func TestAnotherBodyUnderOneIDIsAConflict(t *testing.T) {
	f, first := newFixture(t), request("admin", 1, soon, "add")
	f.want(f.apply(start, first, request("admin", 1, soon, "add", "add"), request("admin", 1, soon+1, "add"), request("admin", 1, soon, "get"), first),
		"ran[1]", "conflict[]", "conflict[]", "conflict[]", "ran[1]")
}

func TestARequestRunsOnlyWithinItsLifetime(t *testing.T) {
	f, early := newFixture(t), request("admin", 1, start+lifetime+1, "add")
	f.want(f.apply(start, early, request("admin", 2, start-1, "add"), request("admin", 3, math.MaxInt64, "add"), request("admin", 4, start, "add")),
		"untimely[]", "untimely[]", "untimely[]", "ran[1]")
	f.want(f.apply(start+1, early), "ran[2]")
	f.want(f.apply(early.Expires, early), "ran[2]")
	f.want(f.apply(early.Expires+1, early), "untimely[]")
	if f.repeats.byID.len()+len(f.repeats.expires)+f.repeats.bytes["org0"] != 0 {
		t.Errorf("expired requests are kept: %+v", f.repeats)
	}
}

func TestReadsAndUnknownSignersLeaveNoState(t *testing.T) {
	f, read := newFixture(t), request("reader", 1, soon, "get")
	f.want(f.apply(start, read, request("stranger", 1, soon, "add")), "ran[0]", "unknown signer[]")
	if f.repeats.byID.len()+len(f.repeats.expires)+len(f.repeats.bytes) != 0 {
		t.Errorf("kept: %+v", f.repeats)
	}
	f.want(f.apply(start+1, request("admin", 1, soon, "add"), read), "ran[1]", "ran[1]")
}

func TestLocalReads(t *testing.T) {
	f, key := newFixture(t), cluster.File.Agents[3].Key
	if result, err := f.Read(key, []byte("who")); string(result) != "reader" || err != nil {
		t.Errorf("got %q, %v", result, err)
	}
	if _, err := f.Read(key, []byte("add")); !errors.Is(err, ErrNotARead) || f.counter.count != 0 {
		t.Errorf("a write: %v", err)
	}
	if _, err := f.Read(key[1:], []byte("get")); !errors.Is(err, ErrUnknownAgent) {
		t.Errorf("a stranger: %v", err)
	}
}

func TestAFullQuotaDefersOnlyItsOrganisationsNewWrites(t *testing.T) {
	f := newFixture(t)
	f.limits.RepeatBytes = 2 * (256 + 24 + 1)
	first, third := request("admin", 1, soon, "add"), request("worker", 3, soon+5, "add")
	f.want(f.apply(start, first, request("admin", 2, soon+5, "add"), third), "ran[1]", "ran[2]", "deferred[]")
	f.want(f.apply(soon, first, request("admin", 4, soon, "get"), request("neighbour", 1, soon, "add"), third), "ran[1]", "ran[2]", "ran[3]", "deferred[]")
	f.want(f.apply(soon+1, third), "ran[4]")
}

func TestEveryOperationHasRoomWithinTheAnswer(t *testing.T) {
	f := newFixture(t)
	f.limits.AnswerBytes = 10 * chain.MinRoom
	var sizes []int
	for _, result := range f.apply(start, request("admin", 1, soon, "get", "fill", "fill", "get", "fill"))[0].Results {
		sizes = append(sizes, len(result))
	}
	if want := []int{1, 7*chain.MinRoom - 1, chain.MinRoom, 1, 2*chain.MinRoom - 1}; !slices.Equal(sizes, want) {
		t.Errorf("results of %v bytes, want %v", sizes, want)
	}
}

func TestAFullBlockDefersTheRest(t *testing.T) {
	f, write := newFixture(t), request("admin", 2, soon, "add")
	f.limits.AnswerBytes, f.limits.BlockAnswerBytes = 2*chain.MinRoom, 4*chain.MinRoom
	large := request("admin", 1, soon, "add", "fill")
	f.want(f.apply(start, large, large, write)[2:], "deferred[]")
	f.want(f.apply(start+1, write), "ran[2]")
}

func TestAFullBlockLeavesEveryOtherOrganisationItsShare(t *testing.T) {
	f := newFixture(t)
	f.limits.AnswerBytes, f.limits.BlockAnswerBytes = 2*chain.MinRoom, 4*chain.MinRoom
	flood, write := request("reader", 1, soon, "fill"), request("neighbour", 1, soon, "add")
	outcomes := f.apply(start, flood, flood, flood, write, request("neighbour", 2, soon, "fill"), request("neighbour", 3, soon, "add"), flood)
	for i, want := range []chain.Status{chain.Ran, chain.Ran, chain.Deferred, chain.Ran, chain.Ran, chain.Deferred, chain.Deferred} {
		if outcomes[i].Status != want {
			t.Errorf("request %d: got %v, want %v", i, outcomes[i].Status, want)
		}
	}
}

func TestAnOutageCostsLeasesOneStep(t *testing.T) {
	f, at, step := newFixture(t), start, time.Duration(cluster.File.Limits.LeaseStep)
	f.apply(at)
	for _, gap := range []time.Duration{1, time.Second, step, 24 * time.Hour, time.Millisecond} {
		before := f.counter.clock
		at += int64(gap)
		if f.apply(at); f.counter.clock-before != min(gap, step) {
			t.Errorf("after %v the lease clock moved by %v", gap, f.counter.clock-before)
		}
	}
}

func TestTickAsksForABlockOnlyWhileADeadlineRuns(t *testing.T) {
	f := newFixture(t)
	if f.apply(start); f.Tick() != 0 {
		t.Error("a tick without a deadline")
	}
	const ms = time.Millisecond
	for left, want := range map[time.Duration]time.Duration{time.Hour: time.Second, 300 * ms: 300 * ms, 1: 10 * ms, 0: 10 * ms, -ms: 10 * ms} {
		if f.counter.deadline = f.counter.clock + left; f.Tick() != want {
			t.Errorf("with %v left: a tick in %v", left, f.Tick())
		}
	}
}

func TestARequestRunsAtMostOnceHoweverItIsOrdered(t *testing.T) {
	const second = int64(time.Second)
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		f, twin := newFixture(t), newFixture(t)
		f.limits.RepeatBytes, twin.limits.RepeatBytes = 2000, 2000
		requests := make([]*chain.Request, 40)
		for i := range requests {
			requests[i] = request([]string{"admin", "neighbour"}[i%2], rng.Uint64N(15), start+rng.Int64N(1500)*second, "add")
		}
		first := map[qc.Hash]string{}
		for at := start; at < start+1600*second; at += (1 + rng.Int64N(30)) * second {
			block := []*chain.Request{requests[rng.IntN(40)], requests[rng.IntN(40)], requests[rng.IntN(40)]}
			twin.apply(at, block...)
			for _, o := range f.apply(at, block...) {
				if o.Status != chain.Ran {
					continue
				}
				if earlier, ok := first[o.Request]; ok && earlier != describe(o) {
					t.Fatalf("seed %d: %s, then %s", seed, earlier, describe(o))
				}
				first[o.Request] = describe(o)
			}
		}
		if len(first) == 0 || f.counter.count != len(first) || f.repeats.byID.len() > 0 {
			t.Fatalf("seed %d: %d requests ran %d times, and %d are kept", seed, len(first), f.counter.count, f.repeats.byID.len())
		}
		if root := f.History().Statement(); root != twin.History().Statement() || root.Height != f.tip.Height {
			t.Fatalf("seed %d: one log gave two histories", seed)
		}
	}
}
