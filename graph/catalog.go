package graph

import (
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

// eachCatalog visits the catalog of each organisation that may read the whole graph.
func (g *graph) eachCatalog(visit func(*catalog)) {
	visit(g.org.catalogFor(g.org.name))
	for _, reader := range others(g.org.name, g.workers, g.readers) {
		visit(g.org.catalogFor(reader))
	}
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
