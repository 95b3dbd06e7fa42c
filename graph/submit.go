package graph

import (
	"bytes"
	"cmp"
	"container/list"
	"crypto/sha256"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// PartLifetime is how long on the lease clock a graph's staged parts outlast the latest of them.
const PartLifetime = 10 * time.Minute

// submit starts the graph in body, unless it is there already as g. It may keep a body that is its own.
func (m *Machine) submit(call chain.Call, g *graph, name string, body []byte, own bool) ([]byte, *refusal) {
	var p draft
	if no := m.planner.read(&p, body); no != nil {
		return nil, no
	}
	if len(p.outside) > 0 {
		return nil, p.unknownParent(0)
	}
	created := g == nil
	if created {
		o := m.home(call.Agent.Org)
		cost := graphCost + p.cost() + p.sharing.cost()
		for k := range p.routes {
			cost += p.routes[k].cost(p.sharing)
		}
		if no := o.afford(call, cost+int64(len(p.tasks))*eventCost); no != nil {
			return nil, no
		}
		if !own {
			p.body = bytes.Clone(body)
		}
		g = m.start(o, name, &p.plan)
		g.account(cost, graphSize+len(name)+len(body)+len(p.tasks)*taskSize)
	} else if !g.sameSubmission(&p.plan) {
		return nil, &refusal{cause: nameTaken}
	}
	return m.submitted(g, created), nil
}

func (m *Machine) submitted(g *graph, created bool) []byte {
	b := g.mark(0).appendTo(m.startReply(kindSubmitted))
	b = wire.AppendInt(wire.AppendInt(b, g.submitted), g.firstEdges())
	return m.endReply(wire.AppendBool(b, created))
}

// An upload holds the parts of a graph until their seal.
type upload struct {
	key   uploadKey
	org   *org
	parts map[uint64]part
	size  int64 // of the parts
	due   time.Duration
}

// An uploadKey names the agent, so that no other can spoil its parts.
type uploadKey struct {
	graph, agent string
	sum          digest
	parts        uint64
}

type part struct {
	data []byte
	sum  digest
}

// put keeps a part, and charges for it.
func (u *upload) put(index uint64, data []byte) {
	u.org.remove(u.share())
	u.size += int64(len(data) - len(u.parts[index].data))
	u.parts[index] = part{data: data, sum: sha256.Sum256(data)}
	u.org.add(u.share())
}

func (u *upload) share() share {
	parts := int64(len(u.parts))
	if parts == 0 {
		return share{}
	}
	return share{used: graphCost + u.size + parts*entryCost, size: graphSize + int64(len(u.key.graph)+len(u.key.agent)) + u.size + parts*entrySize}
}

// uploads holds every upload, by key and in the order of expiry.
type uploads struct {
	byKey map[uploadKey]*list.Element
	order list.List
}

func (us *uploads) first() *upload {
	if e := us.order.Front(); e != nil {
		return e.Value.(*upload)
	}
	return nil
}

// find returns an empty upload, which is not yet held, if there is none.
func (us *uploads) find(key uploadKey, o *org) *upload {
	if e := us.byKey[key]; e != nil {
		return e.Value.(*upload)
	}
	return &upload{key: key, org: o, parts: map[uint64]part{}}
}

func (us *uploads) keep(u *upload, now time.Duration) {
	u.due = now + PartLifetime
	if e := us.byKey[u.key]; e != nil {
		us.order.MoveToBack(e)
	} else {
		us.byKey[u.key] = us.order.PushBack(u)
	}
}

func (us *uploads) drop(u *upload) {
	us.order.Remove(us.byKey[u.key])
	delete(us.byKey, u.key)
	u.org.remove(u.share())
}

// upload runs a stage or a seal. Both are no-ops once the graph has been sealed with their digest.
func (m *Machine) upload(call chain.Call, name string, q *request) ([]byte, *refusal) {
	if no := partsField.check(int64(q.parts)); no != nil {
		return nil, no
	}
	o := m.home(call.Agent.Org)
	g := o.graph(name)
	done := g != nil && g.sealed != nil && *g.sealed == q.sum
	u := m.uploads.find(uploadKey{graph: name, agent: call.Agent.Name, sum: q.sum, parts: q.parts}, o)
	switch {
	case q.kind == opSeal && done:
		if len(u.parts) > 0 { // another agent was first
			m.uploads.drop(u)
		}
		return m.submitted(g, false), nil
	case q.kind == opSeal:
		return m.seal(call, u)
	case done:
		return m.staged(name, 0), nil
	}
	if no := m.stage(call, u, q.number, q.body); no != nil {
		return nil, no
	}
	return m.staged(name, q.parts-uint64(len(u.parts))), nil
}

func (m *Machine) stage(call chain.Call, u *upload, index uint64, data []byte) *refusal {
	if index >= u.key.parts || len(data) == 0 {
		return &refusal{cause: malformed}
	}
	old := u.parts[index].data
	size, extra := u.size+int64(len(data)-len(old)), noteCost(data)-noteCost(old)
	if len(u.parts) == 0 {
		extra += graphCost
	}
	if no := cmp.Or(sizeField.check(size), u.org.afford(call, extra)); no != nil {
		return no
	}
	u.put(index, bytes.Clone(data))
	m.uploads.keep(u, m.now)
	return nil
}

// seal uses up a complete set of parts whatever its verdict, or a few bytes sent
// again and again would make every validator check a gigabyte each time.
func (m *Machine) seal(call chain.Call, u *upload) ([]byte, *refusal) {
	if missing := u.key.parts - uint64(len(u.parts)); missing > 0 {
		return nil, &refusal{cause: partsMissing, got: int64(missing), limit: int64(u.key.parts)}
	}
	m.uploads.drop(u)
	if digestOfParts(len(u.parts), func(i int) digest { return u.parts[uint64(i)].sum }) != u.key.sum {
		return nil, &refusal{cause: wrongDigest}
	}
	body := make([]byte, 0, u.size)
	for i := range u.key.parts {
		body = append(body, u.parts[i].data...)
	}
	result, no := m.submit(call, u.org.graph(u.key.graph), u.key.graph, body, true)
	if no == nil {
		u.org.graph(u.key.graph).sealed = new(u.key.sum)
	}
	return result, no
}

func (m *Machine) staged(name string, missing uint64) []byte {
	return m.endReply(wire.AppendUint(wire.AppendBytes(m.startReply(kindStaged), name), missing))
}
