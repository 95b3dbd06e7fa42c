package graph

import (
	"iter"
	"slices"
)

// maxCycleShown is how many of a cycle's tasks a refusal names.
const maxCycleShown = 32

func (p *plan) findCycle() *refusal {
	// Peel off every task whose parents can all run. What is left is on a cycle or behind one.
	waiting := make([]uint32, len(p.tasks))
	peeled := make([]uint32, 0, len(p.tasks))
	for i := range p.tasks {
		if waiting[i] = p.tasks[i].ahead; waiting[i] == 0 {
			peeled = append(peeled, uint32(i))
		}
	}
	for next := 0; next < len(peeled); next++ {
		for _, child := range p.firstChildren(peeled[next]) {
			if waiting[child]--; waiting[child] == 0 {
				peeled = append(peeled, child)
			}
		}
	}
	if len(peeled) == len(p.tasks) {
		return nil
	}

	// Each task that is left has a parent that is left, so a walk upwards must meet itself.
	path, seen := peeled[:0], make([]bool, len(p.tasks))
	at := uint32(slices.IndexFunc(waiting, func(n uint32) bool { return n > 0 }))
	for !seen[at] {
		path, seen[at] = append(path, at), true
		for parent := range p.parents(at).all {
			if int(parent) < len(waiting) && waiting[parent] > 0 {
				at = parent
				break
			}
		}
	}
	return p.cycleThrough(&refusal{cause: cycle}, path[slices.Index(path, at):])
}

// cycleThrough continues a refusal's cycle with the tasks on path.
func (p *plan) cycleThrough(no *refusal, path []uint32) *refusal {
	no.got += int64(len(path))
	for _, i := range path[:min(len(path), maxCycleShown-len(no.names))] {
		no.names = append(no.names, string(p.id(i)))
	}
	return no
}

// findSpawnCycle refuses a spawn in which a new task would wait for an old one that
// waits for the spawner. Tasks that have ended without success count, because
// running the graph again revives them.
//
// It searches up from those old tasks and down from the spawner in turns, with a
// budget that doubles, so the cost follows the smaller side.
func (g *graph) findSpawnCycle(spawner uint32, p *plan, outside []uint32, spent efforts) *refusal {
	var old []uint32
	childOf := map[uint32]uint32{}
	for j := range uint32(len(p.tasks)) {
		for parent := range p.parents(j).all {
			if int(parent) < len(p.tasks) {
				continue
			}
			i := outside[int(parent)-len(p.tasks)]
			if _, seen := childOf[i]; !seen && i != spawner && g.tasks[i].outcome != succeeded {
				old, childOf[i] = append(old, i), j
			}
		}
	}
	tooBusy := spent.check(g.org.name) // a short search is never refused, and a long one never cut off
	for budget := 64; len(old) > 0; budget *= 2 {
		path, finished := search(old, []uint32{spawner}, g.awaited, budget)
		slices.Reverse(path)
		if !finished {
			path, finished = search([]uint32{spawner}, old, g.awaiting, budget)
		}
		if path != nil {
			return g.cycleThrough(&refusal{cause: spawnCycle, got: 1, names: []string{string(p.id(childOf[path[0]]))}}, path)
		}
		if finished {
			break
		}
		if tooBusy != nil {
			return tooBusy
		}
		spent[g.org.name] += 2 * budget
	}
	return nil
}

// search goes breadth first, and returns a path from a goal back to a start if there
// is one. It is not finished if it would have to follow more edges than its budget.
func search(starts, goals []uint32, neighbours func(uint32) iter.Seq[uint32], budget int) (path []uint32, finished bool) {
	queue, cameFrom, isGoal := slices.Clone(starts), map[uint32]uint32{}, map[uint32]bool{}
	for _, i := range starts {
		cameFrom[i] = i
	}
	for _, i := range goals {
		isGoal[i] = true
	}
	for next := 0; next < len(queue); next++ {
		at := queue[next]
		if isGoal[at] {
			for path = []uint32{at}; cameFrom[at] != at; path = append(path, at) {
				at = cameFrom[at]
			}
			return path, true
		}
		for i := range neighbours(at) {
			if budget--; budget < 0 {
				return nil, false
			}
			if _, seen := cameFrom[i]; !seen {
				queue, cameFrom[i] = append(queue, i), at
			}
		}
	}
	return nil, true
}

// awaited yields what a task waits for, now or once the graph is run again.
// In place of an edge that does not count it yields the task, so that the search pays for it.
func (g *graph) awaited(i uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		switch t := &g.tasks[i]; {
		case t.outcome == succeeded:
		case t.status == succeeded:
			f := g.families[i]
			for spawned := f.first; spawned < f.end && yield(spawned); {
				spawned++
			}
		case g.policy(i).when == allSuccess && t.status > blocked && t.status < cancelled:
			// It got this far, so all its parents have succeeded for good.
		default:
			for parent := range g.parents(i).all {
				if g.spawnedBy(i, parent) {
					parent = i
				}
				if !yield(parent) {
					return
				}
			}
		}
	}
}

// awaiting is the inverse of awaited.
func (g *graph) awaiting(i uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		if spawner := g.spawner(i); spawner != 0 && !yield(spawner-1) {
			return
		}
		for _, children := range g.children(i) {
			for _, child := range children {
				if g.tasks[child].status == succeeded {
					child = i
				}
				if !yield(child) {
					return
				}
			}
		}
	}
}
