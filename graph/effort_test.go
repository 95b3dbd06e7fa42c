package graph

import (
	"errors"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// untilBusy repeats the last of ops, each time after the others, until the organisation has used up its effort.
func (u user) untilBusy(ops ...[]byte) {
	u.t.Helper()
	for range 100 {
		var result []byte
		for _, op := range ops {
			result = u.apply(op)
		}
		if _, err := DecodeResult(result); errors.Is(err, ErrBusy) {
			return
		}
	}
	u.t.Fatal("one block walked a large graph a hundred times")
}

func TestOneBlockRunsALargeGraphAgainOnlySoOften(t *testing.T) {
	u := newUser(t)
	u.submit("g", append(flat("t", 10_000), Task{ID: "last", Delay: time.Hour})...)
	u.drain()
	u.untilBusy(CancelOp("g", ""), RerunOp("g", 0))
	u.wantGraph("g", Cancelled)

	other := u.as("brix", "bob", u.agent.Role)
	other.submit("g", Task{ID: "t"})
	other.moves(CancelOp("g", ""), Cancelled)
	result[Revised](other, RerunOp("g", 0))

	u.advance(time.Millisecond)
	result[Revised](u, RerunOp("g", 0))
}

func TestOneBlockSearchesForALongCycleOnlySoOften(t *testing.T) {
	u := newUser(t)
	u.submit("g", chainOf(10_000)...)
	held := u.take("t9999")
	closing := spawnOp(t, held, after("new", "t0"))
	u.untilBusy(closing)
	u.advance(time.Millisecond)
	u.refused(closing, ErrCycle)
	u.untilBusy(closing)
	u.moves(spawnOp(t, held, after("new", held.Task)), Succeeded) // this takes no search
}

func TestRetriesCannotStoreEventsFarPastTheQuota(t *testing.T) {
	u := newUser(t)
	tasks := flat("t", 1000)
	for i := range tasks {
		tasks[i].Attempts, tasks[i].Lease = MaxAttempts, time.Second
	}
	u.submit("g", tasks...)
	u.quota = u.used()
	u.m.orgs["acme"].used += minOverdraft - 100_000 // as results would
	for round := range 50 {
		u.apply(ClaimOp(Filter{}, len(tasks)))
		u.advance(time.Duration(round+1) * time.Second)
	}
	if over := u.used() - u.quota - minOverdraft; over > int64(len(tasks))*4*eventCost {
		t.Fatalf("%d bytes are stored beyond the overdraft", over)
	}
	u.wantGraph("g", Failed)
}

func TestOneBlockScansALargeGraphOnlySoOften(t *testing.T) {
	u := newUser(t)
	u.submit("g", flat("t", 10_000)...)
	scan := ListTasksOp("g", TaskFilter{Queue: "unused"}, "", 0)
	busy := func(ordered bool) (count int) {
		for range 100 {
			if _, err := DecodeResult(u.m.Apply(chain.Call{Agent: u.agent, Ordered: ordered}, scan)); errors.Is(err, ErrBusy) {
				count++
			}
		}
		return count
	}
	const admitted = blockEffort/10_000 + 1
	if local, first, after := busy(false), busy(true), busy(false); local != 0 || first != 100-admitted || after != 0 {
		t.Errorf("of 100 scans, %d local ones were refused, then %d in the block, then %d local ones", local, first, after)
	}
	u.moves(CancelOp("g", ""), Cancelled)
	result[Revised](u, RerunOp("g", 0)) // writes have a share of their own
	u.advance(time.Millisecond)
	if next := busy(true); next != 100-admitted {
		t.Errorf("the next block refused %d", next)
	}
}
