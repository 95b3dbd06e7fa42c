package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// parentsPerEntry keeps an entry within [chain.MinRoom]. A task with more goes on in entries without an id.
const parentsPerEntry = 128

// A Vertex is a task with the edges that lead to it. Those name tasks by their positions in the order of submission.
type Vertex struct {
	Task    string `json:"task"`
	State   State  `json:"state"`
	Parents []int  `json:"parents,omitempty"`
	// Spawner is the task that spawned this one, or -1.
	Spawner int `json:"spawner"`
}

// An Outline is a page of a graph's tasks and edges. [JoinOutline] puts pages together.
type Outline struct {
	// Entries holds a vertex without a Task where the parents of the one before go on.
	Entries []Vertex `json:"entries"`
	// Next is empty on the last page.
	Next Cursor `json:"next,omitempty"`
}

// OutlineOp reads a page of tasks with their edges, in the order of their submission. Its result is an [*Outline].
func OutlineOp(graph string, after Cursor, limit int) []byte {
	return pageOp(opOutline, graph, "", "", after, limit)
}

// JoinOutline turns the entries of all pages into one vertex for each task, whose edges all lead from one of those.
func JoinOutline(entries []Vertex) ([]Vertex, error) {
	var tasks []Vertex
	for _, e := range entries {
		if last := len(tasks) - 1; e.Task == "" && last >= 0 {
			tasks[last].Parents = append(tasks[last].Parents, e.Parents...)
		} else {
			tasks = append(tasks, e)
		}
	}
	outside := func(i int) bool { return i >= len(tasks) }
	for i, t := range tasks {
		if t.Task == "" || outside(t.Spawner) || slices.ContainsFunc(t.Parents, outside) {
			return nil, fmt.Errorf("the outline is incomplete at task %d of %d", i+1, len(tasks))
		}
	}
	return tasks, nil
}

// outline's cursor is the graph's serial, a task, and a position among that task's parents.
func (g *graph) outline(call chain.Call, q *request) ([]byte, *refusal) {
	serial, at, from := g.serial, uint64(0), uint64(0)
	p, no := newPage([]byte{kindOutline}, call, q)
	switch no = cmp.Or(no, splitNumbers(q.cursor, &serial, &at, &from)); {
	case no != nil:
		return nil, no
	case serial > 0 && serial < g.serial:
		return nil, &refusal{cause: compacted}
	case serial != g.serial || at >= uint64(len(g.tasks)) || from > uint64(g.parents(uint32(at)).len()):
		return nil, refuseCursor(q.cursor)
	}
	for at < uint64(len(g.tasks)) {
		t, id, parents := &g.tasks[at], g.id(uint32(at)), g.parents(uint32(at))
		if from > 0 {
			id = nil
		}
		to := min(from+parentsPerEntry, uint64(parents.len()))
		b := wire.AppendUint(append(wire.AppendBytes(p.b, id), byte(t.status)), uint64(g.spawner(uint32(at))))
		if !p.take(append(wire.AppendUint(b, to-from), parents[from*parentSize:to*parentSize]...)) {
			return p.end(joinNumbers(serial, at, from)), nil
		}
		if from = to; to == uint64(parents.len()) {
			at, from = at+1, 0
		}
	}
	return p.end(""), nil
}

func readVertex(r *wire.Reader) Vertex {
	v := Vertex{Task: readString(r), State: states[readStatus(r)], Spawner: r.Int(MaxTasks) - 1}
	for parent := range parentList(r.Take(r.Count(parentsPerEntry, parentSize) * parentSize)).all {
		v.Parents = append(v.Parents, int(parent))
	}
	return v
}
