package graph

import "github.com/hotgraph/hotgraph/internal/wire"

// summary writes what readSummary reads.
func (g *graph) summary() []byte {
	b := append(wire.AppendBytes([]byte{kindSummary}, g.name), byte(g.status()))
	b = wire.AppendInt(b, len(g.edges))
	for _, n := range g.counts {
		b = wire.AppendUint(b, uint64(n))
	}
	return g.appendIDs(b, g.failed)
}

// taskInfo writes what readTaskInfo reads.
func (m *Machine) taskInfo(g *graph, i uint32) []byte {
	status, policy := g.tasks[i].status, g.policy(i)
	route := &g.routes[policy.route]
	var r run
	if g.runs != nil {
		r = g.runs[i]
	}
	var holder string
	var token, remaining uint64
	if status == running || status == succeeded || status == failed {
		holder, token = m.holders.list[r.holder].name, r.token
	}
	if status == running || status == backingOff {
		remaining = uint64(m.timers.slots[r.timer].due.at - m.now)
	}

	b := wire.AppendBytes(wire.AppendBytes([]byte{kindTaskInfo}, g.name), g.id(i))
	b = appendStrings(wire.AppendBytes(append(b, byte(status)), route.queue), route.needs)
	b = wire.AppendInt(wire.AppendInt(append(b, byte(policy.when)), int(r.attempt)), int(policy.attempts))
	b = wire.AppendUint(wire.AppendUint(wire.AppendBytes(b, holder), token), remaining)
	b = wire.AppendBytes(wire.AppendBool(b, r.expired), g.outputs.get(r.output))
	total, listed := g.obstacles(i)
	return g.appendIDs(wire.AppendInt(b, total), listed)
}

// obstacles counts, and lists the first few of, the parents that a blocked task
// waits for, or that ended without success before a skipped one.
func (g *graph) obstacles(i uint32) (total int, listed []uint32) {
	own := g.tasks[i].status
	if own != blocked && own != skipped {
		return 0, nil
	}
	for parent := range g.parents(i) {
		s := g.tasks[parent].status
		if own == blocked && s.done() || own == skipped && (!s.done() || s == succeeded) {
			continue
		}
		if total++; total <= maxListed {
			listed = append(listed, parent)
		} else if own == blocked {
			return int(g.tasks[i].waiting), listed
		}
	}
	return total, listed
}

func (g *graph) appendIDs(b []byte, tasks []uint32) []byte {
	b = wire.AppendInt(b, len(tasks))
	for _, i := range tasks {
		b = wire.AppendBytes(b, g.id(i))
	}
	return b
}
