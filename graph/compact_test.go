package graph

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// This file tests that what is kept in little memory, or shared, behaves as if it were not.

func TestEveryTaskIsFoundWhileTheIndexWidens(t *testing.T) {
	tasks := flat("t", maxNarrowTasks+3)
	for submitted := maxNarrowTasks - 1; submitted <= maxNarrowTasks+1; submitted++ {
		u := newUser(t)
		u.submit("g", tasks[:submitted]...)
		for n := submitted; n < len(tasks); n++ {
			for _, task := range tasks[:n] {
				if got := u.wantTask("g", task.ID, Ready); got.Task != task.ID {
					t.Fatalf("among %d tasks, %q found %q", n, task.ID, got.Task)
				}
			}
			u.refused(GetTaskOp("g", tasks[n].ID), ErrNotFound)
			wantError(t, Check("g", append(tasks[:n:n], tasks[n-1])), ErrDuplicateTask)
			result[Revised](u, addOp(t, "g", 0, tasks[n]))
		}
	}
}

func TestGraphsShareSettingsUntilTheyGrow(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"a", "b", "c"} {
		u.submit(name, Task{ID: "first", Queue: "common"})
	}
	if graphs := u.m.orgs["acme"].graphs; graphs["a"].settings != graphs["b"].settings {
		t.Fatal("equal settings are kept twice")
	}
	want := snapshotOf(t, u.m)
	capture := u.m.Snapshot()
	for _, name := range []string{"a", "b"} {
		result[Revised](u, addOp(t, name, 0, Task{ID: "second", Queue: name}))
	}
	for _, name := range []string{"a", "b"} {
		if got := u.wantTask(name, "second", Ready).Queue; got != name {
			t.Errorf("graph %s has a task in queue %s", name, got)
		}
	}
	if c := u.m.orgs["acme"].graphs["c"]; len(c.routes) != 1 || len(c.policies) != 1 {
		t.Errorf("the growth of others left %+v", c.settings)
	}
	var got bytes.Buffer
	if _, err := capture.WriteTo(&got); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("the growth shows in an earlier snapshot: %v", err)
	}
}

func TestMoreSettingsThanAreKeptStayApart(t *testing.T) {
	u := newUser(t)
	kinds := len(u.m.planner.recent) + 1
	attempts := func(i int) int { return 1 + i/2%kinds }
	for i := range 6 * kinds {
		u.submit(fmt.Sprint("g", i), Task{ID: "t", Attempts: attempts(i)})
	}
	for i := range 6 * kinds {
		if got := u.wantTask(fmt.Sprint("g", i), "t", Ready).Attempts; got != attempts(i) {
			t.Fatalf("graph %d has %d attempts, want %d", i, got, attempts(i))
		}
	}
}

func TestInputsAndParentsAreFoundBehindLongNumbers(t *testing.T) {
	const n = 300 // so many policies and bytes take two bytes to count
	tasks := make([]Task, 2*n)
	for i := range tasks {
		tasks[i] = Task{ID: fmt.Sprint("t", i), Attempts: 1 + i, Input: bytes.Repeat([]byte{byte(i)}, i%n)}
		if i > 0 {
			tasks[i].After = []string{tasks[i-1].ID}
		}
	}
	u := newUser(t)
	u.submit("g", tasks[:n]...)
	result[Revised](u, addOp(t, "g", 0, tasks[n:]...))
	u.m = restored(t, bytes.NewReader(snapshotOf(t, u.m)))
	for _, task := range tasks {
		c := u.take(task.ID)
		if !bytes.Equal(c.Input, task.Input) {
			t.Fatalf("%s has the input %x, want %x", task.ID, c.Input, task.Input)
		}
		u.moves(complete(c), Succeeded)
	}
}

func TestEncodingOwesNothingToEarlierGraphs(t *testing.T) {
	specs := []Spec{
		{Tasks: layersOf(300)},
		{Tasks: []Task{{ID: "a", Queue: "x"}, {ID: "b", Delay: time.Second}, {ID: "c", Queue: "x"}}},
		{Tasks: []Task{after("a", "b"), after("b", "a")}},
		{Tasks: []Task{{ID: "a"}, {ID: "b", Queue: AnyQueue}}},
		{Tasks: chainOf(5), Readers: []string{"other"}},
		{Tasks: flat("t", 1)},
	}
	used := new(encoder)
	for _, earlier := range specs {
		for i, s := range specs {
			_, _ = used.appendBody(nil, earlier, false)
			used.reset()
			got, gotNo := used.appendBody(nil, s, false)
			used.reset()
			want, wantNo := new(encoder).appendBody(nil, s, false)
			if !bytes.Equal(got, want) || fmt.Sprint(gotNo) != fmt.Sprint(wantNo) {
				t.Fatalf("graph %d: got %x, %v; want %x, %v", i, got, gotNo, want, wantNo)
			}
		}
	}
}

func TestAnEventLogCountsOnlyItsOpening(t *testing.T) {
	for _, c := range []struct {
		events  []event
		opening int
	}{
		{[]event{{0, 0, ready}, {1, 0, ready}, {0, 1, running}, {2, 0, ready}}, 2},
		{[]event{{0, 0, ready}, {2, 0, ready}, {1, 0, ready}}, 1},
		{[]event{{0, 0, ready}, {1, 1, ready}}, 1},
		{[]event{{1, 0, ready}, {0, 0, ready}}, 0},
		{[]event{{0, 0, cancelled}}, 0},
	} {
		var log eventLog
		var got []event
		for _, e := range c.events {
			log.add(e)
		}
		for k := range log.len() {
			got = append(got, log.at(k))
		}
		if !slices.Equal(got, c.events) || log.opening != c.opening {
			t.Errorf("%v became %v, with an opening of %d", c.events, got, log.opening)
		}
	}
}

func TestAGraphThatWasNeverClaimedIsCancelledRestoredAndRunAgain(t *testing.T) {
	u := newUser(t)
	u.submit("g", after("a"), after("b", "a"))
	u.moves(CancelOp("g", ""), Cancelled)
	u.m = restored(t, bytes.NewReader(snapshotOf(t, u.m)))
	result[Revised](u, RerunOp("g", 0))
	if ran := u.drain(); ran != 2 {
		t.Fatalf("%d tasks ran", ran)
	}
	u.wantGraph("g", Succeeded)
}

func TestLargeSettingsAreNotLeftInThePool(t *testing.T) {
	long := strings.Repeat("x", MaxName-10)
	wide := flat("t", 300)
	for i := range wide {
		for need := range MaxNeeds {
			wide[i].Needs = append(wide[i].Needs, fmt.Sprint(i, long, need))
		}
	}
	for name, tasks := range map[string][]Task{"many routes": wide, "one refused name": {{ID: "t", Queue: strings.Repeat("x", 4<<20)}}} {
		_ = Check("g", tasks)
		e := encoders.Get().(*encoder)
		if kept := cap(e.entry) + cap(e.routes.entries); kept > 2<<20 {
			t.Errorf("%s left %d bytes", name, kept)
		}
	}
}
