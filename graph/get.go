package graph

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// maxParentsSeen is how many of a task's parents a get looks at.
const maxParentsSeen = 256

// appendSummary writes what readSummary reads.
func (g *graph) appendSummary(b []byte, failed []uint32) []byte {
	b = append(g.mark(g.events.len()).appendTo(b), byte(g.state))
	b = wire.AppendInt(wire.AppendUint(b, g.revision), g.edgeCount)
	for _, n := range g.counts {
		b = wire.AppendUint(b, uint64(n))
	}
	b = wire.AppendInt(b, len(failed))
	for _, i := range failed {
		b = wire.AppendBytes(b, g.id(i))
	}
	return b
}

// taskInfo writes what readTaskInfo reads. It tells nothing of tasks that the agent may not read.
func (m *Machine) taskInfo(agent *chain.Agent, g *graph, i uint32) []byte {
	t, policy, route := &g.tasks[i], g.policy(i), g.route(i)
	var r run
	if g.work != nil {
		r = g.runs[i]
	}
	var holder string
	var token, remaining uint64
	if t.status == running || t.status == succeeded || t.status == failed {
		h := &m.holders.list[r.holder]
		if holder, token = h.name, r.token; h.org != g.org.name {
			holder = h.org + "/" + h.name
		}
	}
	if t.status == running || t.status == delayed || t.status == backingOff {
		remaining = uint64(m.timers.slots[r.timer].due.at - m.now)
	}
	var spawner []byte
	if by := g.spawner(i); by != 0 && g.showsTask(agent, by-1) {
		spawner = g.id(by - 1)
	}
	var spawned uint32
	if f := g.family(i); f != nil && g.showsAll(agent) {
		spawned = f.end - f.first
	}
	output := g.reason(i)
	if t.status == succeeded {
		output = g.result(i)
	}

	b := wire.AppendBytes(wire.AppendBytes([]byte{kindTaskInfo}, g.name), g.id(i))
	b = appendStrings(wire.AppendBytes(append(b, byte(t.status)), route.queue), route.needs)
	b = wire.AppendUint(append(b, byte(policy.when)), uint64(route.priority))
	b = wire.AppendUint(wire.AppendBytes(b, spawner), uint64(spawned))
	b = wire.AppendInt(wire.AppendInt(b, int(r.attempt)), int(policy.attempts))
	b = wire.AppendUint(wire.AppendUint(wire.AppendBytes(b, holder), token), remaining)
	b = wire.AppendBytes(append(b, byte(r.failure)), output)
	b = wire.AppendBool(b, t.status == ready && len(g.laneOf(i).places) == 0)

	listed := g.obstacles(agent, i)
	total := len(listed)
	if t.status == blocked && g.showsAll(agent) {
		total = int(t.ahead)
	}
	b = wire.AppendInt(wire.AppendInt(b, total), len(listed))
	for _, parent := range listed {
		b = wire.AppendBool(wire.AppendBytes(b, g.id(parent)), g.tasks[parent].status == succeeded)
	}
	return b
}

// obstacles lists a few of the parents that a blocked task waits for, or the one that had a task skipped.
func (g *graph) obstacles(agent *chain.Agent, i uint32) (listed []uint32) {
	t := &g.tasks[i]
	if t.status == skipped && g.showsTask(agent, t.ahead) {
		return []uint32{t.ahead}
	}
	if t.status != blocked {
		return nil
	}
	parents := g.parents(i)
	for k := t.next; k < min(parents.len(), t.next+maxParentsSeen) && len(listed) < maxListed; k++ {
		if parent := parents.at(k); g.outcomeFor(i, parent) == blocked && g.showsTask(agent, parent) {
			listed = append(listed, parent)
		}
	}
	return listed
}
