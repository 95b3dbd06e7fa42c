package graph

import (
	"math"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// graph reads what [image.write] wrote.
func (r *restorer) graph() {
	o, name := r.graphName()
	serial := r.uint(r.m.serial)
	var p draft
	no := r.m.planner.read(&p, r.bytes(MaxGraph))
	if !r.require(no == nil && len(p.outside) == 0, "a graph's plan is invalid") ||
		!r.require(serial > r.serial && o.graph(name) == nil, "a graph is out of order, or listed twice") {
		return
	}
	r.serial = serial
	g := r.m.newGraph(o, name, serial, &p.plan)
	if r.growth(g); r.err != nil {
		return
	}
	r.head(g)
	r.families(g)
	g.enrol(0)
	for i := uint32(0); int(i) < len(g.tasks) && r.err == nil; i++ {
		r.task(g, i)
	}
	if r.err != nil {
		return
	}
	g.state = g.verdict()
	r.outcomes(g)
	r.readyTasks(g)
	r.outputs(g)
	r.events(g)
	r.m.file(g)
}

// growth reads the tasks that were added.
func (r *restorer) growth(g *graph) {
	total := g.submitted + r.int(MaxTasks-g.submitted)
	if total == g.submitted {
		return
	}
	g.prepareGrowth()
	g.growth.size = r.int(MaxGraph)
	r.tables(&g.plan)
	for i := uint32(g.submitted); int(i) < total; i++ {
		policy, spawner, idLen, inputLen := r.index(len(g.policies)), uint32(r.uint(uint64(i))), r.int(MaxName), r.int(MaxInput)
		b := appendUints(r.append(r.scratch[:0], idLen), uint64(policy), uint64(inputLen))
		b = r.append(b, inputLen)
		count := r.int(total)
		b = wire.AppendInt(b, count)
		r.scratch = r.append(b, count*parentSize)
		if !r.require(idLen > 0, "a task has no id") {
			return
		}
		last := -1
		for parent := range parentList(r.scratch[len(b):]).all {
			r.require(int(parent) > last && int(parent) < total, "a task's parents are invalid")
			last = int(parent)
		}
		g.reserveIDs(int(i) + 1)
		g.tasks, g.growth.origins = roomForMore(g.tasks, total), roomForMore(g.growth.origins, total-g.submitted)
		if !r.require(g.appendTask(r.scratch, record{policy: policy, idLen: uint8(idLen)}, spawner), "a task is listed twice") {
			return
		}
	}
}

// families works out which tasks each one spawned.
func (r *restorer) families(g *graph) {
	for i := uint32(g.submitted); int(i) < len(g.tasks); i++ {
		if spawner := g.spawner(i); spawner != 0 && r.require(g.work != nil, "a task has spawned without a run") {
			f := g.families[spawner-1]
			if f == nil {
				f = g.foundFamily(spawner-1, i, 0)
			}
			r.require(f.end == i, "a family is split")
			f.end++
			f.open++
		}
	}
}

// tables reads what [plan.appendTables] wrote.
func (r *restorer) tables(p *plan) {
	b := r.bytes(MaxGraph)
	if len(b) == 0 {
		return
	}
	tables := wire.NewReader(b)
	for n := tables.Count(MaxRoutes-len(p.routes), minRouteSize); n > 0 && r.err == nil; n-- {
		rt, no := readRoute(tables)
		r.require(no == nil, "a route is invalid")
		position(p.growth.routes, string(rt.encode()), &p.routes, rt)
	}
	for n := tables.Count(math.MaxInt32, minPolicySize); n > 0 && r.err == nil; n-- {
		policy, no := readPolicy(tables, len(p.routes))
		r.require(no == nil, "a policy is invalid")
		position(p.growth.policies, policy, &p.policies, policy)
	}
	r.require(tables.Done() == nil, "a graph's tables are invalid")
}

func (r *restorer) head(g *graph) {
	g.revision, g.rerunFrom, g.endedAt = r.uint(maxCounter), r.uint(maxCounter), int64(r.uint(uint64(r.m.time)))
	g.account(int64(r.uint(uint64(maxCounter-g.org.used))), int(r.uint(uint64(maxCounter-g.org.size))))
	g.cancelled = r.bool()
	if r.bool() {
		g.work = &work{runs: make([]run, len(g.tasks))}
	}
	if r.bool() {
		g.sealed = new(r.digest())
	}
	for n := r.int(maxListed); n > 0 && r.require(g.work != nil, "a task has failed without a run"); n-- {
		g.failed = append(g.failed, r.index(len(g.tasks)))
	}
}

// task reads what [graph.appendState] wrote.
func (r *restorer) task(g *graph, i uint32) {
	first := r.byte()
	to := status(first & (1<<failureShift - 1))
	latest := run{failure: failure(first &^ (1 << lastShift) >> failureShift), last: first>>lastShift == 1}
	if g.work != nil {
		latest.attempt = uint16(r.int(int(g.policy(i).attempts)))
	}
	if latest.attempt > 0 {
		latest.token = r.uint(r.m.token)
		r.m.holders.replace(&latest.holder, r.index(len(r.m.holders.list)))
	}
	ran := to == backingOff || to == running || to == succeeded || to == failed
	if !r.require(to <= skipped && latest.failure <= holderFenced && (latest.holder != 0 || !ran) && (g.work != nil || to != delayed) &&
		(to >= running || latest.attempt < g.policy(i).attempts), "a task's state is invalid") {
		return
	}
	g.setStatus(i, to)
	switch t := &g.tasks[i]; to {
	case ready:
		t.next = i + uint32(r.uint(math.MaxUint32))
	case skipped:
		t.ahead = r.index(len(g.tasks))
	case succeeded:
		latest.result.size = uint32(r.int(MaxResult))
	case running:
		latest.began = r.m.now - r.duration(r.m.now)
		fallthrough
	case delayed, backingOff:
		length := r.duration(MaxWait)
		due := dueTime{at: r.m.now + r.duration(length), start: r.uint(r.m.timers.started)}
		r.timers = append(r.timers, savedTimer{due: due, length: length, graph: g, task: i})
	}
	if g.work != nil {
		g.runs[i] = latest
	}
}

// outcomes works out what propagate has left behind. Those that a task spawned come after it.
func (r *restorer) outcomes(g *graph) {
	for i := uint32(len(g.tasks)); i > 0; {
		i--
		t, f := &g.tasks[i], g.family(i)
		r.require(f == nil || t.status == succeeded, "a task has spawned without success")
		if !t.status.done() || f != nil && f.open > 0 {
			continue
		}
		if success, spawner := g.giveOutcome(i), g.spawner(i); spawner != 0 {
			g.families[spawner-1].count(success)
		}
	}
	for i := range uint32(len(g.tasks)) {
		t := &g.tasks[i]
		if t.status != blocked {
			continue
		}
		t.ahead = 0
		for parent := range g.parents(i).all {
			if g.outcomeFor(i, parent) == blocked {
				t.ahead++
			} else if t.wide && t.ahead == 0 {
				t.next++
			}
		}
		r.require(t.ahead > 0, "a blocked task waits for nothing")
	}
}

// readyTasks follows each lane from its first task to the one that is its own next.
func (r *restorer) readyTasks(g *graph) {
	if g.state == running {
		g.makeLanes()
	}
	left := g.counts[ready]
	for turn := r.uint(r.m.turn); turn != 0; turn = r.uint(r.m.turn) {
		first := r.index(len(g.tasks))
		if !r.require(left > 0 && g.laneOf(first) == nil, "a lane is listed twice") {
			return
		}
		l, route := g.openLane(g.route(first)), g.policy(first).route
		l.turn, l.first, l.last, g.lanes[route], r.lanes = turn, first, first, l, append(r.lanes, l)
		for i := first; l.size == 0 || i != l.last; i = g.tasks[i].next {
			if !r.require(left > 0 && int(i) < len(g.tasks) && g.tasks[i].status == ready && g.policy(i).route == route, "a lane is broken") {
				return
			}
			g.tasks[i].ahead, l.last = l.last, i
			l.size++
			left--
		}
	}
	r.require(left == 0, "a ready task is in no lane")
}

// outputs reads the results, reasons and checkpoints.
func (r *restorer) outputs(g *graph) {
	if g.work == nil {
		reasons, checkpoints := r.int(len(g.tasks)), r.int(len(g.tasks))
		r.require(reasons+checkpoints == 0, "a task has a note without a run")
		return
	}
	r.results(g)
	r.notes(g, &g.reasons, MaxReason)
	r.notes(g, &g.checkpoints, MaxCheckpoint)
}

// results packs them into chunks without spare room.
func (r *restorer) results(g *graph) {
	var size uint32
	for i := range g.runs {
		if s := &g.runs[i].result; s.size > 0 {
			if size+s.size > maxChunk {
				g.results, size = append(g.results, r.append(nil, int(size))), 0
			}
			s.chunk, s.offset, size = uint32(len(g.results)), size, size+s.size
		}
	}
	if size > 0 {
		g.results = append(g.results, r.append(nil, int(size)))
	}
}

func (r *restorer) notes(g *graph, into *notes, limit int) {
	for n := r.int(len(g.tasks)); n > 0 && r.err == nil; n-- {
		into.set(r.index(len(g.tasks)), r.bytes(limit))
	}
}

func (r *restorer) events(g *graph) {
	const kinds = len(states)
	log := &g.events
	for total := r.int(math.MaxInt); log.len() < total && r.err == nil; {
		task, rest := uint32(r.int(len(g.tasks)))-1, r.int((MaxAttempts+1)*kinds-1)
		e := event{task: task, attempt: uint16(rest / kinds), status: status(rest % kinds)}
		if !log.opens(e) {
			if g.work != nil {
				log.reserve(usualEvents(g.submitted))
			}
			log.rest = roomForMore(log.rest, total-log.opening)
		}
		log.add(e)
	}
}
