package graph

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

func TestTwoHolders(t *testing.T) {
	a := newUser(t)
	b := a.as("acme", "bob", chain.Worker)
	a.submit("g", Task{ID: "t"}, after("child", "t"))
	first := a.take("t")
	a.advance(DefaultLease - 1)
	b.claim(Filter{}, 1, "")
	a.advance(DefaultLease)
	a.refused(fail(first), ErrStaleToken)
	second := b.take("t")
	if second.Token <= first.Token || second.Attempt != 2 {
		t.Fatalf("%+v follows %+v", second, first)
	}
	a.refused(complete(first), ErrStaleToken)
	a.refused(complete(second), ErrStaleToken, "another agent")
	a.wantTask("g", "child", Blocked)
	b.moves(complete(second), Succeeded)
	b.moves(complete(second), Succeeded)
	b.claim(Filter{}, 5, "child")
}

func TestRenewalKeepsATaskWithOneTimer(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t"})
	c := u.take("t")
	for now := time.Duration(0); now < 20*DefaultLease; now += DefaultLease / 2 {
		u.advance(now)
		u.moves(renew(c), Running)
		u.as("acme", "bob", chain.Worker).claim(Filter{}, 1, "")
	}
	if n := len(u.m.timers.slots) - 1; n != 1 {
		t.Fatalf("%d timers", n)
	}
	u.moves(complete(c), Succeeded)
	u.wantIdle()
}

func TestFirstCompletionStands(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t"})
	c := u.take("t")
	u.moves(complete(c), Succeeded)
	u.advance(time.Hour)
	u.moves(CompleteOp("g", "t", c.Token, []byte("other")), Succeeded)
	u.refused(fail(c), ErrStaleToken)
	u.refused(renew(c), ErrStaleToken)
	u.moves(CancelOp("g", "t"), Succeeded)
	u.moves(CancelOp("g", ""), Succeeded)
	want := &TaskInfo{
		Graph: "acme/g", Task: "t", State: Succeeded, Queue: DefaultQueue, When: AllSuccess,
		Attempt: 1, Attempts: 3, Holder: "ann", Token: c.Token, Result: []byte("done"),
	}
	if got := u.wantTask("g", "t", Succeeded); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestOneDeathCostsOneAttempt(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t", Attempts: 2})
	u.take("t")
	for i := range time.Duration(4) {
		u.advance((i + 1) * time.Hour)
	}
	if got := u.wantTask("g", "t", Ready); got.Attempt != 1 || got.Reason != "the lease expired" {
		t.Fatalf("got %+v", got)
	}
	u.take("t")
	u.advance(5 * time.Hour)
	if got := u.wantGraph("g", Failed); !reflect.DeepEqual(got.Failed, []string{"t"}) {
		t.Fatalf("got %+v", got)
	}
}

func TestBackoffDoublesUpToACap(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t", Attempts: 9})
	var now time.Duration
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 64} {
		c := u.take("t")
		u.moves(fail(c), Blocked)
		u.moves(giveUp(c), Blocked)
		u.refused(complete(c), ErrStaleToken)
		now += seconds * time.Second
		u.advance(now - 1)
		u.claim(Filter{}, 1, "")
		u.advance(now)
	}
	c := u.take("t")
	u.moves(FailOp("g", "t", c.Token, "\xff"+strings.Repeat("é", MaxReason), false), Failed)
	if got := u.wantTask("g", "t", Failed).Reason; len(got) != MaxReason-1 {
		t.Fatalf("a reason of %d bytes", len(got))
	}
	u.wantIdle()
}

func TestRenewalsDoNotExtendATimeout(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t", Timeout: 50 * time.Second, Backoff: time.Minute, Delay: time.Hour})
	u.advance(time.Hour - 1)
	u.claim(Filter{}, 1, "")
	u.advance(time.Hour)
	c := u.take("t")
	for _, now := range []time.Duration{25 * time.Second, c.Timeout - 1} {
		u.advance(time.Hour + now)
		u.moves(renew(c), Running)
	}
	u.moves(CheckpointOp("g", "t", c.Token, []byte("half")), Running)
	u.refused(CheckpointOp("g", "t", c.Token, make([]byte, MaxCheckpoint+1)), ErrLimit, "limit is 65536")
	u.advance(time.Hour + c.Timeout)
	u.refused(CheckpointOp("g", "t", c.Token, []byte("late")), ErrStaleToken)
	if got := u.wantTask("g", "t", Blocked); got.Reason != "the attempt reached its timeout" || got.Remaining != time.Minute {
		t.Fatalf("got %+v", got)
	}
	u.advance(2 * time.Hour)
	if got := u.take("t"); string(got.Checkpoint) != "half" {
		t.Fatalf("got %+v", got)
	}
}

func TestCancelBeatsRetry(t *testing.T) {
	for name, ops := range map[string][][]byte{
		"graph": {CancelOp("g", "")},
		"tasks": {CancelOp("g", "a"), CancelOp("g", "b")},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.submit("g", Task{ID: "a"}, Task{ID: "b"}, after("c", "b"))
			claims := u.claim(Filter{}, 2, "a b")
			u.moves(fail(claims[0]), Blocked)
			for _, op := range ops {
				u.moves(op, Cancelled)
			}
			for _, report := range []func(Claim) []byte{fail, renew, complete} {
				u.refused(report(claims[1]), ErrCancelled)
			}
			u.wantIdle()
			u.advance(time.Hour)
			u.claim(Filter{}, 5, "")
			u.wantGraph("g", Cancelled)
		})
	}
}

func TestTriggers(t *testing.T) {
	// Each row ends the parents in order, and gives the child's state under each trigger.
	for _, row := range []struct {
		ends []State
		want [len(triggers)]State
	}{
		{nil, [...]State{Blocked, Blocked, Blocked}},
		{[]State{Succeeded}, [...]State{Blocked, Blocked, Ready}},
		{[]State{Failed}, [...]State{Skipped, Blocked, Blocked}},
		{[]State{Succeeded, Succeeded}, [...]State{Ready, Ready, Ready}},
		{[]State{Succeeded, Cancelled}, [...]State{Skipped, Ready, Ready}},
		{[]State{Failed, Succeeded}, [...]State{Skipped, Ready, Ready}},
		{[]State{Cancelled, Failed}, [...]State{Skipped, Ready, Skipped}},
	} {
		for k, when := range triggers {
			t.Run(fmt.Sprint(when, row.ends), func(t *testing.T) {
				u := newUser(t)
				u.submit("g", Task{ID: "a"}, Task{ID: "b"}, Task{ID: "child", After: []string{"a", "b"}, When: when})
				for i, c := range u.claim(Filter{}, 3, "a b")[:len(row.ends)] {
					ops := map[State][]byte{Succeeded: complete(c), Failed: giveUp(c), Cancelled: CancelOp("g", c.Task)}
					u.moves(ops[row.ends[i]], row.ends[i])
				}
				u.wantTask("g", "child", row.want[k])
			})
		}
	}
}

func TestJoinIsReadyExactlyOnce(t *testing.T) {
	for _, when := range triggers {
		u := newUser(t)
		u.submit("g", Task{ID: "short"}, Task{ID: "long1"}, after("long2", "long1"), after("long3", "long2"),
			Task{ID: "join", After: []string{"short", "long3"}, When: when}, Task{ID: "empty join", When: when})
		if ran := u.drain(); ran != 6 {
			t.Errorf("%s: 6 tasks ran %d times", when, ran)
		}
		u.wantGraph("g", Succeeded)
	}
}

func TestGetSaysWhy(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "retry"}, Task{ID: "bad"}, Task{ID: "gated", Queue: "ops", Needs: []string{"gpu"}},
		after("waits", "retry", "gated"), after("skip", "bad", "gated"), Task{ID: "none", After: []string{"bad"}, When: AnySuccess},
		Task{ID: "later", Delay: time.Minute}, Task{ID: "low", Priority: -2}, Task{ID: "never", Needs: []string{"brix/gpu"}})
	u.moves(fail(u.take("retry")), Blocked)
	u.moves(giveUp(u.take("bad")), Failed)
	for id, want := range map[string]string{
		"retry": "attempt 1 of 3 failed; the next may start in 1s",
		"gated": `waits for a worker on queue "ops" that has "gpu"`,
		"waits": `waits for "retry", "gated"`,
		"none":  "none of its parents succeeded",
		"later": "is delayed; it may start in 1m0s",
		"low":   `waits for a worker on queue "default", behind any task with a priority above -2`,
		"never": `no agent can claim it: of the organisations that may, none issues all of "brix/gpu"`,
		"skip":  `"bad" did not succeed`,
	} {
		if got := result[TaskInfo](u, GetTaskOp("g", id)).Why; got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
