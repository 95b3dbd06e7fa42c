package graph

import (
	"bytes"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A planner reads plans. Most graphs have the settings of some recent one, so it keeps
// the latest few for plans to share. What it keeps never affects a result.
type planner struct {
	recent [16]knownSettings
	oldest int
}

type knownSettings struct {
	encoded  []byte
	settings *settings
}

// maxSharedSettings bounds the encoded size of the settings that a planner keeps.
const maxSharedSettings = 4 << 10

// A draft is a plan that is in no graph yet.
type draft struct {
	plan
	outside [][]byte // the ids of the parents that it expects in a graph
}

// read checks and indexes these lists, each behind its length:
//
//	workers, readers: organisations in ascending order
//	routes:   queue, needs in ascending order, priority, workers, readers
//	policies: index of a route, trigger, lease, timeout, backoff, delay, attempts
//	tasks:    id, index of a policy, input, indexes of parents in ascending order
//	outside:  ids, whose indexes follow those of the tasks
//
// The draft then shares body's memory. It overwrites the records and the index that it had, where they have room.
func (pl *planner) read(d *draft, body []byte) (no *refusal) {
	if no := sizeField.check(int64(len(body))); no != nil {
		return no
	}
	*d = draft{plan: plan{body: body, tasks: d.tasks, ids: d.ids}}
	r := wire.NewReader(body)
	if d.settings, no = pl.readSettings(r, body); no == nil {
		no = d.readTasks(r)
	}
	// After a failed read the fields are zero, and whatever was said of them is beside the point.
	if r.Err() != nil || no == nil && r.Done() != nil {
		no = &refusal{cause: malformed}
	}
	return no
}

// readSettings reads the start of body, which is where r stands.
func (pl *planner) readSettings(r *wire.Reader, body []byte) (*settings, *refusal) {
	for k := range pl.recent {
		if known := &pl.recent[k]; known.settings != nil && bytes.HasPrefix(body, known.encoded) {
			r.Take(len(known.encoded))
			return known.settings, nil
		}
	}
	s := new(settings)
	no := s.read(r)
	if size := len(body) - r.Len(); no == nil && r.Err() == nil && size <= maxSharedSettings {
		known := &pl.recent[pl.oldest]
		known.encoded, known.settings = append(known.encoded[:0], body[:size]...), s
		pl.oldest = (pl.oldest + 1) % len(pl.recent)
	}
	return s, no
}

func (s *settings) read(r *wire.Reader) (no *refusal) {
	if s.sharing, no = readSharing(r); no != nil {
		return no
	}
	n := r.Count(MaxGraph, minRouteSize)
	if no := routesField.check(int64(n)); no != nil {
		return no
	}
	s.routes = make([]route, n)
	for i := range s.routes {
		if s.routes[i], no = readRoute(r); no != nil {
			return no
		}
	}
	s.policies = make([]policy, r.Count(MaxTasks, minPolicySize))
	for i := range s.policies {
		if s.policies[i], no = readPolicy(r, len(s.routes)); no != nil {
			return no
		}
	}
	return nil
}

// fork returns settings to which routes and policies can be added without changing s.
func (s *settings) fork() *settings {
	return &settings{sharing: s.sharing, routes: slices.Clip(s.routes), policies: slices.Clip(s.policies)}
}

// zeroed returns a list of n zero entries, in old's memory if that has room.
func zeroed[S ~[]T, T any](old S, n int) S {
	if n > cap(old) {
		return make(S, n)
	}
	clear(old[:n])
	return old[:n]
}

func (d *draft) readTasks(r *wire.Reader) *refusal {
	const minTaskSize = 4
	n := r.Count(MaxGraph, minTaskSize)
	if no := tasksField.check(int64(n)); no != nil {
		return no
	}
	d.tasks, d.submitted, d.ids = zeroed(d.tasks, n), n, zeroed(d.ids, indexSize(n))
	inner, highest, inOrder := 0, 0, true
	for i := range d.tasks {
		t := &d.tasks[i]
		if no := d.readTask(r, uint32(i)); no != nil {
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
				d.tasks[parent].next++ // counts its children until linkChildren
				t.ahead++
				inOrder = inOrder && last < i
			}
		}
		t.wide = count > maxParentsSeen
		d.edgeCount, inner, highest = d.edgeCount+count, inner+int(t.ahead), max(highest, last)
	}
	d.outside = make([][]byte, r.Count(MaxTasks, 2))
	for i := range d.outside {
		d.outside[i] = r.Bytes()
	}
	if highest >= n+len(d.outside) {
		return &refusal{cause: malformed}
	}
	if inner == 0 || r.Err() != nil {
		return nil
	}
	d.linkChildren(inner)
	if inOrder {
		return nil // parents that all come before their children cannot form a cycle
	}
	return d.findCycle()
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
	t.policy = uint32(policy)
	return nil
}

// linkChildren fills edges, from each task's count of children.
func (p *plan) linkChildren(edges int) {
	n := len(p.tasks)
	p.edges = make([]uint32, n+1+edges)
	end := uint32(n + 1)
	for i := range p.tasks {
		end += p.tasks[i].next
		p.edges[i], p.tasks[i].next = end, 0
	}
	p.edges[n] = end
	for i := n - 1; i >= 0; i-- {
		if p.tasks[i].ahead == 0 {
			continue
		}
		for parent := range p.parents(uint32(i))[:p.tasks[i].ahead*parentSize].all {
			p.edges[parent]--
			p.edges[p.edges[parent]] = uint32(i)
		}
	}
}
