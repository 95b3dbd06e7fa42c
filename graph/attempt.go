package graph

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A run is the state of a task's latest attempt. Like a record it holds no pointer.
type run struct {
	token   uint64
	began   time.Duration
	result  span
	holder  uint32
	timer   uint32
	attempt uint16
	failure failure // of the latest attempt to end
	last    bool    // it began beyond the overdraft, where there is no room for the events of another
}

// A failure is how an attempt came to nothing.
type failure uint8

const (
	noFailure failure = iota
	reported
	leaseExpired
	timedOut
	holderFenced
)

// wait returns the backoff after the given attempt.
func (p *policy) wait(attempt uint16) time.Duration {
	const maxDoublings = 6
	return min(p.backoff<<min(attempt-1, maxDoublings), MaxWait)
}

// report runs a complete, spawn, fail, renew or checkpoint.
func (m *Machine) report(call chain.Call, g *graph, i uint32, q *request) *refusal {
	if no := q.checkPayload(); no != nil {
		return no
	}
	if no := m.checkToken(call.Agent, g, i, q.number); no != nil {
		return no
	}
	r := &g.runs[i]
	if status := g.tasks[i].status; status != running {
		// The attempt is over. Only the report that ended it may come again.
		if (q.kind == opComplete || q.kind == opSpawn) && status == succeeded || q.kind == opFail && r.failure == reported {
			return nil
		}
		return &refusal{cause: staleToken, got: int64(q.number)}
	}
	switch q.kind {
	case opRenew:
		m.move(g, i, running)
	case opCheckpoint:
		if no := g.org.afford(call, noteCost(q.payload)-noteCost(g.checkpoints[i])); no != nil {
			return no
		}
		g.note(&g.checkpoints, i, q.payload)
	case opFail:
		m.failAttempt(g, i, reported, g.org.affordableReason(call, q.payload), q.permanent)
	case opSpawn:
		return m.spawn(call, g, i, q)
	default:
		if no := g.org.affordResult(call, q.payload); no != nil {
			return no
		}
		g.keepResult(i, q.payload)
		m.finish(g, i, succeeded)
	}
	return nil
}

func (q *request) checkPayload() *refusal {
	switch q.kind {
	case opFail:
		return reasonField.checkText(q.payload)
	case opCheckpoint:
		return checkpointField.check(int64(len(q.payload)))
	}
	return resultField.check(int64(len(q.payload)))
}

// checkToken refuses all but the token of the task's latest attempt, from its holder.
func (m *Machine) checkToken(agent *chain.Agent, g *graph, i uint32, token uint64) *refusal {
	if g.tasks[i].status == cancelled {
		return &refusal{cause: taskCancelled}
	}
	if g.work == nil || token == 0 || token != g.runs[i].token {
		return &refusal{cause: staleToken, got: int64(token)}
	}
	switch h := &m.holders.list[g.runs[i].holder]; {
	case h.agentID != agentID{agent.Org, agent.Name}:
		return &refusal{cause: notHolder, got: int64(token)}
	case h.fenced:
		return &refusal{cause: staleToken, got: int64(token)}
	}
	return nil
}

func (g *graph) keepResult(i uint32, result []byte) {
	g.runs[i].result, g.runs[i].failure = g.results.add(result), noFailure
	g.account(int64(len(result)), len(result))
	g.note(&g.reasons, i, nil)
	g.note(&g.checkpoints, i, nil)
}

// failAttempt ends a running attempt. A lost holder is no fault of the task, so no backoff follows that.
func (m *Machine) failAttempt(g *graph, i uint32, how failure, reason []byte, permanent bool) {
	g.runs[i].failure = how
	g.note(&g.reasons, i, reason)
	switch {
	case permanent || g.runs[i].last || g.runs[i].attempt >= g.policy(i).attempts:
		m.finish(g, i, failed)
	case how == reported || how == timedOut:
		m.move(g, i, backingOff)
	default:
		m.move(g, i, ready)
	}
}

// fire acts on a task whose timer is due.
func (m *Machine) fire(g *graph, i uint32) {
	r, timeout := &g.runs[i], g.policy(i).timeout
	switch {
	case g.tasks[i].status != running:
		m.move(g, i, ready)
	case timeout > 0 && m.timers.slots[r.timer].due.at == r.began+timeout:
		m.failAttempt(g, i, timedOut, nil, false)
	default:
		m.failAttempt(g, i, leaseExpired, nil, false)
	}
}
