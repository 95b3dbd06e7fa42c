package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

func TestSharedTask(t *testing.T) {
	u, brix := newUser(t), []string{"brix"}
	dee := u.as("brix", "dee", chain.Admin, "gpu")
	u.submit("g", Task{ID: "secret"}, Task{ID: "open", Readers: brix},
		Task{ID: "theirs", After: []string{"secret", "open"}, Workers: brix, Needs: []string{"brix/gpu"}},
		Task{ID: "ours", Workers: brix, Needs: []string{"gpu"}})
	dee.claim(Filter{Queue: "acme/*"}, 9, "")
	if got := dee.wantTask("acme/g", "theirs", Blocked); got.Why != `waits for "open"` {
		t.Fatalf("got %+v", got)
	}
	u.drain()
	u.as("acme", "bob", chain.Worker, "brix/gpu").claim(Filter{}, 9, "")
	dee.claim(Filter{}, 9, "")
	dee.refused(ClaimOp(Filter{Queue: "acme/default", Graph: "g"}, 1), ErrInvalid, "different organisations")
	c := dee.claim(Filter{Queue: "acme/default"}, 9, "theirs")[0]
	if got := result[Parents](dee, ParentsOp(c.Graph, c.Task, "", 0)).Parents; len(got) != 1 || got[0].Task != "open" {
		t.Fatalf("got %+v", got)
	}
	dee.refused(spawnOp(t, c, Task{ID: "more"}), ErrForbidden, "spawn")
	dee.refused(CancelOp(c.Graph, c.Task), ErrForbidden)
	u.as("acme", "dee", chain.Worker).refused(complete(c), ErrStaleToken)
	dee.moves(complete(c), Succeeded)
	if got := u.wantTask("g", "theirs", Succeeded); got.Holder != "brix/dee" {
		t.Fatalf("got %+v", got)
	}
}

func TestFence(t *testing.T) {
	u := newUser(t)
	bob := u.as("acme", "bob", chain.Worker)
	u.submit("g", Task{ID: "done"}, Task{ID: "a"}, Task{ID: "b"}, Task{ID: "once", Attempts: 1}, Task{ID: "ann's"})
	claims, kept := bob.claim(Filter{}, 4, "done a b once"), u.take("ann's")
	bob.moves(complete(claims[0]), Succeeded)
	bob.moves(renew(claims[1]), Running)
	u.m.Fence("brix", "ann")
	u.m.Fence("acme", "bob")
	if got := u.wantTask("g", "once", Failed); got.Reason != "the holder was revoked or re-keyed" {
		t.Fatalf("got %+v", got)
	}
	bob.agent.Key = []byte("new")
	again := bob.claim(Filter{}, 9, "a b")
	for _, c := range claims {
		bob.refused(complete(c), ErrStaleToken)
	}
	bob.moves(complete(again[0]), Succeeded)
	u.moves(complete(kept), Succeeded)
}

func TestWorkersLeaveOnlyTheirLatestTraces(t *testing.T) {
	const attempts = 200
	u := newUser(t)
	u.submit("g", Task{ID: "t", Attempts: attempts + 1, Backoff: 1, Workers: []string{"brix"}})
	before, checkpoint := u.used(), make([]byte, 1000)
	for i := range attempts {
		w := u.as("brix", fmt.Sprint(i), chain.Worker)
		c := w.claim(Filter{Graph: "acme/g"}, 1, "t")[0]
		w.moves(CheckpointOp(c.Graph, c.Task, c.Token, checkpoint), Running)
		w.moves(fail(c), Blocked)
		u.advance(u.m.now + MinLease)
	}
	want := 3*attempts*eventCost + noteCost(checkpoint) + noteCost([]byte("broke"))
	if grown, holders := u.used()-before, len(u.m.holders.list); grown != want || holders > 3 {
		t.Fatalf("the charge grew by %d bytes, want %d; there are %d holders", grown, want, holders)
	}
}

func TestFullOrganisationCanStillEndItsWork(t *testing.T) {
	u := newUser(t)
	u.quota = 4000
	u.refused(submitOp(t, "g", flat("t", 10)...), ErrQuota, "uses 0 bytes of its quota of 4000")
	u.submit("g", Task{ID: "a"}, Task{ID: "b"}, Task{ID: "c"}, Task{ID: "d", Workers: []string{"brix"}})
	u.quota = u.used()
	dee := u.as("brix", "dee", chain.Admin)
	d, claims := dee.claim(Filter{Graph: "acme/g"}, 1, "d")[0], u.claim(Filter{}, 3, "a b c")
	for _, op := range [][]byte{
		submitOp(t, "h", Task{ID: "t"}), addOp(t, "g", 0, Task{ID: "x"}), spawnOp(t, claims[0], Task{ID: "x"}),
		CheckpointOp("g", "a", claims[0].Token, []byte("c")), submitOps(t, Spec{Name: "h", Tasks: flat("t", 10)}, MinPartSize)[0],
	} {
		u.refused(op, ErrQuota, fmt.Sprint(u.used()), fmt.Sprint(u.quota))
	}
	dee.refused(CheckpointOp(d.Graph, d.Task, d.Token, []byte("c")), ErrQuota, "owner has no quota left")
	dee.submit("own", Task{ID: "t"})
	u.moves(CompleteOp("g", "a", claims[0].Token, make([]byte, MaxResult)), Succeeded)
	u.moves(giveUp(claims[1]), Failed)
	u.moves(CancelOp("g", ""), Cancelled)
	u.refused(RerunOp("g", 0), ErrQuota)
}

func TestOverdraftIsBounded(t *testing.T) {
	const fit = minOverdraft / MaxResult
	u, large := newUser(t), make([]byte, MaxResult)
	u.submit("g", flat("t", fit+1)...)
	u.quota = u.used()
	claims := result[Claims](u, ClaimOp(Filter{}, fit+1)).Claims
	for _, c := range claims[:fit-1] {
		u.moves(CompleteOp("g", c.Task, c.Token, large), Succeeded)
	}
	a, b := claims[fit-1], claims[fit]
	u.refused(CompleteOp("g", a.Task, a.Token, large), ErrQuota, fmt.Sprintf("at most %d bytes", smallOutput))
	u.quota = 1
	u.moves(CompleteOp("g", a.Task, a.Token, large[:smallOutput]), Succeeded)
	u.moves(FailOp("g", b.Task, b.Token, "x"+strings.Repeat("é", 1000), true), Failed)
	if got := u.wantTask("g", b.Task, Failed).Reason; len(got) != smallOutput-1 {
		t.Fatalf("a reason of %d bytes", len(got))
	}
}

func stagedGraph(t *testing.T) (parts [][]byte, seal []byte) {
	ops := submitOps(t, Spec{Name: "g", Tasks: chainOf(100)}, MinPartSize)
	if len(ops) < 10 || slices.ContainsFunc(ops, func(op []byte) bool { return len(op) > MinPartSize }) {
		t.Fatalf("%d operations, or one that is too large", len(ops))
	}
	return ops[:len(ops)-1], ops[len(ops)-1]
}

func TestStagedGraphAppearsWithItsSeal(t *testing.T) {
	u, direct := newUser(t), newUser(t)
	parts, seal := stagedGraph(t)
	for i, part := range slices.Backward(parts) {
		u.refused(seal, ErrIncomplete, fmt.Sprintf("%d of the graph's %d parts", i+1, len(parts)))
		for range 2 {
			if got := result[Staged](u, part); got.Missing != i {
				t.Fatalf("got %+v, want %d missing", got, i)
			}
		}
	}
	u.refused(GetGraphOp("g"), ErrNotFound)
	u.as("acme", "bob", chain.Submitter).refused(seal, ErrIncomplete)
	want := direct.submit("g", chainOf(100)...)
	u.quota = direct.used() + 100*eventCost // no room for the parts as well
	for _, want.Created = range []bool{true, false} {
		if got := result[Submitted](u, seal); *got != *want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		result[Staged](u, parts[0])
	}
	if u.wantIdle(); u.used() != direct.used() || u.drain() != 100 {
		t.Fatalf("%d bytes are charged, want %d", u.used(), direct.used())
	}
}

func TestSealIsBoundToItsParts(t *testing.T) {
	u := newUser(t)
	parts, seal := stagedGraph(t)
	parts[3][500] ^= 1
	for _, part := range parts {
		result[Staged](u, part)
	}
	u.refused(seal, ErrInvalid, "digest")
	u.refused(GetGraphOp("g"), ErrNotFound)
	u.refused(seal, ErrIncomplete)
}

func TestAbandonedPartsExpire(t *testing.T) {
	u := newUser(t)
	parts, _ := stagedGraph(t)
	u.apply(parts[0])
	u.advance(PartLifetime - 1)
	u.apply(parts[1])
	u.advance(2*PartLifetime - 2)
	if u.used() < 2*MinPartSize {
		t.Fatalf("only %d bytes are charged", u.used())
	}
	u.advance(2*PartLifetime - 1)
	if u.wantIdle(); u.used() != 0 {
		t.Fatalf("%d bytes are still charged", u.used())
	}
}
