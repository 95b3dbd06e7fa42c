package graph

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A run is the state of a task's latest attempt. Like a record it holds no pointer.
type run struct {
	token   uint64
	output  span // the result, or the reason for the latest failure
	holder  uint32
	timer   uint32
	attempt uint16
	expired bool // the latest attempt to end did so by losing its lease
}

const (
	firstBackoff = time.Second
	maxDoublings = 6
)

// backoff returns the wait after the given attempt was reported as failed.
func backoff(attempt uint16) time.Duration { return firstBackoff << min(attempt-1, maxDoublings) }

// report runs a complete, fail or renew.
func (m *Machine) report(agent *chain.Agent, g *graph, i uint32, q *request) *refusal {
	no := resultField.check(int64(len(q.payload)))
	if q.kind == opFail {
		no = reasonField.checkText(q.payload)
	}
	if no != nil {
		return no
	}
	status := g.tasks[i].status
	switch {
	case status == cancelled:
		return &refusal{cause: taskCancelled}
	case g.runs == nil || q.number == 0 || q.number != g.runs[i].token:
		return &refusal{cause: staleToken, got: int64(q.number)}
	case m.holders.list[g.runs[i].holder].key != string(agent.Key):
		return &refusal{cause: notHolder, got: int64(q.number)}
	}

	r := &g.runs[i]
	if status != running {
		// The attempt is over. Only the report that ended it may come again.
		if q.kind == opComplete && status == succeeded || q.kind == opFail && status != succeeded && !r.expired {
			return nil
		}
		return &refusal{cause: staleToken, got: int64(q.number)}
	}
	if q.kind == opRenew {
		m.move(g, i, running)
		return nil
	}
	r.output, r.expired = g.outputs.add(q.payload), false
	switch {
	case q.kind == opComplete:
		m.finish(g, i, succeeded)
	case q.permanent || g.lastAttempt(i):
		m.finish(g, i, failed)
	default:
		m.move(g, i, backingOff)
	}
	return nil
}

// expire ends an attempt whose lease has run out. The lease was wait enough, so no backoff follows.
func (m *Machine) expire(g *graph, i uint32) {
	g.runs[i].output, g.runs[i].expired = span{}, true
	if g.lastAttempt(i) {
		m.finish(g, i, failed)
	} else {
		m.move(g, i, ready)
	}
}

func (g *graph) lastAttempt(i uint32) bool { return g.runs[i].attempt >= g.policy(i).attempts }

// holders numbers the agents that have claimed, so that a run can name one without a pointer.
type holders struct {
	list  []holder
	index map[holder]uint32
}

type holder struct{ org, name, key string }

func (hs *holders) number(agent *chain.Agent) uint32 {
	if n, ok := hs.index[holder{agent.Org, agent.Name, string(agent.Key)}]; ok {
		return n
	}
	if hs.index == nil {
		hs.index = map[holder]uint32{}
	}
	h, n := holder{agent.Org, agent.Name, string(agent.Key)}, uint32(len(hs.list))
	hs.list, hs.index[h] = append(hs.list, h), n
	return n
}

// Fence ends the agent's leases.
func (m *Machine) Fence(org, name string) {
	for slot := range m.timers.slots {
		t := m.timers.slots[slot]
		if t.graph == nil || t.graph.tasks[t.task].status != running {
			continue
		}
		if h := m.holders.list[t.graph.runs[t.task].holder]; h.org == org && h.name == name {
			m.expire(t.graph, t.task)
		}
	}
}
