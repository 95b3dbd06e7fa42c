package graph

// A graph is a plan under way.
type graph struct {
	plan
	org   *org
	name  string // "ORG/NAME"
	lanes []lane // one for each route; nil once the graph has ended
	runs  []run  // one for each task; nil until the first claim

	counts    [len(states)]uint32
	failed    []uint32 // the first maxListed
	cancelled bool     // as a whole
	outputs   arena
}

func (m *Machine) start(o *org, name string, p *plan) *graph {
	g := &graph{plan: *p, org: o, name: name, lanes: make([]lane, len(p.routes))}
	g.counts[blocked] = uint32(len(g.tasks))
	for i := range g.tasks {
		if g.tasks[i].waiting == 0 {
			m.move(g, uint32(i), ready)
		}
	}
	return g
}

func (g *graph) status() status {
	switch {
	case g.counts[blocked]+g.counts[backingOff]+g.counts[ready]+g.counts[running] > 0:
		return running
	case g.cancelled:
		return cancelled
	case g.counts[failed] > 0:
		return failed
	case g.counts[cancelled] > 0:
		return cancelled
	}
	return succeeded
}

// move alone changes a task's status. It keeps a task in its lane exactly while
// it is ready, and gives it a timer exactly while it runs or backs off.
func (m *Machine) move(g *graph, i uint32, to status) {
	t := &g.tasks[i]
	switch t.status {
	case ready:
		g.dequeue(i)
	case running, backingOff:
		m.timers.stop(g.runs[i].timer)
	}
	g.counts[t.status]--
	g.counts[to]++
	t.status = to
	switch to {
	case ready:
		m.enqueue(g, i)
	case running:
		g.runs[i].timer = m.timers.start(m.now, g.policy(i).lease, g, i)
	case backingOff:
		g.runs[i].timer = m.timers.start(m.now, backoff(g.runs[i].attempt), g, i)
	}
}

// finish ends a task, and readies or skips the descendants that this decides.
func (m *Machine) finish(g *graph, i uint32, outcome status) {
	m.move(g, i, outcome)
	if outcome == failed && len(g.failed) < maxListed {
		g.failed = append(g.failed, i)
	}
	m.ended = append(m.ended[:0], i)
	for next := 0; next < len(m.ended); next++ {
		success := g.tasks[m.ended[next]].status == succeeded
		for _, child := range g.children(m.ended[next]) {
			t := &g.tasks[child]
			if t.waiting--; t.status != blocked {
				continue
			}
			to := g.policy(child).when.decide(success, t.waiting == 0)
			if to != blocked {
				m.move(g, child, to)
			}
			if to == skipped {
				m.ended = append(m.ended, child)
			}
		}
	}
	if g.status().done() {
		g.closeLanes()
	}
}

// decide returns what becomes of a blocked task when one of its parents ends.
func (t trigger) decide(success, lastParent bool) status {
	switch {
	case t == allSuccess && !success:
		return skipped
	case t == anySuccess && success:
		return ready
	case !lastParent:
		return blocked
	case t == anySuccess:
		return skipped
	}
	return ready
}

func (m *Machine) cancelGraph(g *graph) {
	if g.status().done() {
		return
	}
	g.cancelled = true
	for i := range g.tasks {
		if !g.tasks[i].status.done() {
			m.move(g, uint32(i), cancelled)
		}
	}
	g.closeLanes()
}
