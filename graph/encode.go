package graph

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// appendBody writes the layout that readPlan describes, and has readPlan judge it.
// Parents are resolved here, once, so that no validator hashes an edge. In a growth,
// those that are not among the tasks are left for the graph to supply.
func appendBody(head []byte, s Spec, growth bool) ([]byte, *refusal) {
	tasks := s.Tasks
	const numbers = 8 // a guess at what a task's lengths and indexes take
	var size, edges int64
	for i := range tasks {
		size += int64(len(tasks[i].ID) + len(tasks[i].Input))
		edges += int64(len(tasks[i].After))
	}
	if no := cmp.Or(tasksField.check(int64(len(tasks))), sizeField.check(size)); no != nil {
		return nil, no
	}
	var tables tables
	policyOf := make([]uint32, len(tasks))
	for i := range tasks {
		var no *refusal
		if i > 0 && sameSettings(&tasks[i], &tasks[i-1]) {
			policyOf[i] = policyOf[i-1]
		} else if policyOf[i], no = tables.add(&tasks[i]); no != nil {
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

	op := slices.Grow(head, len(tables.routes)+len(tables.policies)+numbers*(len(tasks)+1)+int(size+parentSize*edges))
	op = sharing{workers: sorted(s.Workers), readers: sorted(s.Readers)}.appendTo(op)
	op = append(wire.AppendInt(op, len(tables.routeIndex)), tables.routes...)
	op = append(wire.AppendInt(op, len(tables.policyIndex)), tables.policies...)
	op = wire.AppendInt(op, len(tasks))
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
	_, no := readPlan(op[len(head):], maphash.MakeSeed())
	return op, cmp.Or(no, unknown)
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
	routes, policies        []byte
	routeIndex, policyIndex map[string]uint32
}

// add returns the index of t's policy. It reads each new entry back, because here
// a refusal can still name the task.
func (ts *tables) add(t *Task) (uint32, *refusal) {
	when := slices.Index(triggers[:], cmp.Or(t.When, AllSuccess))
	if when < 0 {
		return 0, &refusal{cause: unknownTrigger, names: excerpt([]byte(t.When))}
	}
	if ts.routeIndex == nil {
		ts.routeIndex, ts.policyIndex = map[string]uint32{}, map[string]uint32{}
	}
	encoded := (&route{
		queue: cmp.Or(t.Queue, DefaultQueue), needs: sorted(t.Needs), priority: t.Priority,
		sharing: sharing{workers: sorted(t.Workers), readers: sorted(t.Readers)},
	}).encode()
	if _, no := readRoute(wire.NewReader(encoded)); no != nil {
		return 0, no
	}
	routeAt := intern(ts.routeIndex, &ts.routes, encoded)

	// A policy could not hold a route or a number of attempts that is over its limit.
	encoded = appendUints(encoded[:0], uint64(routeAt), uint64(when), uint64(cmp.Or(t.Lease, DefaultLease)), uint64(t.Timeout),
		uint64(cmp.Or(t.Backoff, DefaultBackoff)), uint64(t.Delay), uint64(cmp.Or(t.Attempts, DefaultAttempts)))
	if _, no := readPolicy(wire.NewReader(encoded), len(ts.routeIndex)); no != nil {
		return 0, no
	}
	return intern(ts.policyIndex, &ts.policies, encoded), nil
}

// intern returns entry's position in table, to which it adds a new one.
func intern(index map[string]uint32, table *[]byte, entry []byte) uint32 {
	i, ok := index[string(entry)]
	if !ok {
		i = uint32(len(index))
		index[string(entry)] = i
		*table = append(*table, entry...)
	}
	return i
}
