package graph

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// holders numbers the agents that some run names, so that a run needs no pointer.
// There are never more of them than tasks, however many agents come and go.
type holders struct {
	list  []holder // entry 0 stands for none
	free  []uint32
	index map[agentID]uint32 // of those that are not fenced
}

type agentID struct{ org, name string }

type holder struct {
	agentID
	runs   uint32 // that name it
	leases uint32 // the first of its running tasks' timers
	fenced bool
}

// number returns the agent's entry, which a run must then name.
func (hs *holders) number(agent *chain.Agent) uint32 {
	id := agentID{agent.Org, agent.Name}
	n, ok := hs.index[id]
	if ok {
		return n
	}
	if last := len(hs.free) - 1; last >= 0 {
		n, hs.free = hs.free[last], hs.free[:last]
	} else {
		n, hs.list = uint32(len(hs.list)), append(hs.list, holder{})
	}
	hs.list[n], hs.index[id] = holder{agentID: id}, n
	return n
}

// replace makes a run name another holder, or none, and forgets one that no run names any more.
func (hs *holders) replace(named *uint32, n uint32) {
	old := *named
	if *named = n; n != 0 {
		hs.list[n].runs++
	}
	if old == 0 {
		return
	}
	h := &hs.list[old]
	if h.runs--; h.runs > 0 {
		return
	}
	if !h.fenced {
		delete(hs.index, h.agentID)
	}
	*h, hs.free = holder{}, append(hs.free, old)
}

// grantLease starts the timer of a running task, which never outlasts the attempt's timeout.
func (m *Machine) grantLease(g *graph, i uint32) {
	r, policy := &g.runs[i], g.policy(i)
	length := policy.lease
	if policy.timeout > 0 {
		length = min(length, r.began+policy.timeout-m.now)
	}
	r.timer = m.timers.start(m.now, length, g, i)
	m.holdLease(r)
}

// holdLease counts a run's timer among its holder's.
func (m *Machine) holdLease(r *run) {
	h := &m.holders.list[r.holder]
	if h.leases != 0 {
		m.timers.slots[r.timer].nextHeld, m.timers.slots[h.leases].prevHeld = h.leases, r.timer
	}
	h.leases = r.timer
}

func (m *Machine) dropLease(r *run) {
	slots := m.timers.slots
	prev, next := slots[r.timer].prevHeld, slots[r.timer].nextHeld
	if prev == 0 {
		m.holders.list[r.holder].leases = next
	} else {
		slots[prev].nextHeld = next
	}
	if next != 0 {
		slots[next].prevHeld = prev
	}
	m.timers.stop(r.timer)
}

// Fence ends the agent's leases in the order of their claims, as if they had
// expired, and voids all its tokens. It may claim again afterwards.
func (m *Machine) Fence(org, name string) {
	m.writing.Lock()
	defer m.writing.Unlock()
	n, ok := m.holders.index[agentID{org, name}]
	if !ok {
		return
	}
	delete(m.holders.index, agentID{org, name})
	m.holders.list[n].fenced = true
	var held []timer
	for slot := m.holders.list[n].leases; slot != 0; slot = m.timers.slots[slot].nextHeld {
		held = append(held, m.timers.slots[slot])
	}
	slices.SortFunc(held, func(a, b timer) int { return cmp.Compare(a.graph.runs[a.task].token, b.graph.runs[b.task].token) })
	for _, t := range held {
		m.preserve(t.graph)
		m.failAttempt(t.graph, t.task, holderFenced, nil, false)
	}
}
