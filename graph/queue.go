package graph

import "slices"

// A lane holds the ready tasks of one graph on one route, oldest first. Whoever
// may take one of them may take all, so no claim ever looks at a task and passes it over.
type lane struct {
	graph       *graph
	size        uint32
	first, last uint32
	turn        uint64 // the lowest goes next
	priority    int
	// For each organisation that may claim from it, a lane stands in the line of its
	// own queue and in that of AnyQueue.
	places []place
	inline [2]place // is places, unless the lane is shared
}

// A place is a lane's position in a class's line.
type place struct {
	class      *class
	lane       *lane
	prev, next *place
}

// A class lines up, by turn, the lanes that are not empty and that agree in its key.
type class struct {
	key         classKey
	needs       []string
	first, last *place
	lanes       int // that refer to it, empty or not
	shelf       *shelf
	position    int // in shelf.active
}

// A shelf holds the classes of a queue that are filed under one of their needs, or
// that need nothing. A claim looks only at the shelves of its agent's capabilities.
// Turns decide what it takes, so neither filing nor order here affects a result.
type shelf struct {
	key     queueKey
	active  []*class // those whose line is not empty
	classes int
}

// A queueKey is one organisation's way into a queue, be the queue its own or another's.
type queueKey struct{ claimant, queue, needs string }

type classKey struct {
	queueKey // with all its needs, encoded
	priority int
}

// makeLanes gives lanes an entry for each route.
func (g *graph) makeLanes() {
	if g.lanes == nil {
		g.lanes = g.inlineLanes[:]
	}
	g.lanes = append(g.lanes, make([]*lane, len(g.routes)-len(g.lanes))...)
}

func (g *graph) laneOf(i uint32) *lane { return g.lanes[g.policy(i).route] }

func (m *Machine) enqueue(g *graph, i uint32) {
	l := g.laneOf(i)
	if l == nil {
		l = g.openLane(g.route(i))
		g.lanes[g.policy(i).route] = l
	}
	if l.size == 0 {
		l.first = i
		m.joinLines(l)
	} else {
		g.tasks[l.last].next, g.tasks[i].ahead = i, l.last
	}
	l.last = i
	l.size++
}

func (g *graph) dequeue(i uint32) {
	l, t := g.laneOf(i), &g.tasks[i]
	l.size--
	switch {
	case l.size == 0:
		l.leaveLines()
	case i == l.first:
		l.first = t.next
	case i == l.last:
		l.last = t.ahead
	default:
		g.tasks[t.ahead].next, g.tasks[t.next].ahead = t.next, t.ahead
	}
}

// joinLines puts a lane behind all others.
func (m *Machine) joinLines(l *lane) {
	m.turn++
	l.turn = m.turn
	for k := range l.places {
		p := &l.places[k]
		c := p.class
		if c.last == nil {
			c.first, c.position, c.shelf.active = p, len(c.shelf.active), append(c.shelf.active, c)
		} else {
			c.last.next = p
		}
		p.prev, p.next, c.last = c.last, nil, p
	}
}

func (l *lane) leaveLines() {
	for k := range l.places {
		p := &l.places[k]
		c := p.class
		if p.prev == nil {
			c.first = p.next
		} else {
			p.prev.next = p.next
		}
		if p.next == nil {
			c.last = p.prev
		} else {
			p.next.prev = p.prev
		}
		p.prev, p.next = nil, nil // or an empty lane would keep deleted graphs in memory
		if c.first == nil {
			active, end := c.shelf.active, len(c.shelf.active)-1
			active[end].position = c.position
			active[c.position], active[end] = active[end], nil
			c.shelf.active = active[:end]
		}
	}
}

func (g *graph) openLane(rt *route) *lane {
	l := &lane{graph: g, priority: rt.priority}
	l.places = l.inline[:0]
	l.admit(rt, g.org.name)
	for _, claimant := range others(g.org.name, g.workers, rt.workers) {
		l.admit(rt, claimant)
	}
	return l
}

// admit gives the lane its places for an organisation, if that can have the route's needs at all.
func (l *lane) admit(rt *route, claimant string) {
	o := l.graph.org
	needs, ok := rt.needsOf(claimant, o.name)
	if !ok {
		return
	}
	var encoded string
	if len(needs) > 0 {
		encoded = string(appendStrings(nil, needs))
	}
	for _, queue := range [...]string{rt.queue, AnyQueue} {
		key := classKey{queueKey{claimant, queue, encoded}, rt.priority}
		c := o.classes[key]
		if c == nil {
			c = &class{key: key, needs: needs, shelf: o.shelfFor(claimant, queue, needs)}
			c.shelf.classes++
			o.classes[key] = c
		}
		c.lanes++
		l.places = append(l.places, place{class: c, lane: l})
	}
}

// shelfFor picks the emptiest shelf, which tends to be that of the rarest need.
func (o *org) shelfFor(claimant, queue string, needs []string) *shelf {
	if len(needs) == 0 {
		needs = []string{""}
	}
	var best *shelf
	for _, need := range needs {
		key := queueKey{claimant, queue, need}
		s := o.shelves[key]
		if s == nil {
			s = &shelf{key: key}
			o.shelves[key] = s
			return s
		}
		if best == nil || s.classes < best.classes {
			best = s
		}
	}
	return best
}

// closeLanes frees the classes and shelves that only this ended graph used.
func (g *graph) closeLanes() {
	for _, l := range g.lanes {
		if l == nil {
			continue
		}
		for _, p := range l.places {
			c := p.class
			if c.lanes--; c.lanes > 0 {
				continue
			}
			delete(g.org.classes, c.key)
			if c.shelf.classes--; c.shelf.classes == 0 {
				delete(g.org.shelves, c.shelf.key)
			}
		}
	}
	g.lanes, g.inlineLanes[0] = nil, nil
}

func hasAll(capabilities, needs []string) bool {
	for _, need := range needs {
		if !slices.Contains(capabilities, need) {
			return false
		}
	}
	return true
}
