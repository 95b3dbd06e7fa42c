package graph

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// An image is a graph as a snapshot will hold it. What can change is encoded, and
// the rest is shared with the graph, which only ever appends to it.
type image struct {
	plan   plan // of whose records only the fields that never change may be read
	name   string
	serial uint64
	events eventLog

	state                []byte // the head, then the tasks so far
	taken                uint32 // how many those are
	lanes                []byte
	results              [][]byte
	reasons, checkpoints []taskNote
}

type taskNote struct {
	task uint32
	text []byte
}

// A task's first byte holds its status, and above that its run's failure and whether that is its last.
const (
	failureShift = 4
	lastShift    = 7
)

func newImage(g *graph) *image {
	im := &image{plan: g.plan, name: g.name, serial: g.serial, events: g.events}
	if g.growth != nil {
		im.plan.settings, im.plan.growth = g.fork(), new(*g.growth)
		im.plan.growth.tasks = slices.Clone(g.growth.tasks) // whose last chunk grows
	}
	if g.work != nil && len(g.results) > 0 {
		im.results = make([][]byte, 0, g.counts[succeeded])
	}
	// Room for the usual run and timer, so that a large graph's state is not moved as it grows.
	const head, perTask, perRun = 64, 3, 12
	begun := g.counts[running] + g.counts[backingOff] + g.counts[succeeded] + g.counts[failed]
	timed := g.counts[running] + g.counts[backingOff] + g.counts[delayed]
	b := make([]byte, 0, head+perTask*len(g.tasks)+int(perRun*begun+timerSize*timed))
	b = appendUints(b, g.revision, g.rerunFrom, uint64(g.endedAt), uint64(g.share.used), uint64(g.share.size))
	b = wire.AppendBool(wire.AppendBool(wire.AppendBool(b, g.cancelled), g.work != nil), g.sealed != nil)
	if g.sealed != nil {
		b = append(b, g.sealed[:]...)
	}
	b = wire.AppendInt(b, len(g.failures()))
	for _, i := range g.failures() {
		b = wire.AppendUint(b, uint64(i))
	}
	im.state = b
	for _, l := range g.lanes {
		if l != nil && l.size > 0 {
			im.lanes = appendUints(im.lanes, l.turn, uint64(l.first))
		}
	}
	return im
}

// extend takes up to so many more tasks, and reports whether it has them all.
func (im *image) extend(g *graph, tasks int, ts *timers, now time.Duration) bool {
	for end := uint32(min(len(g.tasks), int(im.taken)+tasks)); im.taken < end; im.taken++ {
		i := im.taken
		im.state = g.appendState(im.state, i, ts, now)
		if result := g.result(i); len(result) > 0 {
			im.results = append(im.results, result)
		}
		if text := g.reason(i); text != nil {
			im.reasons = append(im.reasons, taskNote{i, text})
		}
		if text := g.checkpoint(i); text != nil {
			im.checkpoints = append(im.checkpoints, taskNote{i, text})
		}
	}
	return int(im.taken) == len(g.tasks)
}

// appendState writes what [restorer.task] reads. It leaves out the fields that mean nothing in the task's status.
func (g *graph) appendState(b []byte, i uint32, ts *timers, now time.Duration) []byte {
	t, r := &g.tasks[i], &run{}
	if g.work != nil {
		r = &g.runs[i]
	}
	first := byte(t.status) | byte(r.failure)<<failureShift
	if t.status == running && r.last {
		first |= 1 << lastShift
	}
	if b = append(b, first); g.work != nil {
		b = wire.AppendUint(b, uint64(r.attempt))
	}
	if r.attempt > 0 {
		b = wire.AppendUint(wire.AppendUint(b, r.token), uint64(r.holder))
	}
	switch t.status {
	case ready:
		var step uint32 // to the next in its lane
		if g.laneOf(i).last != i {
			step = t.next - i
		}
		b = wire.AppendUint(b, uint64(step))
	case skipped:
		b = wire.AppendUint(b, uint64(t.ahead))
	case succeeded:
		b = wire.AppendUint(b, uint64(r.result.size))
	case running:
		b = wire.AppendUint(b, uint64(now-r.began))
		fallthrough
	case delayed, backingOff:
		timer := &ts.slots[r.timer]
		b = appendUints(b, uint64(timer.list.length), uint64(timer.due.at-now), timer.due.start)
	}
	return b
}

// write lays out what [restorer.graph] reads:
//
//	name, serial, the body as submitted, and what was added since
//	the head, and each task's state
//	the turn and first task of each lane that is not empty, then a zero
//	the results, end to end; the reasons; the checkpoints; the events
func (im *image) write(out *output) {
	out.b = wire.AppendUint(wire.AppendBytes(out.b, im.name), im.serial)
	out.bytes(im.plan.body)
	im.plan.writeGrowth(out)
	out.raw(im.state)
	out.raw(im.lanes)
	out.uints(0)
	for _, result := range im.results {
		out.raw(result)
	}
	for _, notes := range [...][]taskNote{im.reasons, im.checkpoints} {
		out.uints(uint64(len(notes)))
		for _, n := range notes {
			out.uints(uint64(n.task))
			out.bytes(n.text)
		}
	}
	out.uints(uint64(im.events.len()))
	for k := range im.events.len() {
		e := im.events.at(k)
		out.uints(uint64(e.task+1), uint64(e.attempt)*uint64(len(states))+uint64(e.status)) // the graph's own become zero
	}
}

func (p *plan) writeGrowth(out *output) {
	out.uints(uint64(len(p.tasks) - p.submitted))
	if len(p.tasks) == p.submitted {
		return
	}
	out.uints(uint64(p.growth.size))
	out.bytes(p.appendTables(nil, p.growth.firstRoutes, p.growth.firstPolicies))
	for i := uint32(p.submitted); i < uint32(len(p.tasks)); i++ {
		t, input, parents := &p.tasks[i], p.input(i), p.parents(i)
		out.uints(uint64(t.policy), uint64(p.spawner(i)), uint64(t.idLen), uint64(len(input)))
		out.raw(p.id(i))
		out.raw(input)
		out.uints(uint64(parents.len()))
		out.raw(parents)
	}
}
