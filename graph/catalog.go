package graph

import (
	"container/heap"
	"slices"
	"strings"
)

// A catalog holds, for each state, the graphs of one organisation that it or another may list.
type catalog [cancelled - running + 1]nameSet

func (c *catalog) of(state status) *nameSet { return &c[state-running] }

// first returns the graph with the lowest name from the given one on, in any state from one to another.
func (c *catalog) first(name string, from, to status) (first *graph) {
	for state := from; state <= to; state++ {
		if g := c.of(state).first(name); g != nil && (first == nil || g.name < first.name) {
			first = g
		}
	}
	return first
}

// eachReader visits each organisation that may read the whole graph.
func (g *graph) eachReader(visit func(org string)) {
	visit(g.org.name)
	for _, reader := range others(g.org.name, g.workers, g.readers) {
		visit(reader)
	}
}

// file makes a graph known under its name and state.
func (m *Machine) file(g *graph) {
	g.org.graphs[g.name[len(g.org.name)+1:]] = g
	m.list(g)
}

// list puts a graph into the indexes of its state.
func (m *Machine) list(g *graph) {
	g.eachReader(func(reader string) { g.org.catalogFor(reader).of(g.state).insert(g) })
	if g.state.done() {
		heap.Push(&m.ends, g)
	}
}

func (m *Machine) unlist(g *graph) {
	g.eachReader(func(reader string) { g.org.catalogs[reader].of(g.state).remove(g) })
	if g.state.done() {
		heap.Remove(&m.ends, g.position)
	}
}

// unfile undoes file, and drops the catalogs that this leaves empty.
func (m *Machine) unfile(g *graph) {
	m.unlist(g)
	delete(g.org.graphs, g.name[len(g.org.name)+1:])
	g.eachReader(func(reader string) {
		if g.org.catalogs[reader].first("", running, cancelled) == nil {
			delete(g.org.catalogs, reader)
		}
	})
}

func (o *org) catalogFor(reader string) *catalog {
	c := o.catalogs[reader]
	if c == nil {
		c = new(catalog)
		o.catalogs[reader] = c
	}
	return c
}

// A nameSet keeps graphs in the order of their names, in short rows so that a change moves few. No row is empty.
type nameSet [][]*graph

const maxRow = 256

// locate returns where name is or belongs. The set must not be empty.
func (s *nameSet) locate(name string) (row, column int) {
	rows := *s
	row, _ = slices.BinarySearchFunc(rows[:len(rows)-1], name, func(r []*graph, name string) int { return strings.Compare(r[len(r)-1].name, name) })
	column, _ = slices.BinarySearchFunc(rows[row], name, func(g *graph, name string) int { return strings.Compare(g.name, name) })
	return row, column
}

func (s *nameSet) first(name string) *graph {
	if len(*s) == 0 {
		return nil
	}
	if row, column := s.locate(name); column < len((*s)[row]) {
		return (*s)[row][column]
	}
	return nil
}

func (s *nameSet) insert(g *graph) {
	if len(*s) == 0 {
		*s = append(*s, []*graph{g})
		return
	}
	row, column := s.locate(g.name)
	r := slices.Insert((*s)[row], column, g)
	if len(r) == maxRow {
		*s = slices.Insert(*s, row+1, slices.Clone(r[maxRow/2:]))
		r = slices.Delete(r, maxRow/2, maxRow)
	}
	(*s)[row] = r
}

func (s *nameSet) remove(g *graph) {
	row, column := s.locate(g.name)
	if (*s)[row] = slices.Delete((*s)[row], column, column+1); len((*s)[row]) == 0 {
		*s = slices.Delete(*s, row, row+1)
	}
}
