package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// censusSize is how many tasks a list passes over at once when none is in the state that it wants.
const censusSize = 256

// listGraphs uses the last name on a page as its cursor.
func (m *Machine) listGraphs(call chain.Call, q *request) ([]byte, *refusal) {
	p, noPage := newPage([]byte{kindGraphList}, call, q)
	from, to, no := statusRange(q.state, running, cancelled)
	if no == nil && len(q.graph) > 0 {
		no = orgField.checkBare(q.graph)
	}
	if no = cmp.Or(no, noPage, cursorField.check(int64(len(q.cursor)))); no != nil {
		return nil, no
	}
	o := m.orgOf(call.Agent, q.graph)
	if o == nil || o.catalogs[call.Agent.Org] == nil {
		return p.end(""), nil
	}
	c, prefix, last := o.catalogs[call.Agent.Org], o.name+"/"+string(q.name), o.name+"/"+string(q.cursor)
	for {
		// Nothing sorts between a name and itself with a zero byte behind.
		g := c.first(max(prefix, last+"\x00"), from, to)
		if g == nil || !strings.HasPrefix(g.name, prefix) {
			return p.end(""), nil
		}
		if !p.take(g.appendSummary(p.b, nil)) {
			return p.end(last[len(o.name)+1:]), nil
		}
		last = g.name
	}
}

func (g *graph) listTasks(call chain.Call, q *request, passedOver *int) ([]byte, *refusal) {
	var at uint64
	p, noPage := newPage([]byte{kindTaskList}, call, q)
	from, to, no := statusRange(q.state, blocked, skipped)
	if no = cmp.Or(no, noPage, splitNumbers(q.cursor, &at), queueField.checkBare(q.name)); no != nil {
		return nil, no
	}
	for ; at < uint64(len(g.tasks)); at++ {
		i := uint32(at)
		if slices.Max(g.census[i/censusSize][from:to+1]) == 0 {
			at |= censusSize - 1
			*passedOver++
			continue
		}
		status, queue := g.tasks[i].status, g.route(i).queue
		if status < from || status > to || string(q.name) != AnyQueue && string(q.name) != queue {
			if *passedOver++; *passedOver <= maxPassedOver {
				continue
			}
		} else if b := append(wire.AppendBytes(p.b, g.id(i)), byte(status)); p.take(wire.AppendInt(wire.AppendBytes(b, queue), int(g.attempt(i)))) {
			continue
		}
		return p.end(joinNumbers(at)), nil
	}
	return p.end(""), nil
}

// listParents leaves out the tasks that the agent may not read. Its cursor is a
// parent's position, and the task plus one at which to go on in that parent's family.
func (g *graph) listParents(call chain.Call, i uint32, q *request, passedOver *int) ([]byte, *refusal) {
	var k, resume uint64
	p, no := newPage([]byte{kindParents}, call, q)
	if no = cmp.Or(no, splitNumbers(q.cursor, &k, &resume)); no != nil {
		return nil, no
	}
	if resume > uint64(len(g.tasks)) {
		return nil, refuseCursor(q.cursor)
	}
	parents := g.parents(i)
	for ; k < uint64(parents.len()); k, resume = k+1, 0 {
		root := parents.at(uint32(k))
		at := root
		if resume > 0 {
			at = uint32(resume - 1)
		}
		for more := true; more; at, more = g.nextInFamily(at, root, passedOver) {
			full := false
			if g.showsTask(call.Agent, at) {
				full = !p.take(wire.AppendBytes(append(wire.AppendBytes(p.b, g.id(at)), byte(g.tasks[at].status)), g.result(at)))
			} else {
				*passedOver++
			}
			if full || *passedOver > maxPassedOver {
				return p.end(joinNumbers(k, uint64(at)+1)), nil
			}
			if g.spawnedBy(i, root) {
				break // it does not wait for its own family
			}
		}
	}
	return p.end(""), nil
}

// nextInFamily walks depth first through all that root spawned, directly or not.
func (g *graph) nextInFamily(at, root uint32, climbed *int) (next uint32, ok bool) {
	if f := g.family(at); f != nil {
		return f.first, true
	}
	for at != root && g.spawner(at) != 0 {
		spawner := g.spawner(at) - 1
		if at+1 < g.families[spawner].end {
			return at + 1, true
		}
		at = spawner
		*climbed++
	}
	return 0, false
}
