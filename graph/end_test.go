package graph

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/hotgraph/hotgraph/chain"
)

// advanceTo begins a block so long after some day, and leaves the lease clock as it is.
func (u user) advanceTo(since, retention time.Duration) {
	u.m.Advance(chain.Moment{Time: time.Unix(1_800_000_000, 0).Add(since), Retention: retention})
}

func (u user) graphs() int {
	return len(result[GraphList](u, ListGraphsOp(GraphFilter{}, "", 0)).Graphs)
}

func TestRetentionCountsFromTheLatestEnd(t *testing.T) {
	u := newUser(t)
	u.advanceTo(0, time.Hour)
	u.submit("running", Task{ID: "t", Queue: "q"})
	kept := u.used()
	for _, name := range []string{"once", "twice"} {
		u.submit(name, Task{ID: "t"})
		u.apply(giveUp(u.take("t")))
	}
	u.wantIdle()
	u.advanceTo(time.Hour-1, time.Hour)
	u.wantGraph("once", Failed)
	result[Revised](u, RerunOp("twice", 0))
	u.advanceTo(time.Hour, time.Hour)
	u.refused(GetGraphOp("once"), ErrNotFound)
	u.moves(complete(u.take("t")), Succeeded)

	u.advanceTo(2*time.Hour-1, time.Hour)
	u.advanceTo(1000*time.Hour, 0)
	u.wantGraph("twice", Succeeded)
	u.advanceTo(1000*time.Hour+1, time.Hour)
	if u.wantGraph("running", Running); u.graphs() != 1 || u.used() != kept {
		t.Fatalf("%d graphs and %d bytes are left, want 1 and %d", u.graphs(), u.used(), kept)
	}
}

func TestRetentionDeletesSoMuchABlockOldestFirst(t *testing.T) {
	readers := make([]string, MaxShared)
	for i := range readers {
		readers[i] = fmt.Sprint("org", i)
	}
	const perBlock = expiryEffort/(1+graphEffort*(1+MaxShared)) + 1
	u := newUser(t)
	for i := range perBlock + 2 {
		u.apply(submitOps(t, Spec{Name: fmt.Sprint(i), Tasks: []Task{{ID: "t"}}, Readers: readers}, 1<<20)[0])
	}
	for i := range perBlock + 2 {
		u.advanceTo(time.Duration(i), 0)
		u.moves(CancelOp(fmt.Sprint(perBlock+1-i), ""), Cancelled)
	}
	for _, u := range []user{u.restored(), u} {
		u.advanceTo(time.Hour, time.Minute)
		u.wantGraph("0", Cancelled)
		u.wantGraph("1", Cancelled)
		u.wantIdle()
		left := u.graphs()
		if u.advanceTo(time.Hour+1, time.Minute); left != 2 || u.graphs() != 0 {
			t.Fatalf("the blocks left %d graphs, then %d", left, u.graphs())
		}
	}
}

func TestDeleteMendsAFullQuota(t *testing.T) {
	u := newUser(t)
	u.apply(submitOps(t, Spec{Name: "g", Tasks: []Task{{ID: "t"}}, Workers: []string{"brix"}}, 0)[0])
	u.quota = u.used()
	u.refused(submitOp(t, "h", Task{ID: "t"}), ErrQuota, "delete graphs")
	u.refused(DeleteOp("g"), ErrState, "cancel it first")
	u.drain()
	u.as("brix", "bo", chain.Admin).refused(DeleteOp("acme/g"), ErrForbidden)
	if got := result[Deletion](u, DeleteOp("g")); *got != (Deletion{"acme/g", true}) || u.used() != 0 {
		t.Fatalf("got %+v, and %d bytes are used", got, u.used())
	}
	u.submit("h", Task{ID: "t"})
}

func TestGraphsOfOneNameAreToldApartWithinABlock(t *testing.T) {
	u := newUser(t)
	first, old := u.submit("g", Task{ID: "t"}), u.take("t")
	u.moves(complete(old), Succeeded)
	end := u.wantGraph("g", Succeeded).Cursor
	result[Deletion](u, DeleteOp("g"))
	for _, u := range []user{u.restored(), u} {
		second, fresh := u.submit("g", Task{ID: "t"}), u.take("t")
		if !second.Created || second.Cursor.SameGraph(first.Cursor) || !end.SameGraph(first.Cursor) {
			t.Fatalf("got %+v after %+v", second, first)
		}
		u.refused(complete(old), ErrStaleToken)
		u.moves(complete(fresh), Succeeded)
		u.refused(complete(old), ErrStaleToken)
		u.refused(WatchOp("g", first.Cursor, 0), ErrCompacted)
	}
}

// From every cursor, a watch has every later event just before the deletion, and an error at it and after it.
func TestNoGapAtCompaction(t *testing.T) {
	u := newUser(t)
	u.advanceTo(0, time.Hour)
	spec := Spec{Name: "acme/g", Tasks: chainOf(3), Readers: []string{"brix"}}
	cursors := []Cursor{result[Submitted](u, submitOps(t, spec, 0)[0]).Cursor}
	u.drain()
	for _, e := range result[Events](u, WatchOp("g", "", 0)).Events {
		cursors = append(cursors, e.Cursor)
	}
	each := func(check func(watcher user, op []byte, later int)) {
		for k, cursor := range cursors {
			for _, watcher := range []user{u, u.restored(), u.as("brix", "bo", chain.Reader)} {
				check(watcher, WatchOp(spec.Name, cursor, 0), len(cursors)-1-k)
			}
		}
	}
	compacted := func(watcher user, op []byte, _ int) { watcher.refused(op, ErrCompacted, "has been deleted") }

	u.advanceTo(time.Hour-1, time.Hour)
	each(func(watcher user, op []byte, later int) {
		if got := result[Events](watcher, op); len(got.Events) != later || !got.Ended {
			t.Fatalf("got %+v, want %d events", got, later)
		}
	})
	u.advanceTo(time.Hour, time.Hour)
	each(compacted)
	u.advanceTo(time.Hour+1, time.Hour)
	each(compacted)
	u.apply(submitOps(t, spec, 0)[0])
	u.drain()
	each(compacted)
}

// Every name is new each time, and one graph with an empty lane stays throughout.
func TestMemoryLevelsOff(t *testing.T) {
	const rounds = 1500
	u := newUser(t)
	u.submit("stays", Task{ID: "t"}, Task{ID: "never", Queue: "q", Needs: []string{"nobody"}})
	round := func(i int) {
		u.advanceTo(time.Duration(i)*time.Second, 20*time.Second)
		u.advance(time.Duration(i) * time.Minute)
		fresh := fmt.Sprint("name", i)
		for _, org := range []string{"acme", fresh} {
			owner := u.as(org, fresh, chain.Admin, fresh)
			owner.apply(submitOps(t, Spec{Name: fresh, Readers: []string{"r" + fresh}, Tasks: []Task{
				{ID: "a", Queue: fresh, Needs: []string{fresh}, Lease: time.Hour + time.Duration(i)}, {ID: "b"},
			}}, 0)[0])
			owner.apply(submitOps(t, Spec{Name: "abandoned" + fresh, Tasks: flat("t", 8)}, MinPartSize)[0])
			owner.drain()
			owner.wantGraph(fresh, Succeeded)
		}
		u.as("refused"+fresh, "ann", chain.Admin).refused(submitOps(t, Spec{Name: "g", Tasks: flat("t", 8)}, MinPartSize)[2], ErrIncomplete)
		if i%2 == 0 {
			u.m.Fence("acme", fresh)
		}
	}
	var heap, size [2]int
	for half := range 2 {
		for i := range rounds {
			round(1000 + half*rounds + i)
		}
		heap[half], size[half] = liveHeap(), len(snapshotOf(t, u.m))
	}
	// Less than the smallest entry of a map would take each round.
	if heap[1]-heap[0] > 24*rounds || size[1]-size[0] > rounds/4 {
		t.Fatalf("the heap went from %d to %d bytes, and a snapshot from %d to %d", heap[0], heap[1], size[0], size[1])
	}
	if !bytes.Equal(snapshotOf(t, u.restored().m), snapshotOf(t, u.m)) {
		t.Fatal("the restored machine differs")
	}
}

func TestNothingPointsToADeletedGraph(t *testing.T) {
	u := newUser(t)
	u.submit("stays", Task{ID: "a"}, Task{ID: "never", Needs: []string{"nobody"}})
	u.submit("goes", Task{ID: "b"}, Task{ID: "c", Priority: -1})
	goes := weak.Make(u.m.orgs["acme"].graphs["goes"])
	u.take("a")
	for _, c := range u.claim(Filter{Graph: "goes"}, 2, "b c") {
		u.apply(complete(c))
	}
	result[Deletion](u, DeleteOp("goes"))
	if runtime.GC(); goes.Value() != nil {
		t.Fatal("the graph is still in memory")
	}
	u.wantGraph("stays", Running)
}
