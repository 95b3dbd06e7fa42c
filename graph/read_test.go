package graph

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

func TestBurstReachesASlowWatcherOnAnyMachine(t *testing.T) {
	const burst = 1100
	tasks, want := flat("t", burst), []string{"root ready", "root running", "root succeeded"}
	for i := range tasks {
		tasks[i].After, want = []string{"root"}, append(want, tasks[i].ID+" ready")
	}
	for _, task := range tasks {
		want = append(want, task.ID+" cancelled")
	}
	want = append(want, " cancelled")
	var at Cursor
	machines := []user{newUser(t), newUser(t)}
	for _, u := range machines {
		at = u.submit("g", append(tasks, Task{ID: "root"})...).Cursor
		u.moves(complete(u.take("root")), Succeeded)
		u.moves(CancelOp("g", ""), Cancelled)
	}
	var got []string
	for n, ended := 0, false; !ended; n++ {
		page := result[Events](machines[n%2].withRoom(chain.MinRoom), WatchOp("g", at, 0))
		if ended = page.Ended; !ended {
			page.Events = page.Events[:len(page.Events)/2] // the watcher drops the rest
		}
		for _, e := range page.Events {
			got, at = append(got, e.Task+" "+string(e.State)), e.Cursor
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %d events, want %d: %q", len(got), len(want), got)
	}
}

func TestWatchIsQuietUntilThereIsNews(t *testing.T) {
	ahead, behind := newUser(t), newUser(t)
	log := []func(user){
		func(u user) { u.advance(time.Second) },
		func(u user) { u.submit("g", Task{ID: "t"}) },
		func(u user) { u.advance(2 * time.Second) },
		func(u user) { u.take("t") },
		func(u user) { u.moves(RenewOp("g", "t", 1), Running) },
		func(u user) { u.submit("other", Task{ID: "t"}) },
	}
	for _, step := range log {
		step(ahead)
	}
	watch := WatchOp("g", ahead.wantGraph("g", Running).Cursor, 0)
	quiet := ahead.apply(watch)
	for i, step := range log {
		if i < 4 { // it has yet to reach the cursor
			behind.refused(watch, ErrInvalid, "was not issued")
		} else if !bytes.Equal(behind.apply(watch), quiet) {
			t.Fatalf("the answer differs before step %d", i)
		}
		step(behind)
	}
	behind.moves(CompleteOp("g", "t", 1, nil), Succeeded)
	if got := result[Events](behind, watch); len(got.Events) != 2 || !got.Ended || got.Next != got.Events[1].Cursor {
		t.Fatalf("got %+v", got)
	}
}

func TestBadCursorsAndPages(t *testing.T) {
	u := newUser(t)
	u.advance(time.Second)
	u.submit("g", Task{ID: "t"})
	u.refused(WatchOp("g", u.submit("h", Task{ID: "t"}).Cursor, 0), ErrInvalid, "was not issued for this")
	u.refused(WatchOp("g", mark{graph: "acme/g", serial: 2}.cursor(), 0), ErrCompacted)
	u.refused(WatchOp("gone", mark{graph: "acme/gone", serial: 2}.cursor(), 0), ErrCompacted)
	u.refused(WatchOp("gone", "", 0), ErrNotFound)
	for _, bad := range []Cursor{"x", "-1", "1.2.3.4", "0.9", "99999999999999999999"} {
		for _, op := range [][]byte{WatchOp("g", bad, 0), ParentsOp("g", "t", bad, 0), ListTasksOp("g", TaskFilter{}, bad, 0)} {
			u.refused(op, ErrInvalid, string(bad))
		}
	}
	u.refused(WatchOp("g", "", MaxPage+1), ErrLimit, "limit is 10000")
	u.refused(ListGraphsOp(GraphFilter{State: Ready}, "", 0), ErrInvalid, `"ready"`)
	u.refused(ListTasksOp("g", TaskFilter{State: "done"}, "", 0), ErrInvalid, `"done"`)
}

func TestListManyGraphsWhileTheyChange(t *testing.T) {
	const n = 4 * maxRow
	u := newUser(t)
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		u.submit(fmt.Sprintf("g%04d", i), Task{ID: "t"})
	}
	seen := 0
	for page := new(GraphList); seen == 0 || page.Next != ""; {
		page = result[GraphList](u.withRoom(chain.MinRoom), ListGraphsOp(GraphFilter{State: Running}, page.Next, 0))
		for _, g := range page.Graphs {
			if want := fmt.Sprintf("acme/g%04d", seen); g.Graph != want {
				t.Fatalf("got %q, want %q", g.Graph, want)
			}
			u.moves(CancelOp(g.Graph, ""), Cancelled)
			seen++
		}
	}
	got := result[GraphList](u, ListGraphsOp(GraphFilter{Prefix: "g02"}, "", 0)).Graphs
	if seen != n || len(got) != 100 || got[0].Graph != "acme/g0200" || got[99].Counts[Cancelled] != 1 {
		t.Fatalf("saw %d graphs, and %d with the prefix", seen, len(got))
	}
}

func TestReadsOfAHugeJoinAreBounded(t *testing.T) {
	const n = maxPassedOver + 1000
	u, tasks := newUser(t), joinOf(n)
	last := &tasks[n-1]
	last.Queue, last.Readers, tasks[0].Readers = "rare", []string{"brix"}, []string{"brix"}
	u.submit("g", tasks...)

	list := result[TaskList](u, ListTasksOp("g", TaskFilter{Queue: "rare"}, "", 0))
	if rest := result[TaskList](u, ListTasksOp("g", TaskFilter{Queue: "rare"}, list.Next, 0)); len(list.Tasks) != 0 || len(rest.Tasks) != 1 || rest.Next != "" {
		t.Fatalf("got %+v, then %+v", list, rest)
	}
	dee := u.as("brix", "dee", chain.Reader)
	parents := result[Parents](dee, ParentsOp("acme/g", "t0", "", 0))
	if rest := result[Parents](dee, ParentsOp("acme/g", "t0", parents.Next, 0)); len(parents.Parents) != 0 || len(rest.Parents) != 1 || rest.Next != "" {
		t.Fatalf("got %+v, then %+v", parents, rest)
	}

	for _, task := range tasks[1 : n-1] {
		u.apply(complete(u.take(task.ID)))
	}
	if got := u.wantTask("g", "t0", Blocked); got.Why != fmt.Sprintf("waits for %q", last.ID) {
		t.Fatalf("got %+v", got)
	}
	if got := result[TaskList](u, ListTasksOp("g", TaskFilter{State: Ready}, "", 0)); len(got.Tasks) != 1 || got.Next != "" {
		t.Fatalf("a list by state did not get past the ended tasks in one page: %+v", got)
	}
}

func TestParentsArePagedToFit(t *testing.T) {
	u := newUser(t)
	u.submit("g", joinOf(4)...)
	for i, c := range u.claim(Filter{}, 3, "t1 t2 t3") {
		u.moves(CompleteOp("g", c.Task, c.Token, make([]byte, 500*(i+1))), Succeeded)
	}
	var at Cursor
	tight := u.withRoom(chain.MinRoom)
	for _, size := range []int{500, 1000} {
		page := result[Parents](tight, ParentsOp("g", "t0", at, 0))
		if at = page.Next; len(page.Parents) != 1 || len(page.Parents[0].Result) != size {
			t.Fatalf("got %d parents", len(page.Parents))
		}
	}
	tight.refused(ParentsOp("g", "t0", at, 0), ErrNoRoom)
	if page := result[Parents](u, ParentsOp("g", "t0", at, 0)); len(page.Parents) != 1 || page.Next != "" {
		t.Fatalf("got %d parents, and the cursor %q", len(page.Parents), page.Next)
	}
}
