package graph

import (
	"bytes"
	"container/heap"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

const (
	// A claim is shared out in up to this many turns. A large one thus takes a run
	// of tasks from each graph, which lie together in memory.
	turnsPerClaim = 16
	// claimsHeader is the kind and the number of claims.
	claimsHeader = 3
	// maxKeptBuffer bounds what one large claim leaves allocated.
	maxKeptBuffer = 4 << 20
)

func (m *Machine) claim(call chain.Call, q *request) ([]byte, *refusal) {
	if no := claimField.check(int64(q.number)); no != nil {
		return nil, no
	}
	m.sources = m.sources[:0]
	no := m.eachSource(call.Agent, q, func(s source) bool {
		m.sources = append(m.sources, s)
		return true
	})
	if no != nil {
		return nil, no
	}
	defer clear(m.sources) // or they would keep deleted graphs in memory
	heap.Init(&m.sources)

	limit, taken, holder := int(q.number), 0, uint32(0)
	perTurn := (limit + turnsPerClaim - 1) / turnsPerClaim
	m.claims = append(m.claims[:0], kindClaims, 0, 0)
	b := m.claims
	for taken < limit && len(m.sources) > 0 {
		l := m.sources[0].next()
		g, before := l.graph, taken
		m.preserve(g)
		for end := min(limit, taken+perTurn); taken < end && l.size > 0; taken++ {
			longer := g.appendClaim(b, l.first, m.token+1)
			if len(longer) > call.Room {
				if taken == 0 {
					return nil, (&refusal{cause: noRoom, got: int64(len(longer))}).in(g.name).at(g.id(l.first))
				}
				limit = taken
				break
			}
			if taken == 0 {
				holder = m.holders.number(call.Agent)
			}
			b = longer
			m.begin(g, l.first, holder, g.org.overdrawn(call, 0))
		}
		if l.size > 0 && taken > before {
			l.leaveLines()
			m.joinLines(l)
		}
		if m.sources[0].next() == nil {
			heap.Pop(&m.sources)
		} else {
			heap.Fix(&m.sources, 0)
		}
	}
	binary.BigEndian.PutUint16(b[1:claimsHeader], uint16(taken))
	if cap(b) > maxKeptBuffer {
		return b, nil
	}
	m.claims = b
	return bytes.Clone(b), nil
}

// appendClaim describes the task's next attempt, without beginning it.
func (g *graph) appendClaim(b []byte, i uint32, token uint64) []byte {
	b = wire.AppendBytes(wire.AppendBytes(b, g.name), g.id(i))
	b = wire.AppendInt(wire.AppendUint(b, token), int(g.attempt(i))+1)
	policy := g.policy(i)
	b = wire.AppendUint(wire.AppendUint(b, uint64(policy.lease)), uint64(policy.timeout))
	return wire.AppendBytes(wire.AppendBytes(b, g.input(i)), g.checkpoint(i))
}

func (m *Machine) begin(g *graph, i, holder uint32, last bool) {
	m.token++
	r := g.run(i)
	m.holders.replace(&r.holder, holder)
	r.token, r.began, r.last = m.token, m.now, last
	r.attempt++
	m.move(g, i, running)
}

func (m *Machine) claimable(agent *chain.Agent, q *request) ([]byte, *refusal) {
	found := false
	no := m.eachSource(agent, q, func(source) bool {
		found = true
		return false
	})
	return wire.AppendBool(append(make([]byte, 0, 2), kindClaimable), found), no
}

// eachSource visits, until told to stop, the sources that have a task for the agent and pass the filter.
func (m *Machine) eachSource(agent *chain.Agent, q *request, visit func(source) bool) *refusal {
	owner, queue, no := splitName(q.name, queueField)
	if no != nil {
		return no
	}
	if len(q.graph) == 0 {
		if o := m.orgOf(agent, owner); o != nil {
			o.eachClass(agent, queue, visit)
		}
		return nil
	}
	g, name, no := m.lookUp(agent, q.graph)
	if no != nil {
		return no
	}
	if owner != nil && !strings.HasPrefix(name, string(owner)+"/") {
		return &refusal{cause: twoOwners, graph: name, names: []string{string(q.name)}}
	}
	if g == nil {
		return nil // a worker may start before its graph is submitted
	}
	admits := func(p place) bool {
		return p.class.key.claimant == agent.Org && p.class.key.queue == string(queue) && hasAll(agent.Capabilities, p.class.needs)
	}
	for _, l := range g.lanes {
		if l != nil && l.size > 0 && slices.ContainsFunc(l.places, admits) && !visit(source{lane: l}) {
			break
		}
	}
	return nil
}

func (o *org) eachClass(agent *chain.Agent, queue []byte, visit func(source) bool) {
	capabilities := agent.Capabilities
	for i := -1; i < len(capabilities); i++ {
		need := "" // the shelf of the class that needs nothing
		if i >= 0 {
			need = capabilities[i]
		}
		s := o.shelves[queueKey{agent.Org, string(queue), need}]
		if s == nil || i >= 0 && (need == "" || slices.Contains(capabilities[:i], need)) {
			continue
		}
		for _, c := range s.active {
			if hasAll(capabilities, c.needs) && !visit(source{class: c}) {
				return
			}
		}
	}
}

// A source is where a claim takes tasks from: a whole class, or one lane. No two
// sources of a claim share a lane.
type source struct {
	class *class
	lane  *lane
}

// next returns the lane whose turn it is, or nil if the source has run dry.
func (s source) next() *lane {
	switch {
	case s.class != nil && s.class.first != nil:
		return s.class.first.lane
	case s.lane != nil && s.lane.size > 0:
		return s.lane
	}
	return nil
}

// sources implements [heap.Interface], with the highest priority first, and among equals the earliest turn.
type sources []source

func (h *sources) Len() int      { return len(*h) }
func (h *sources) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *sources) Push(x any)    { *h = append(*h, x.(source)) }

func (h *sources) Less(i, j int) bool {
	a, b := (*h)[i].next(), (*h)[j].next()
	return a.priority > b.priority || a.priority == b.priority && a.turn < b.turn
}

// Pop returns nothing, because boxing the source would allocate.
func (h *sources) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
