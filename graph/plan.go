package graph

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A plan is a graph's structure, checked and indexed. Ids, inputs and lists of
// parents stay where they are in body.
type plan struct {
	body []byte
	sharing
	routes    []route
	policies  []policy
	tasks     []record
	submitted int // how many of the tasks are in body
	ids       idIndex
	edges     []uint32 // those tasks' children among themselves, task after task
	edgeCount int      // of all tasks
	outside   [][]byte // the ids of the parents that a growth expects in its graph
	growth    *growth  // nil until tasks are added
}

// A record is what a task costs before it runs. It holds no pointer, so the
// collector never scans a graph's tasks.
type record struct {
	id, input uint32 // offsets in its chunk; the parents follow the input
	inputLen  uint32
	policy    uint32
	children  uint32 // offset in edges
	waiting   uint32 // while blocked, the parents that have no outcome
	// While ready, its neighbours in its lane. While blocked and wide, next is how many
	// of its first parents have an outcome. Once skipped, prev is the parent that decided it.
	prev, next uint32
	spawner    uint32 // plus one, or zero
	chunk      uint16 // of the growth's arena plus one, or zero for body
	idLen      uint8
	status     status
	// outcome is what its children see: blocked until it and all that it spawned
	// have ended, then succeeded if they all did, else failed.
	outcome status
	wide    bool // it has more parents than a get looks at
}

func (t *record) spawnedBy(i uint32) bool { return t.spawner == i+1 }

// readPlan checks and indexes these lists, each behind its length:
//
//	workers, readers: organisations in ascending order
//	routes:   queue, needs in ascending order, priority, workers, readers
//	policies: index of a route, trigger, lease, timeout, backoff, delay, attempts
//	tasks:    id, index of a policy, input, indexes of parents in ascending order
//	outside:  ids, whose indexes follow those of the tasks
//
// The plan shares body's memory.
func readPlan(body []byte, seed maphash.Seed) (p plan, no *refusal) {
	if no := sizeField.check(int64(len(body))); no != nil {
		return p, no
	}
	p.body = body
	r := wire.NewReader(body)
	if no = p.readTables(r); no == nil {
		no = p.readTasks(r, seed)
	}
	// After a failed read the fields are zero, and whatever was said of them is beside the point.
	if r.Err() != nil || no == nil && r.Done() != nil {
		no = &refusal{cause: malformed}
	}
	return p, no
}

func (p *plan) readTables(r *wire.Reader) (no *refusal) {
	if p.sharing, no = readSharing(r); no != nil {
		return no
	}
	n := r.Count(MaxGraph, minRouteSize)
	if no := routesField.check(int64(n)); no != nil {
		return no
	}
	p.routes = make([]route, n)
	for i := range p.routes {
		if p.routes[i], no = readRoute(r); no != nil {
			return no
		}
	}
	p.policies = make([]policy, r.Count(MaxTasks, minPolicySize))
	for i := range p.policies {
		if p.policies[i], no = readPolicy(r, len(p.routes)); no != nil {
			return no
		}
	}
	return nil
}

func (p *plan) readTasks(r *wire.Reader, seed maphash.Seed) *refusal {
	const minTaskSize = 4
	n := r.Count(MaxGraph, minTaskSize)
	if no := tasksField.check(int64(n)); no != nil {
		return no
	}
	p.tasks, p.submitted, p.ids = make([]record, n), n, newIDIndex(n, seed)
	inner, highest, inOrder := 0, 0, true
	for i := range p.tasks {
		t := &p.tasks[i]
		if no := p.readTask(r, uint32(i)); no != nil {
			return no
		}
		count := r.Count(MaxTasks, parentSize)
		if count == 0 {
			continue
		}
		last := -1
		for parent := range parentList(r.Take(count * parentSize)).all {
			if int(parent) <= last {
				return &refusal{cause: malformed}
			}
			if last = int(parent); last < n {
				p.tasks[parent].children++
				t.waiting++
				inOrder = inOrder && last < i
			}
		}
		t.wide = count > maxParentsSeen
		p.edgeCount, inner, highest = p.edgeCount+count, inner+int(t.waiting), max(highest, last)
	}
	p.outside = make([][]byte, r.Count(MaxTasks, 2))
	for i := range p.outside {
		p.outside[i] = r.Bytes()
	}
	if highest >= n+len(p.outside) {
		return &refusal{cause: malformed}
	}
	if inner == 0 || r.Err() != nil {
		return nil
	}
	p.linkChildren(inner)
	if inOrder {
		return nil // parents that all come before their children cannot form a cycle
	}
	return p.findCycle()
}

// readTask reads a task up to its parents.
func (p *plan) readTask(r *wire.Reader, i uint32) *refusal {
	t, id := &p.tasks[i], r.Bytes()
	if no := idField.checkText(id); no != nil {
		return no
	}
	t.id, t.idLen = uint32(len(p.body)-r.Len()-len(id)), uint8(len(id))
	if !p.addID(id, i) {
		return (&refusal{cause: duplicateTask}).at(id)
	}
	policy, input := r.Uint(), r.Bytes()
	if policy >= uint64(len(p.policies)) {
		return &refusal{cause: malformed}
	}
	if no := inputField.check(int64(len(input))); no != nil {
		return no.at(id)
	}
	t.policy, t.input, t.inputLen = uint32(policy), uint32(len(p.body)-r.Len()-len(input)), uint32(len(input))
	return nil
}

// linkChildren fills edges, and turns each task's count of children into an offset.
func (p *plan) linkChildren(edges int) {
	p.edges = make([]uint32, edges)
	var end uint32
	for i := range p.tasks {
		end += p.tasks[i].children
		p.tasks[i].children = end
	}
	for i := len(p.tasks) - 1; i >= 0; i-- {
		for parent := range p.parents(uint32(i))[:p.tasks[i].waiting*parentSize].all {
			p.tasks[parent].children--
			p.edges[p.tasks[parent].children] = uint32(i)
		}
	}
}

func (p *plan) chunk(t *record) []byte {
	if t.chunk == 0 {
		return p.body
	}
	return p.growth.tasks[t.chunk-1]
}

func (p *plan) id(i uint32) []byte {
	t := &p.tasks[i]
	return p.chunk(t)[t.id : t.id+uint32(t.idLen)]
}

func (p *plan) input(i uint32) []byte {
	t := &p.tasks[i]
	return p.chunk(t)[t.input : t.input+t.inputLen]
}

func (p *plan) policy(i uint32) *policy { return &p.policies[p.tasks[i].policy] }

func (p *plan) route(i uint32) *route { return &p.routes[p.policy(i).route] }

// firstChildren returns the children that were submitted together with the task.
func (p *plan) firstChildren(i uint32) []uint32 {
	switch {
	case int(i) >= p.submitted:
		return nil
	case int(i) == p.submitted-1:
		return p.edges[p.tasks[i].children:]
	}
	return p.edges[p.tasks[i].children:p.tasks[i+1].children]
}

// children returns the tasks that wait for this one, in the order of submission.
// Those that it spawned do not.
func (p *plan) children(i uint32) [2][]uint32 {
	if p.growth == nil {
		return [2][]uint32{p.firstChildren(i)}
	}
	return [2][]uint32{p.firstChildren(i), p.growth.children[i]}
}

// A parentList holds ascending indexes of tasks. They have a fixed width, so that a page can start anywhere.
type parentList []byte

const (
	parentSize = 3
	_          = uint(1<<(8*parentSize) - MaxTasks) // does not compile unless every index fits
)

func (p *plan) parents(i uint32) parentList {
	t := &p.tasks[i]
	rest := p.chunk(t)[t.input+t.inputLen:]
	count, size := binary.Uvarint(rest)
	return rest[size:][:count*parentSize]
}

func appendParents(b []byte, parents []uint32) []byte {
	b = wire.AppendInt(b, len(parents))
	for _, i := range parents {
		b = append(b, byte(i), byte(i>>8), byte(i>>16))
	}
	return b
}

func (l parentList) len() uint32 { return uint32(len(l) / parentSize) }

func (l parentList) at(k uint32) uint32 {
	b := l[k*parentSize:][:parentSize]
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16
}

func (l parentList) all(yield func(uint32) bool) {
	for k := uint32(0); k < l.len() && yield(l.at(k)); {
		k++
	}
}

// mapped appends each parent's new index to buffer, in ascending order.
func (l parentList) mapped(buffer, index []uint32) []uint32 {
	for parent := range l.all {
		buffer = append(buffer, index[parent])
	}
	slices.Sort(buffer)
	return slices.Compact(buffer)
}

// sameSubmission reports whether q differs in nothing but order from what p was submitted as.
func (p *plan) sameSubmission(q *plan) bool {
	return bytes.Equal(p.body, q.body) || p.submitted == len(q.tasks) && p.sharesAlike(q.sharing) && p.holds(q, nil, p.submitted)
}

// holds reports whether each of q's tasks is among p's first few, with the same
// input, settings and parents. q's outside parents are at the given indexes.
func (p *plan) holds(q *plan, outside []uint32, first int) bool {
	index := make([]uint32, len(q.tasks), len(q.tasks)+len(outside))
	for j := range uint32(len(q.tasks)) {
		i, ok := p.find(q.id(j))
		if !ok || int(i) >= first || !bytes.Equal(p.input(i), q.input(j)) || !p.route(i).equal(q.route(j)) {
			return false
		}
		theirs := *q.policy(j)
		if theirs.route = p.policy(i).route; theirs != *p.policy(i) {
			return false
		}
		index[j] = i
	}
	index = append(index, outside...)
	var theirs []uint32
	for j := range uint32(len(q.tasks)) {
		ours := p.parents(index[j])
		if theirs = q.parents(j).mapped(theirs[:0], index); len(theirs) != int(ours.len()) {
			return false
		}
		for k, parent := range theirs {
			if ours.at(uint32(k)) != parent {
				return false
			}
		}
	}
	return true
}
