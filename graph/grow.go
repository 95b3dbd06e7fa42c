package graph

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// growth holds what a plan gained after its submission.
type growth struct {
	tasks    arena               // each one as in a body, from its id on
	origins  []origin            // one for each of them
	children map[uint32][]uint32 // the new children of old and new tasks
	routes   map[string]uint16   // all the plan's, by their encoding
	policies map[policy]uint32   // all the plan's
	size     int                 // of all the bodies that were added
	// How many of the routes and policies came with the submission.
	firstRoutes, firstPolicies int
}

// An origin says where a task that was added lies, and which task spawned it.
type origin struct {
	chunk   uint32
	spawner uint32 // plus one, or zero
}

// An addition is a draft whose outside parents have been found in a graph.
type addition struct {
	draft
	found []uint32
}

func (m *Machine) add(call chain.Call, g *graph, q *request) ([]byte, *refusal) {
	before := g.events.len()
	a, no := m.readAddition(g, q.body)
	if no == nil && g.holds(&a.plan, a.found, len(g.tasks)) {
		return m.revised(g, before, 0), nil
	}
	// On a graph that has moved on, that is the cause and anything else a symptom.
	if no = cmp.Or(g.checkRevision(q.number), no); no != nil {
		return nil, no
	}
	if g.state.done() {
		return nil, &refusal{cause: graphEnded, names: []string{string(states[g.state])}}
	}
	cost, no := g.checkAddition(call, a, 0)
	if no != nil {
		return nil, no
	}
	m.extend(g, a, cost, 0)
	return m.revised(g, before, len(a.tasks)), nil
}

// spawn completes a running task and adds others, which its outcome then waits for.
func (m *Machine) spawn(call chain.Call, g *graph, i uint32, q *request) *refusal {
	if call.Agent.Org != g.org.name {
		return &refusal{cause: foreignSpawn}
	}
	a, no := m.readAddition(g, q.body)
	if no != nil {
		return no
	}
	cost, no := g.checkAddition(call, a, len(q.payload))
	if no == nil {
		no = g.findSpawnCycle(i, &a.plan, a.found, m.efforts)
	}
	if no != nil {
		return no
	}
	g.foundFamily(i, uint32(len(g.tasks)), uint32(len(a.tasks)))
	g.keepResult(i, q.payload)
	m.move(g, i, succeeded)
	m.extend(g, a, cost, i+1)
	return nil
}

func (g *graph) checkRevision(want uint64) *refusal {
	if want == 0 || want == g.revision {
		return nil
	}
	return &refusal{cause: wrongRevision, got: int64(g.revision), limit: int64(want)}
}

func (m *Machine) readAddition(g *graph, body []byte) (*addition, *refusal) {
	a := new(addition)
	if no := m.planner.read(&a.draft, body); no != nil {
		return nil, no
	}
	if !a.sharesAlike(sharing{}) {
		return nil, &refusal{cause: malformed}
	}
	a.found = make([]uint32, len(a.outside))
	for k, id := range a.outside {
		var ok bool
		if a.found[k], ok = g.find(id); !ok {
			return nil, a.unknownParent(k)
		}
	}
	return a, nil
}

// unknownParent names an outside parent, and the first task that has it.
func (d *draft) unknownParent(k int) *refusal {
	id := d.outside[k]
	for j := range uint32(len(d.tasks)) {
		for parent := range d.parents(j).all {
			if int(parent) == len(d.tasks)+k {
				return (&refusal{cause: unknownParent, names: []string{string(id[:min(len(id), MaxName)])}}).at(d.id(j))
			}
		}
	}
	return &refusal{cause: malformed}
}

// checkAddition returns the charge for an addition that is within every limit, together with a result's size.
func (g *graph) checkAddition(call chain.Call, a *addition, result int) (cost int64, no *refusal) {
	for j := range uint32(len(a.tasks)) {
		if _, taken := g.find(a.id(j)); taken {
			return 0, (&refusal{cause: duplicateTask}).at(a.id(j))
		}
	}
	g.prepareGrowth()
	cost, routes := a.cost(), len(g.routes)
	for k := range a.routes {
		if _, known := g.growth.routes[string(a.routes[k].encode())]; !known {
			cost += a.routes[k].cost(g.sharing)
			routes++
		}
	}
	return cost, cmp.Or(
		tasksField.check(int64(len(g.tasks)+len(a.tasks))),
		sizeField.check(int64(len(g.body))+int64(g.growth.size)+int64(len(a.body))),
		routesField.check(int64(routes)),
		g.org.afford(call, cost+int64(result)+int64(len(a.tasks)+1)*eventCost))
}

// prepareGrowth gives the plan settings of its own and builds indexes, none of which a result shows.
func (p *plan) prepareGrowth() {
	if p.growth != nil {
		return
	}
	p.settings = p.fork()
	p.growth = &growth{
		children: map[uint32][]uint32{}, routes: map[string]uint16{}, policies: map[policy]uint32{},
		firstRoutes: len(p.routes), firstPolicies: len(p.policies),
	}
	for k := range p.routes {
		p.growth.routes[string(p.routes[k].encode())] = uint16(k)
	}
	for k, policy := range p.policies {
		p.growth.policies[policy] = uint32(k)
	}
}

// extend puts a checked addition into the graph. The spawner is as in an origin.
func (m *Machine) extend(g *graph, a *addition, cost int64, spawner uint32) {
	first := len(g.tasks)
	size := g.merge(a, spawner)
	g.makeLanes()
	if g.work != nil {
		g.runs = append(g.runs, make([]run, len(a.tasks))...)
	}
	g.enrol(first)
	g.revision++
	g.account(cost, size)
	for i := first; i < len(g.tasks); i++ {
		m.admit(g, uint32(i))
	}
	m.propagate(g)
}

// merge returns about how many bytes the addition takes in a snapshot.
func (p *plan) merge(a *addition, spawner uint32) (size int) {
	index := make([]uint32, len(a.tasks), len(a.tasks)+len(a.found))
	for j := range index {
		index[j] = uint32(len(p.tasks) + j)
	}
	index = append(index, a.found...)
	routes, policies := len(p.routes), len(p.policies)
	policyOf := p.mergePolicies(&a.plan)
	size = len(p.appendTables(nil, routes, policies))
	p.reserveIDs(len(p.tasks) + len(a.tasks))
	p.tasks = slices.Grow(p.tasks, len(a.tasks))
	p.growth.size += len(a.body)

	var parents []uint32
	var b []byte
	for j := range uint32(len(a.tasks)) {
		id, input := a.id(j), a.input(j)
		parents = a.parents(j).mapped(parents[:0], index)
		t := record{idLen: uint8(len(id)), policy: policyOf[a.tasks[j].policy]}
		head := wire.AppendBytes(wire.AppendUint(append(b[:0], id...), uint64(t.policy)), input)
		b = appendParents(head, parents)
		p.appendTask(b, t, spawner)
		size += len(id) + len(input) + len(b) - len(head) + entrySize + taskSize
	}
	return size
}

// appendTask adds a task that b holds from its id on. It reports false if the id is taken.
func (p *plan) appendTask(b []byte, t record, spawner uint32) bool {
	i, at := uint32(len(p.tasks)), p.growth.tasks.add(b)
	t.id = at.offset
	p.tasks, p.growth.origins = append(p.tasks, t), append(p.growth.origins, origin{at.chunk, spawner})
	parents := p.parents(i)
	p.tasks[i].wide = parents.len() > maxParentsSeen
	p.edgeCount += int(parents.len())
	for parent := range parents.all {
		if !p.spawnedBy(i, parent) {
			p.growth.children[parent] = append(p.growth.children[parent], i)
		}
	}
	return p.addID(p.id(i), i)
}

// appendTables encodes the routes and policies from the given ones on, or nothing if there are none.
func (p *plan) appendTables(b []byte, routes, policies int) []byte {
	if routes == len(p.routes) && policies == len(p.policies) {
		return b
	}
	b = wire.AppendInt(b, len(p.routes)-routes)
	for k := routes; k < len(p.routes); k++ {
		b = p.routes[k].appendTo(b)
	}
	b = wire.AppendInt(b, len(p.policies)-policies)
	for _, policy := range p.policies[policies:] {
		b = policy.appendTo(b)
	}
	return b
}

// mergePolicies takes over the routes and policies that are new, and returns where each of q's policies is.
func (p *plan) mergePolicies(q *plan) []uint32 {
	routeOf, policyOf := make([]uint16, len(q.routes)), make([]uint32, len(q.policies))
	for k := range q.routes {
		routeOf[k] = position(p.growth.routes, string(q.routes[k].encode()), &p.routes, q.routes[k])
	}
	for k, policy := range q.policies {
		policy.route = routeOf[policy.route]
		policyOf[k] = position(p.growth.policies, policy, &p.policies, policy)
	}
	return policyOf
}

// position returns where the entry with that key is in list, to which it adds a new one.
func position[K comparable, N uint16 | uint32, T any](index map[K]N, key K, list *[]T, entry T) N {
	n, ok := index[key]
	if !ok {
		n = N(len(*list))
		index[key], *list = n, append(*list, entry)
	}
	return n
}

func (m *Machine) revised(g *graph, events, tasks int) []byte {
	b := g.mark(events).appendTo(m.startReply(kindRevised))
	return m.endReply(wire.AppendUint(wire.AppendInt(b, tasks), g.revision))
}
