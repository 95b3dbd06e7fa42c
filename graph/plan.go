package graph

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A plan is a submitted graph, checked and indexed. Ids, inputs and lists of
// parents stay where they are in body.
type plan struct {
	body     []byte
	routes   []route
	policies []policy
	tasks    []record
	ids      idIndex
	edges    []uint32 // every task's children, task after task
}

// A route says who may claim a task.
type route struct {
	queue string
	needs []string // ascending
}

// A policy holds the settings that many tasks of a graph share.
type policy struct {
	lease    time.Duration
	route    uint16
	attempts uint16
	when     trigger
}

// A record is what a task costs before it runs. It holds no pointer, so the
// collector never scans a graph's tasks.
type record struct {
	id, input  uint32 // offsets in body; the parents follow the input
	inputLen   uint32
	policy     uint32
	children   uint32 // offset in edges
	waiting    uint32 // parents that have not ended
	prev, next uint32 // neighbours in its lane, while ready
	idLen      uint8
	status     status
}

// splitName checks a graph's name. The organisation is nil if the name has none.
func splitName(full []byte, f field) (org, name []byte, no *refusal) {
	slash := bytes.IndexByte(full, '/')
	if slash < 0 {
		return nil, full, f.checkText(full)
	}
	org, name = full[:slash], full[slash+1:]
	return org, name, cmp.Or(orgField.checkText(org), f.checkText(name))
}

// readPlan checks and indexes three lists, each behind its length:
//
//	routes:   queue, needs in ascending order
//	policies: index of a route, trigger, lease, attempts
//	tasks:    id, index of a policy, input, indexes of parents in ascending order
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

// The fewest bytes that an entry of each list takes.
const (
	minRouteSize  = 3
	minPolicySize = 4
	minTaskSize   = 4
)

func (p *plan) readTables(r *wire.Reader) (no *refusal) {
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

func readRoute(r *wire.Reader) (route, *refusal) {
	queue, n := r.Bytes(), r.Count(MaxGraph, 1)
	if no := cmp.Or(queueField.checkText(queue), needsField.check(int64(n))); no != nil {
		return route{}, no
	}
	if string(queue) == AnyQueue {
		return route{}, &refusal{cause: reservedQueue}
	}
	rt := route{queue: string(queue), needs: make([]string, n)}
	for i := range rt.needs {
		need := r.Bytes()
		if no := needField.checkText(need); no != nil {
			return route{}, no
		}
		if rt.needs[i] = string(need); i > 0 && rt.needs[i] <= rt.needs[i-1] {
			return route{}, &refusal{cause: malformed}
		}
	}
	return rt, nil
}

func readPolicy(r *wire.Reader, routes int) (policy, *refusal) {
	route, when, lease, attempts := r.Uint(), r.Int(len(triggers)-1), int64(r.Uint()), int64(r.Uint())
	if route >= uint64(routes) {
		return policy{}, &refusal{cause: malformed}
	}
	return policy{lease: time.Duration(lease), route: uint16(route), attempts: uint16(attempts), when: trigger(when)},
		cmp.Or(leaseField.check(lease), attemptsField.check(attempts))
}

func (p *plan) readTasks(r *wire.Reader, seed maphash.Seed) *refusal {
	n := r.Count(MaxGraph, minTaskSize)
	if no := tasksField.check(int64(n)); no != nil {
		return no
	}
	p.tasks, p.ids = make([]record, n), newIDIndex(n, seed)
	edges, inOrder := 0, true
	for i := range p.tasks {
		t := &p.tasks[i]
		id := r.Bytes()
		if no := idField.checkText(id); no != nil {
			return no
		}
		t.id, t.idLen = uint32(len(p.body)-r.Len()-len(id)), uint8(len(id))
		if !p.addID(id, uint32(i)) {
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

		parents, last := r.Int(n), -1
		for range parents {
			parent := r.Int(n - 1)
			if parent <= last {
				return &refusal{cause: malformed}
			}
			p.tasks[parent].children++
			last = parent
		}
		t.waiting, edges, inOrder = uint32(parents), edges+parents, inOrder && last < i
	}
	if edges == 0 || r.Err() != nil {
		return nil
	}
	p.linkChildren(edges)
	if inOrder {
		return nil // parents that all come before their children cannot form a cycle
	}
	return p.findCycle()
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
		for parent := range p.parents(uint32(i)) {
			p.tasks[parent].children--
			p.edges[p.tasks[parent].children] = uint32(i)
		}
	}
}

func (p *plan) id(i uint32) []byte {
	t := &p.tasks[i]
	return p.body[t.id : t.id+uint32(t.idLen)]
}

func (p *plan) input(i uint32) []byte {
	t := &p.tasks[i]
	return p.body[t.input : t.input+t.inputLen]
}

func (p *plan) policy(i uint32) *policy { return &p.policies[p.tasks[i].policy] }

// children are in the order of submission.
func (p *plan) children(i uint32) []uint32 {
	if int(i) == len(p.tasks)-1 {
		return p.edges[p.tasks[i].children:]
	}
	return p.edges[p.tasks[i].children:p.tasks[i+1].children]
}

// parents are in the order of submission.
func (p *plan) parents(i uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		rest := p.body[p.tasks[i].input+p.tasks[i].inputLen:]
		count, size := binary.Uvarint(rest)
		for range count {
			rest = rest[size:]
			var parent uint64
			parent, size = binary.Uvarint(rest)
			if !yield(uint32(parent)) {
				return
			}
		}
	}
}

// maxCycleShown is how many of a cycle's tasks a refusal names.
const maxCycleShown = 32

func (p *plan) findCycle() *refusal {
	// Peel off every task whose parents can all run. What is left is on a cycle or behind one.
	waiting := make([]uint32, len(p.tasks))
	peeled := make([]uint32, 0, len(p.tasks))
	for i := range p.tasks {
		if waiting[i] = p.tasks[i].waiting; waiting[i] == 0 {
			peeled = append(peeled, uint32(i))
		}
	}
	for next := 0; next < len(peeled); next++ {
		for _, child := range p.children(peeled[next]) {
			if waiting[child]--; waiting[child] == 0 {
				peeled = append(peeled, child)
			}
		}
	}
	if len(peeled) == len(p.tasks) {
		return nil
	}

	// Each task that is left has a parent that is left, so a walk upwards must meet itself.
	path, seen := peeled[:0], make([]bool, len(p.tasks))
	at := uint32(slices.IndexFunc(waiting, func(n uint32) bool { return n > 0 }))
	for !seen[at] {
		path, seen[at] = append(path, at), true
		for parent := range p.parents(at) {
			if waiting[parent] > 0 {
				at = parent
				break
			}
		}
	}
	path = path[slices.Index(path, at):]
	no := &refusal{cause: cycle, got: int64(len(path))}
	for _, i := range path[:min(len(path), maxCycleShown)] {
		no.names = append(no.names, string(p.id(i)))
	}
	return no
}

// same reports whether two plans differ in nothing but order.
func (p *plan) same(q *plan) bool {
	if bytes.Equal(p.body, q.body) {
		return true
	}
	if len(p.tasks) != len(q.tasks) || len(p.edges) != len(q.edges) {
		return false
	}
	inP := make([]uint32, len(q.tasks))
	for j := range uint32(len(q.tasks)) {
		i, ok := p.find(q.id(j))
		if !ok || !bytes.Equal(p.input(i), q.input(j)) || !p.samePolicy(i, q, j) {
			return false
		}
		inP[j] = i
	}
	// The plans have equally many edges, so it is enough that p has each of q's.
	parentOf := make([]uint32, len(p.tasks))
	for j, i := range inP {
		for parent := range p.parents(i) {
			parentOf[parent] = i + 1
		}
		for parent := range q.parents(uint32(j)) {
			if parentOf[inP[parent]] != i+1 {
				return false
			}
		}
	}
	return true
}

func (p *plan) samePolicy(i uint32, q *plan, j uint32) bool {
	a, b := p.policy(i), q.policy(j)
	ra, rb := &p.routes[a.route], &q.routes[b.route]
	return a.when == b.when && a.lease == b.lease && a.attempts == b.attempts &&
		ra.queue == rb.queue && slices.Equal(ra.needs, rb.needs)
}
