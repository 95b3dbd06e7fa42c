package graph

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

func TestAdd(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "done"}, Task{ID: "open"})
	u.moves(complete(u.take("done")), Succeeded)
	tasks := []Task{after("late", "open", "now"), after("now", "done")}
	u.refused(addOp(t, "g", 2, tasks...), ErrRevision, "at revision 1, not 2")
	u.refused(addOp(t, "g", 0, Task{ID: "x"}, after("y", "gone")), ErrUnknownParent, `task "y": unknown parent "gone"`)
	u.refused(addOp(t, "g", 0, Task{ID: "x"}, Task{ID: "open"}), ErrDuplicateTask, `"open"`)
	u.refused(addOp(t, "g", 0, after("open", "done")), ErrDuplicateTask, `"open"`)
	for _, added := range []int{2, 0} {
		if got := result[Revised](u, addOp(t, "g", 1, tasks...)); got.Tasks != added || got.Revision != 2 {
			t.Fatalf("got %+v", got)
		}
	}
	u.wantTask("g", "now", Ready)
	u.wantTask("g", "late", Blocked)
	if ran, got := u.drain(), u.wantGraph("g", Succeeded); ran != 3 || got.Tasks != 4 || got.Edges != 3 {
		t.Fatalf("%d tasks ran of %+v", ran, got)
	}
	result[Revised](u, addOp(t, "g", 1, tasks...))
	u.refused(addOp(t, "g", 0, Task{ID: "x"}), ErrState, `"succeeded"`)
	_, err := AddOp("g", []Task{after("a", "old", "b"), after("b", "a")}, 0)
	wantError(t, err, ErrCycle, `"a" after "b" after "a"`)
}

func TestGrowthKeepsToTheLimitOnRoutes(t *testing.T) {
	u, tasks := newUser(t), flat("t", MaxRoutes)
	for i := range tasks {
		tasks[i].Queue = tasks[i].ID
	}
	u.submit("g", tasks...)
	result[Revised](u, addOp(t, "g", 0, Task{ID: "x", Queue: "t7"}))
	u.refused(addOp(t, "g", 0, Task{ID: "y"}), ErrLimit, "limit is 4096")
}

func TestJoinWaitsForWhatIsSpawned(t *testing.T) {
	for _, when := range triggers {
		u := newUser(t)
		u.submit("g", Task{ID: "map"}, Task{ID: "join", After: []string{"map"}, When: when})
		spawn := spawnOp(t, u.take("map"), after("a", "map"), Task{ID: "b"})
		u.moves(spawn, Succeeded)
		u.moves(spawn, Succeeded)
		claims := u.claim(Filter{}, 9, "a b")
		u.moves(spawnOp(t, claims[0], Task{ID: "deep"}), Succeeded)
		u.moves(spawnOp(t, claims[1]), Succeeded)
		if got := u.wantTask("g", "join", Blocked); when == AllSuccess && got.Why != `waits for what was spawned by "map"` {
			t.Fatalf("got %+v", got)
		}
		u.moves(complete(u.claim(Filter{}, 9, "deep")[0]), Succeeded)
		if got := fmt.Sprintf("%s", result[Parents](u, ParentsOp("g", "join", "", 0)).Parents); got != "[{map succeeded done} {a succeeded done} {deep succeeded done} {b succeeded done}]" {
			t.Fatal(got)
		}
		u.moves(spawnOp(t, u.claim(Filter{}, 9, "join")[0]), Succeeded)
		u.wantGraph("g", Succeeded)
	}
}

func TestSpawnThatClosesACycle(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "a"}, after("b", "a"), after("c", "b"))
	c := u.take("a")
	u.refused(spawnOp(t, c, Task{ID: "fine"}, after("x", "c")), ErrCycle, `length 4: "x" after "c" after "b" after "a" after "x"`)
	u.refused(GetTaskOp("g", "fine"), ErrNotFound)
	u.moves(spawnOp(t, c, Task{ID: "x"}), Succeeded)
	u.refused(spawnOp(t, u.take("x"), after("y", "a")), ErrCycle, `"y" after "a" after "x" after "y"`)
}

// Each side of the search in turn is the one that is too wide for the first budgets.
func TestSpawnCycleAmongManyTasks(t *testing.T) {
	for _, wideJoin := range []bool{true, false} {
		u, tasks := newUser(t), flat("t", 1000)
		join := after("join", "middle")
		for i := range tasks {
			if tasks[i].Queue = "other"; wideJoin {
				join.After = append(join.After, tasks[i].ID)
			} else {
				tasks[i].After = []string{"a"}
			}
		}
		u.submit("g", append(tasks, Task{ID: "a"}, Task{ID: "b"}, after("middle", "a"), join)...)
		claims := u.claim(Filter{}, 2, "a b")
		u.refused(spawnOp(t, claims[0], after("x", "join")), ErrCycle, `"x" after "join" after "middle" after "a" after "x"`)
		u.moves(spawnOp(t, claims[1], after("x", "join")), Succeeded)
	}
}

func TestSpawnCannotPlantACycleForARerun(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "a"}, Task{ID: "bad"}, after("skipped", "a", "bad"))
	claims := u.claim(Filter{}, 2, "a bad")
	u.moves(giveUp(claims[1]), Failed)
	u.refused(spawnOp(t, claims[0], after("x", "skipped")), ErrCycle)
}

func growByAdding(u user, n int) {
	u.submit("g", Task{ID: "0"})
	for i := 1; i < n; i++ {
		result[Revised](u, addOp(u.t, "g", uint64(i), after(fmt.Sprint(i), fmt.Sprint(i-1))))
	}
}

// growBySpawning has each task spawn the next, which also waits for a task that has yet to end.
func growBySpawning(u user, n int) {
	u.submit("g", Task{ID: "0"}, after("last", "0"), Task{ID: "side", Queue: "side"})
	for i := 1; i < n; i++ {
		c := u.take(fmt.Sprint(i - 1))
		u.moves(spawnOp(u.t, c, Task{ID: fmt.Sprint(i), After: []string{c.Task, "side"}, When: AnySuccess}), Succeeded)
	}
}

func TestGrowthIsLinear(t *testing.T) {
	for _, grow := range []func(user, int){growByAdding, growBySpawning} {
		allocated := func(n int) uint64 {
			var before, after runtime.MemStats
			u := newUser(t)
			runtime.ReadMemStats(&before)
			grow(u, n)
			runtime.ReadMemStats(&after)
			u.drain()
			u.wantGraph("g", Succeeded)
			return (after.TotalAlloc - before.TotalAlloc) / uint64(n)
		}
		if small, large := allocated(1000), allocated(10_000); large > 2*small {
			t.Errorf("%d bytes are allocated for a task of 1,000, but %d for one of 10,000", small, large)
		}
	}
}

func TestRerun(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "map"}, after("join", "map"), Task{ID: "tidy", After: []string{"join"}, When: AllDone})
	u.moves(spawnOp(t, u.take("map"), Task{ID: "bad"}), Succeeded)
	old := u.take("bad")
	u.moves(CheckpointOp("g", "bad", old.Token, []byte("half")), Running)
	u.refused(RerunOp("g", 0), ErrState, `"running"`)
	u.moves(giveUp(old), Failed)
	u.moves(complete(u.take("tidy")), Succeeded)
	revision := u.wantGraph("g", Failed).Revision
	u.refused(RerunOp("g", revision+1), ErrRevision)

	rerun := result[Revised](u, RerunOp("g", revision))
	if events := result[Events](u, WatchOp("g", rerun.Cursor, 1)).Events; rerun.Tasks != 2 || events[0].Task != "" || events[0].State != Running {
		t.Fatalf("got %+v with %+v", rerun, events)
	}
	u.refused(giveUp(old), ErrStaleToken)
	c := u.claim(Filter{}, 9, "bad")[0]
	if c.Attempt != 1 || c.Token <= old.Token || string(c.Checkpoint) != "half" {
		t.Fatalf("%+v follows %+v", c, old)
	}
	u.refused(complete(old), ErrStaleToken)
	u.moves(giveUp(c), Failed)
	if got := result[Revised](u, RerunOp("g", revision)); got.Tasks != 0 {
		t.Fatalf("a repeat ran the graph a third time: %+v", got)
	}
	result[Revised](u, RerunOp("g", revision+1))
	if ran := u.as("acme", "bob", chain.Worker).drain(); ran != 2 || u.wantGraph("g", Succeeded).Failed != nil {
		t.Fatalf("%d tasks ran", ran)
	}
	u.refused(RerunOp("g", 0), ErrState, `"succeeded"`)
}
