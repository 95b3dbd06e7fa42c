package graph

import "slices"

// A lane holds the ready tasks of one graph on one route, oldest first. Whoever
// may take one of them may take all, so no claim ever looks at a task and passes it over.
type lane struct {
	graph       *graph
	size        uint32
	first, last uint32
	turn        uint64 // the lowest goes next
	// A lane stands in the line of its own queue and in that of AnyQueue.
	places [2]place
}

// A place is a lane's position in a class's line.
type place struct {
	class      *class
	lane       *lane
	prev, next *place
}

// A class lines up, by turn, the lanes with one queue and one set of needs that are not empty.
type class struct {
	key         queueKey // with all its needs, encoded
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

type queueKey struct{ queue, needs string }

func (g *graph) laneOf(i uint32) *lane { return &g.lanes[g.policy(i).route] }

func (m *Machine) enqueue(g *graph, i uint32) {
	l := g.laneOf(i)
	if l.size == 0 {
		if l.graph == nil {
			l.open(g, &g.routes[g.policy(i).route])
		}
		l.first = i
		m.joinLines(l)
	} else {
		g.tasks[l.last].next, g.tasks[i].prev = i, l.last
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
		l.last = t.prev
	default:
		g.tasks[t.prev].next, g.tasks[t.next].prev = t.next, t.prev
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
		if c.first == nil {
			active, end := c.shelf.active, len(c.shelf.active)-1
			active[end].position = c.position
			active[c.position], active[end] = active[end], nil
			c.shelf.active = active[:end]
		}
	}
}

func (l *lane) open(g *graph, rt *route) {
	l.graph = g
	var needs string
	if len(rt.needs) > 0 {
		needs = string(appendStrings(nil, rt.needs))
	}
	for k, queue := range [...]string{rt.queue, AnyQueue} {
		key := queueKey{queue, needs}
		c := g.org.classes[key]
		if c == nil {
			c = &class{key: key, needs: rt.needs, shelf: g.org.shelfFor(queue, rt.needs)}
			c.shelf.classes++
			g.org.classes[key] = c
		}
		c.lanes++
		l.places[k] = place{class: c, lane: l}
	}
}

// shelfFor picks the emptiest shelf, which tends to be that of the rarest need.
func (o *org) shelfFor(queue string, needs []string) *shelf {
	if len(needs) == 0 {
		needs = []string{""}
	}
	var best *shelf
	for _, need := range needs {
		key := queueKey{queue, need}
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
	for i := range g.lanes {
		if g.lanes[i].graph == nil {
			continue
		}
		for _, p := range g.lanes[i].places {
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
	g.lanes = nil
}

func hasAll(capabilities, needs []string) bool {
	for _, need := range needs {
		if !slices.Contains(capabilities, need) {
			return false
		}
	}
	return true
}
