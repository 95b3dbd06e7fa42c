package graph

// A graph is a plan under way. Its pointers come first, since the collector scans no further than the last.
type graph struct {
	plan
	*work  // nil until the first claim or delay
	org    *org
	name   string  // "ORG/NAME"
	lanes  []*lane // one for each route that has had a ready task; nil once the graph has ended
	sealed *digest // of the parts in which it was last submitted
	census []tally // of each censusSize tasks
	// The first entries of lanes and census, which are all that most graphs need.
	inlineLanes  [1]*lane
	events       eventLog
	inlineCensus [1]tally

	state     status
	cancelled bool // as a whole
	counts    [len(states)]uint32
	serial    uint64 // tells it from every other graph, also of its name
	revision  uint64
	rerunFrom uint64 // the revision at which it was last run again

	share    share  // of its organisation's
	endedAt  int64  // the block's time, once it has ended
	position int    // in Machine.ends, once it has ended
	captured uint64 // the latest capture that needs nothing more of it
}

// A tally counts tasks by status.
type tally [len(states)]uint16

func (m *Machine) newGraph(o *org, name string, serial uint64, p *plan) *graph {
	g := &graph{plan: *p, org: o, name: name, serial: serial, captured: m.captures}
	g.census = g.inlineCensus[:]
	return g
}

func (m *Machine) start(o *org, name string, p *plan) *graph {
	m.serial++
	g := m.newGraph(o, name, m.serial, p)
	g.state, g.revision = running, 1
	g.makeLanes()
	g.enrol(0)
	m.file(g)
	for i := range g.tasks {
		if g.tasks[i].ahead == 0 {
			m.release(g, uint32(i))
		}
	}
	return g
}

// enrol counts the tasks from first on, which are new and so blocked.
func (g *graph) enrol(first int) {
	g.counts[blocked] += uint32(len(g.tasks) - first)
	g.census = append(g.census, make([]tally, (len(g.tasks)+censusSize-1)/censusSize-len(g.census))...)
	for first < len(g.tasks) {
		n := min(len(g.tasks)-first, censusSize-first%censusSize)
		g.census[first/censusSize][blocked] += uint16(n)
		first += n
	}
}

// move alone changes a task's status. It keeps a task in its lane exactly while it
// is ready, gives it a timer exactly while it runs, is delayed or backs off, and
// records each change of its State.
func (m *Machine) move(g *graph, i uint32, to status) {
	from := g.tasks[i].status
	switch from {
	case ready:
		g.dequeue(i)
	case running:
		m.dropLease(&g.runs[i])
	case delayed, backingOff:
		m.timers.stop(g.runs[i].timer)
	}
	g.setStatus(i, to)
	switch to {
	case ready:
		m.enqueue(g, i)
	case running:
		m.grantLease(g, i)
	case delayed:
		g.run(i).timer = m.timers.start(m.now, g.policy(i).delay, g, i)
	case backingOff:
		g.runs[i].timer = m.timers.start(m.now, g.policy(i).wait(g.runs[i].attempt), g, i)
	}
	if from != to && to != delayed {
		g.record(event{task: i, attempt: g.attempt(i), status: to})
	}
}

func (g *graph) setStatus(i uint32, to status) {
	t, census := &g.tasks[i], &g.census[i/censusSize]
	census[t.status]--
	census[to]++
	g.counts[t.status]--
	g.counts[to]++
	t.status = to
}

// release lets a task go whose trigger holds.
func (m *Machine) release(g *graph, i uint32) {
	if g.policy(i).delay > 0 {
		m.move(g, i, delayed)
	} else {
		m.move(g, i, ready)
	}
}

// finish ends a task that has spawned nothing, with all that follows from it.
func (m *Machine) finish(g *graph, i uint32, end status) {
	m.move(g, i, end)
	if end == failed && len(g.failed) < maxListed {
		g.failed = append(g.failed, i)
	}
	m.ended = append(m.ended, i)
	m.propagate(g)
}

// propagate gives the tasks in m.ended their outcomes, and releases or skips the
// descendants that this decides. It ends the graph if no task is left.
func (m *Machine) propagate(g *graph) {
	for next := 0; next < len(m.ended); next++ {
		i := m.ended[next]
		success := g.giveOutcome(i)
		for _, children := range g.children(i) {
			for _, child := range children {
				if c := &g.tasks[child]; c.status == blocked {
					c.ahead--
					m.follow(g, child, g.policy(child).when.decide(success, c.ahead == 0), i)
				}
			}
		}
		if spawner := g.spawner(i); spawner != 0 && g.families[spawner-1].count(success) {
			m.ended = append(m.ended, spawner-1)
		}
	}
	m.ended = m.ended[:0]
	m.conclude(g)
}

// giveOutcome is for a task that has ended, as have all that it spawned.
func (g *graph) giveOutcome(i uint32) (success bool) {
	t, f := &g.tasks[i], g.family(i)
	success = t.status == succeeded && (f == nil || !f.spoilt)
	if t.outcome = failed; success {
		t.outcome = succeeded
	}
	return success
}

// follow carries out what a blocked task's trigger has decided on account of a parent.
func (m *Machine) follow(g *graph, i uint32, decision status, parent uint32) {
	switch t := &g.tasks[i]; {
	case decision == ready:
		m.release(g, i)
	case decision == skipped:
		m.move(g, i, skipped)
		t.ahead, m.ended = parent, append(m.ended, i)
	case t.wide:
		for parents := g.parents(i); g.outcomeFor(i, parents.at(t.next)) != blocked; {
			t.next++
		}
	}
}

// admit applies the trigger of a new or reset task, some of whose parents may have
// an outcome already. The caller propagates once it has admitted all.
func (m *Machine) admit(g *graph, i uint32) {
	t, parents := &g.tasks[i], g.parents(i)
	t.ahead, t.next = parents.len(), 0
	decision, cause := blocked, i
	if t.ahead == 0 {
		decision = ready
	}
	for k := uint32(0); k < parents.len() && decision == blocked; k++ {
		cause = parents.at(k)
		if outcome := g.outcomeFor(i, cause); outcome != blocked {
			t.ahead--
			decision = g.policy(i).when.decide(outcome == succeeded, t.ahead == 0)
		}
	}
	m.follow(g, i, decision, cause)
}

// outcomeFor returns a parent's outcome as the task sees it. To those it spawned, a task has simply succeeded.
func (g *graph) outcomeFor(i, parent uint32) status {
	if g.spawnedBy(i, parent) {
		return succeeded
	}
	return g.tasks[parent].outcome
}

// decide returns what becomes of a blocked task when one of its parents gets its outcome.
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
