package graph

import (
	"cmp"

	"github.com/hotgraph/hotgraph/chain"
)

// rerun resets every task that has not succeeded: each that was skipped owes that
// to one that failed or was cancelled. Checkpoints stay.
func (m *Machine) rerun(call chain.Call, g *graph, ifRevision uint64) ([]byte, *refusal) {
	before, reset := g.events.len(), len(g.tasks)-int(g.counts[succeeded])
	if ifRevision != 0 && ifRevision == g.rerunFrom {
		return m.revised(g, before, 0), nil
	}
	if no := g.checkRevision(ifRevision); no != nil {
		return nil, no
	}
	if g.state == running || g.state == succeeded {
		return nil, &refusal{cause: nothingToRerun, names: []string{string(states[g.state])}}
	}
	if no := cmp.Or(g.org.afford(call, int64(2*reset+1)*eventCost), m.efforts.check(g.org.name)); no != nil {
		return nil, no
	}
	m.efforts[g.org.name] += len(g.tasks) + g.edgeCount
	g.rerunFrom, g.cancelled = g.revision, false
	if g.work != nil {
		g.failed = nil
	}
	g.makeLanes()
	g.revision++
	m.enter(g, running)
	for i := range uint32(len(g.tasks)) {
		if g.tasks[i].outcome != succeeded {
			m.reset(g, i)
		}
	}
	for i := range uint32(len(g.tasks)) {
		if g.tasks[i].status == blocked {
			m.admit(g, i)
		}
	}
	return m.revised(g, before, reset), nil
}

// reset takes away a task's outcome. A task comes after its spawner, so it can count itself into the family.
func (m *Machine) reset(g *graph, i uint32) {
	t := &g.tasks[i]
	t.outcome = blocked
	if spawner := g.spawner(i); spawner != 0 {
		g.families[spawner-1].open++
	}
	if t.status == succeeded {
		g.families[i].open, g.families[i].spoilt = 0, false
		return
	}
	if g.work != nil {
		m.holders.replace(&g.runs[i].holder, 0)
		g.runs[i] = run{}
		g.note(&g.reasons, i, nil)
	}
	m.move(g, i, blocked)
}
