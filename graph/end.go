package graph

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// Retention deletes graphs of so many tasks in a block, and the graph that passes that
// number. A graph counts as graphEffort more for each organisation that may list it.
const (
	expiryEffort = 1 << 19
	graphEffort  = 32
)

// verdict returns the state that a graph's tasks give it.
func (g *graph) verdict() status {
	switch {
	case g.counts[blocked]+g.counts[delayed]+g.counts[backingOff]+g.counts[ready]+g.counts[running] > 0:
		return running
	case g.counts[failed] > 0 && !g.cancelled:
		return failed
	case g.counts[cancelled] > 0:
		return cancelled
	}
	return succeeded
}

// conclude ends a running graph whose tasks have all ended.
func (m *Machine) conclude(g *graph) {
	if state := g.verdict(); state.done() {
		m.enter(g, state)
		g.closeLanes()
	}
}

// enter alone changes the state of a graph that has started.
func (m *Machine) enter(g *graph, state status) {
	m.unlist(g)
	if g.state, g.endedAt = state, 0; state.done() {
		g.endedAt = m.time
	}
	m.list(g)
	g.record(event{task: wholeGraph, status: state})
}

// cancelGraph gives no task an outcome, since none is left to see one.
func (m *Machine) cancelGraph(g *graph) {
	if g.state.done() {
		return
	}
	g.cancelled = true
	for i := range g.tasks {
		if !g.tasks[i].status.done() {
			m.move(g, uint32(i), cancelled)
		}
	}
	m.conclude(g)
}

// expire deletes the graphs that ended at least retention ago, oldest first, as far as a block's effort goes.
func (m *Machine) expire(retention time.Duration) {
	for effort := 0; retention > 0 && effort < expiryEffort && len(m.ends) > 0; {
		g := m.ends[0]
		if time.Duration(m.time-g.endedAt) < retention {
			return
		}
		effort += len(g.tasks) + graphEffort*(1+len(g.workers)+len(g.readers))
		m.delete(g)
	}
}

// deleteNow runs a delete. The graph may be nil.
func (m *Machine) deleteNow(g *graph, name string) ([]byte, *refusal) {
	if g != nil {
		if !g.state.done() {
			return nil, &refusal{cause: stillRunning}
		}
		m.delete(g)
	}
	return m.endReply(wire.AppendBool(wire.AppendBytes(m.startReply(kindDeletion), name), g != nil)), nil
}

// delete forgets a graph that has ended, and so has no timers or lanes.
func (m *Machine) delete(g *graph) {
	m.preserve(g)
	if g.work != nil {
		for i := range g.runs {
			m.holders.replace(&g.runs[i].holder, 0)
		}
	}
	m.unfile(g)
	g.org.remove(g.share)
	m.forgetIfEmpty(g.org.name)
	if m.recent == g {
		m.recent = nil
	}
}

// ends implements [container/heap.Interface] for the graphs that have ended, the earliest first.
type ends []*graph

func (h *ends) Len() int { return len(*h) }

func (h *ends) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.endedAt < b.endedAt || a.endedAt == b.endedAt && a.serial < b.serial
}

func (h *ends) Swap(i, j int) {
	(*h)[i], (*h)[j] = (*h)[j], (*h)[i]
	(*h)[i].position, (*h)[j].position = i, j
}

func (h *ends) Push(x any) {
	g := x.(*graph)
	g.position, *h = len(*h), append(*h, g)
}

func (h *ends) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = nil, (*h)[:last]
	return nil
}
