package graph

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// An encoder holds the memory that writing and judging a body takes, for the next body to use.
type encoder struct {
	tables
	policyOf []uint32
	planner  planner
	draft    draft
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// These bound what one large graph leaves allocated.
const (
	maxPooledTasks = 1 << 16
	maxPooledBytes = 1 << 20
)

// appendBody writes the layout that [planner.read] describes, and has that judge it.
// Parents are resolved here, once, so that no validator hashes an edge. In a growth,
// those that are not among the tasks are left for the graph to supply.
func appendBody(head []byte, s Spec, growth bool) ([]byte, *refusal) {
	e := encoders.Get().(*encoder)
	op, no := e.appendBody(head, s, growth)
	if len(s.Tasks) <= maxPooledTasks && cap(e.entry)+cap(e.routes.entries)+cap(e.policies.entries) <= maxPooledBytes {
		e.reset()
		encoders.Put(e)
	}
	return op, no
}

// reset empties the tables, and lets go of the last body.
func (e *encoder) reset() {
	e.routes, e.policies = table{entries: e.routes.entries[:0]}, table{entries: e.policies.entries[:0]}
	e.draft = draft{plan: plan{tasks: e.draft.tasks, ids: e.draft.ids}}
}

func (e *encoder) appendBody(head []byte, s Spec, growth bool) ([]byte, *refusal) {
	tasks := s.Tasks
	var size, edges int64
	for i := range tasks {
		size += int64(len(tasks[i].ID) + len(tasks[i].Input))
		edges += int64(len(tasks[i].After))
	}
	if no := cmp.Or(tasksField.check(int64(len(tasks))), sizeField.check(size)); no != nil {
		return nil, no
	}
	e.policyOf = zeroed(e.policyOf, len(tasks))
	policyOf := e.policyOf
	for i := range tasks {
		var no *refusal
		if i > 0 && sameSettings(&tasks[i], &tasks[i-1]) {
			policyOf[i] = policyOf[i-1]
		} else if policyOf[i], no = e.add(&tasks[i]); no != nil {
			return nil, cmp.Or(idField.checkText([]byte(tasks[i].ID)), no.at([]byte(tasks[i].ID)))
		}
	}
	position := map[string]int{}
	if edges > 0 {
		position = make(map[string]int, len(tasks))
		for i := range tasks {
			position[tasks[i].ID] = i
		}
	}

	op := sharing{workers: sorted(s.Workers), readers: sorted(s.Readers)}.appendTo(head)
	// A validator may keep this memory, so it should have little to spare.
	const counts = 16
	room := counts + len(e.routes.entries) + len(e.policies.entries) + int(size+parentSize*edges)
	for i := range tasks {
		room += wire.IntSize(len(tasks[i].ID)) + wire.IntSize(int(policyOf[i])) + wire.IntSize(len(tasks[i].Input)) + wire.IntSize(len(tasks[i].After))
	}
	op = wire.AppendInt(e.policies.appendTo(e.routes.appendTo(slices.Grow(op, room))), len(tasks))
	var parents []uint32
	var outside []string
	var unknown *refusal
	for i := range tasks {
		t := &tasks[i]
		parents = parents[:0]
		for _, id := range t.After {
			p, ok := position[id]
			switch {
			case ok:
			case growth && id != "" && len(id) <= MaxName:
				p = len(tasks) + len(outside)
				position[id], outside = p, append(outside, id)
			default:
				if unknown == nil {
					unknown = &refusal{cause: unknownParent, task: t.ID, names: []string{id[:min(len(id), MaxName)]}}
				}
				continue
			}
			parents = append(parents, uint32(p))
		}
		slices.Sort(parents)
		op = wire.AppendUint(wire.AppendBytes(op, t.ID), uint64(policyOf[i]))
		op = appendParents(wire.AppendBytes(op, t.Input), slices.Compact(parents))
	}
	if no := tasksField.check(int64(len(tasks) + len(outside))); no != nil {
		return nil, no
	}
	op = appendStrings(op, outside)
	return op, cmp.Or(e.planner.read(&e.draft, op[len(head):]), unknown)
}

// sorted returns the distinct entries of list, ascending.
func sorted(list []string) []string {
	list = slices.Clone(list)
	slices.Sort(list)
	return slices.Compact(list)
}

func sameSettings(a, b *Task) bool {
	return a.Queue == b.Queue && a.When == b.When && a.Lease == b.Lease && a.Attempts == b.Attempts &&
		a.Timeout == b.Timeout && a.Backoff == b.Backoff && a.Delay == b.Delay && a.Priority == b.Priority &&
		slices.Equal(a.Needs, b.Needs) && slices.Equal(a.Workers, b.Workers) && slices.Equal(a.Readers, b.Readers)
}

// tables collects a graph's distinct routes and policies, encoded.
type tables struct {
	routes, policies table
	entry            []byte // the latest one
}

// add returns the index of t's policy. It reads each new entry back, because here
// a refusal can still name the task.
func (ts *tables) add(t *Task) (uint32, *refusal) {
	when := slices.Index(triggers[:], cmp.Or(t.When, AllSuccess))
	if when < 0 {
		return 0, &refusal{cause: unknownTrigger, names: excerpt([]byte(t.When))}
	}
	ts.entry = (&route{
		queue: cmp.Or(t.Queue, DefaultQueue), needs: sorted(t.Needs), priority: t.Priority,
		sharing: sharing{workers: sorted(t.Workers), readers: sorted(t.Readers)},
	}).appendTo(ts.entry[:0])
	if _, no := readRoute(wire.NewReader(ts.entry)); no != nil {
		return 0, no
	}
	routeAt := ts.routes.intern(ts.entry)

	// A policy could not hold a route or a number of attempts that is over its limit.
	ts.entry = appendUints(ts.entry[:0], uint64(routeAt), uint64(when), uint64(cmp.Or(t.Lease, DefaultLease)), uint64(t.Timeout),
		uint64(cmp.Or(t.Backoff, DefaultBackoff)), uint64(t.Delay), uint64(cmp.Or(t.Attempts, DefaultAttempts)))
	if _, no := readPolicy(wire.NewReader(ts.entry), ts.routes.count); no != nil {
		return 0, no
	}
	return ts.policies.intern(ts.entry), nil
}

// A table is a list of distinct entries.
type table struct {
	entries []byte // end to end
	count   int
	index   map[string]uint32 // nil while there is at most one
}

// intern returns entry's position in the table, to which it adds a new one.
func (t *table) intern(entry []byte) uint32 {
	if t.count == 1 {
		if bytes.Equal(entry, t.entries) {
			return 0
		}
		t.index = map[string]uint32{string(t.entries): 0}
	}
	i, ok := t.index[string(entry)]
	if !ok {
		i = uint32(t.count)
		t.entries, t.count = append(t.entries, entry...), t.count+1
		if t.index != nil {
			t.index[string(entry)] = i
		}
	}
	return i
}

func (t *table) appendTo(b []byte) []byte { return append(wire.AppendInt(b, t.count), t.entries...) }
