package graph

import (
	"reflect"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

func TestAnOutlineHasEveryEdgeWhateverItsPages(t *testing.T) {
	join := Task{ID: strings.Repeat("j", MaxName)}
	tasks, want := flat("t", 2*parentsPerEntry+1), []Vertex{{Task: join.ID, State: Blocked, Spawner: -1}}
	for i, task := range tasks {
		join.After, want[0].Parents = append(join.After, task.ID), append(want[0].Parents, i+1)
		want = append(want, Vertex{Task: task.ID, State: Ready, Spawner: -1})
	}
	u := newUser(t)
	u.submit("g", append([]Task{join}, tasks...)...)
	u.moves(spawnOp(t, u.take(tasks[0].ID), after("x", "y"), after("y")), Succeeded)
	want[1].State = Succeeded
	want = append(want, Vertex{"x", Blocked, []int{len(want) + 1}, 1}, Vertex{"y", Ready, nil, 1})

	for _, limit := range []int{0, 1} {
		var entries []Vertex
		for at, more := Cursor(""), true; more; more = at != "" {
			page := result[Outline](u.withRoom(chain.MinRoom), OutlineOp("g", at, limit))
			entries, at = append(entries, page.Entries...), page.Next
		}
		if got, err := JoinOutline(entries); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("in pages of %d: got %v, %v", limit, got, err)
		}
		for _, part := range [][]Vertex{entries[1:], entries[:len(entries)-1]} {
			if _, err := JoinOutline(part); err == nil {
				t.Fatal("a part passed for the whole")
			}
		}
	}
}

func TestAnOutlinesCursorFitsOneGraph(t *testing.T) {
	u := newUser(t)
	u.submit("g", chainOf(3)...)
	next := result[Outline](u, OutlineOp("g", "", 1)).Next
	for _, bad := range []Cursor{"x", "1.3.0", "1.1.2", "2.0.0"} {
		u.refused(OutlineOp("g", bad, 0), ErrInvalid)
	}
	u.moves(CancelOp("g", ""), Cancelled)
	result[Deletion](u, DeleteOp("g"))
	u.submit("g", chainOf(3)...)
	u.refused(OutlineOp("g", next, 0), ErrCompacted)
}
