package graph

import (
	"bytes"
	"hash/maphash"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A Machine holds every organisation's graphs. It implements [chain.Machine],
// whose rules on concurrent calls it relies on.
type Machine struct {
	orgs    map[string]*org
	holders holders
	timers  timers
	now     time.Duration
	token   uint64 // the last one issued
	turn    uint64 // the last one given to a lane
	seed    maphash.Seed
	recent  *graph // the last one written to, since reports come in runs

	// Buffers that only writes use.
	ended   []uint32
	sources sources
	claims  []byte
	replies []byte
}

var _ chain.Machine = (*Machine)(nil)

// An org holds what belongs to one organisation. It exists from its first graph on.
type org struct {
	name    string
	graphs  map[string]*graph
	classes map[queueKey]*class
	shelves map[queueKey]*shelf
}

// New returns a machine without graphs, whose lease clock reads zero.
func New() *Machine {
	return &Machine{orgs: map[string]*org{}, seed: maphash.MakeSeed()}
}

// Writes reports whether op could change the state.
func (*Machine) Writes(op []byte) bool { return Writes(op) }

// Deadline returns the time at which the next lease or backoff ends.
func (m *Machine) Deadline() (at time.Duration, ok bool) { return m.timers.deadline() }

// Advance moves the lease clock forward, and ends the leases and backoffs that are due.
func (m *Machine) Advance(now time.Duration) {
	m.now = max(m.now, now)
	for {
		g, i, ok := m.timers.due(m.now)
		if !ok {
			return
		}
		if g.tasks[i].status == backingOff {
			m.move(g, i, ready)
		} else {
			m.expire(g, i)
		}
	}
}

// Apply runs one operation and returns what [DecodeResult] reads.
func (m *Machine) Apply(call chain.Call, op []byte) []byte {
	call.Room = max(call.Room, chain.MinRoom)
	result, no := m.apply(call, op)
	if no == nil && len(result) > call.Room {
		// Only a read gets here: a claim minds its room, and other writes fit MinRoom.
		no = &refusal{cause: noRoom, got: int64(len(result))}
	}
	if no != nil {
		return no.encode()
	}
	return result
}

// A request is a decoded operation. Its slices share the operation's memory.
type request struct {
	kind      byte
	graph     []byte
	name      []byte // a task's id, or a queue's name
	number    uint64 // a token, or how many tasks to claim
	payload   []byte // a graph's body, a result or a reason
	permanent bool
}

func (q *request) read(op []byte) bool {
	r := wire.NewReader(op)
	q.kind, q.graph = r.Byte(), r.Bytes()
	switch q.kind {
	case opSubmit:
		q.payload = r.Take(r.Len())
	case opGetGraph:
	case opCancel, opGetTask, opClaimable:
		q.name = r.Bytes()
	case opClaim, opRenew:
		q.name, q.number = r.Bytes(), r.Uint()
	case opComplete:
		q.name, q.number, q.payload = r.Bytes(), r.Uint(), r.Bytes()
	case opFail:
		q.name, q.number, q.payload, q.permanent = r.Bytes(), r.Uint(), r.Bytes(), r.Bool()
	default:
		return false
	}
	return r.Done() == nil
}

var roles = [...]chain.Role{
	opSubmit: chain.Submitter, opCancel: chain.Submitter,
	opClaim: chain.Worker, opClaimable: chain.Worker, opComplete: chain.Worker, opFail: chain.Worker, opRenew: chain.Worker,
	opGetGraph: chain.Reader, opGetTask: chain.Reader,
}

func (m *Machine) apply(call chain.Call, op []byte) ([]byte, *refusal) {
	var q request
	if !q.read(op) {
		return nil, &refusal{cause: malformed}
	}
	agent := call.Agent
	if agent == nil || agent.Org == "" || len(agent.Org) > MaxName || strings.IndexByte(agent.Org, '/') >= 0 {
		return nil, &refusal{cause: noOrg}
	}
	if !agent.May(roles[q.kind]) {
		return nil, &refusal{cause: wrongRole, names: []string{string(roles[q.kind])}}
	}
	switch q.kind {
	case opSubmit:
		return m.submit(agent, &q)
	case opClaim:
		return m.claim(call, &q)
	case opClaimable:
		return m.claimable(agent, &q)
	}

	g, no := m.findGraph(agent, q.graph)
	if no != nil {
		return nil, no
	}
	if Writes(op) {
		m.recent = g
	}
	switch {
	case q.kind == opGetGraph:
		return g.summary(), nil
	case q.kind == opCancel && len(q.name) == 0:
		m.cancelGraph(g)
		return m.transition(g, nil, g.status()), nil
	}

	i, ok := g.find(q.name)
	if !ok {
		if no := idField.checkText(q.name); no != nil {
			return nil, no.in(g.name)
		}
		return nil, (&refusal{cause: noTask}).in(g.name).at(q.name)
	}
	switch q.kind {
	case opGetTask:
		return m.taskInfo(g, i), nil
	case opCancel:
		if !g.tasks[i].status.done() {
			m.finish(g, i, cancelled)
		}
	default:
		if no := m.report(agent, g, i, &q); no != nil {
			return nil, no.in(g.name).at(q.name)
		}
	}
	return m.transition(g, q.name, g.tasks[i].status), nil
}

// ownName returns a graph's name within the agent's organisation. It looks at no
// state, so its refusals give away none.
func ownName(agent *chain.Agent, full []byte) ([]byte, *refusal) {
	org, name, no := splitName(full, graphField)
	if no == nil && org != nil && string(org) != agent.Org {
		no = &refusal{cause: otherOrg, graph: string(full)}
	}
	return name, no
}

func (m *Machine) findGraph(agent *chain.Agent, full []byte) (*graph, *refusal) {
	if g := m.recent; g != nil && g.name == string(full) && g.org.name == agent.Org {
		return g, nil
	}
	name, no := ownName(agent, full)
	if no != nil {
		return nil, no
	}
	if o := m.orgs[agent.Org]; o != nil {
		if g := o.graphs[string(name)]; g != nil {
			return g, nil
		}
	}
	return nil, &refusal{cause: noGraph, graph: agent.Org + "/" + string(name)}
}

func (m *Machine) submit(agent *chain.Agent, q *request) ([]byte, *refusal) {
	name, no := ownName(agent, q.graph)
	if no != nil {
		return nil, no
	}
	full := agent.Org + "/" + string(name)
	p, no := readPlan(q.payload, m.seed)
	if no != nil {
		return nil, no.in(full)
	}
	o := m.orgs[agent.Org]
	if o == nil {
		o = &org{name: agent.Org, graphs: map[string]*graph{}, classes: map[queueKey]*class{}, shelves: map[queueKey]*shelf{}}
		m.orgs[agent.Org] = o
	}
	old := o.graphs[string(name)]
	if old == nil {
		p.body = bytes.Clone(p.body)
		o.graphs[full[len(agent.Org)+1:]] = m.start(o, full, &p)
	} else if !old.same(&p) {
		return nil, &refusal{cause: nameTaken, graph: full}
	}
	b := wire.AppendBytes(m.startReply(kindSubmitted), full)
	b = wire.AppendInt(wire.AppendInt(b, len(p.tasks)), len(p.edges))
	return m.endReply(wire.AppendBool(b, old == nil)), nil
}

func (m *Machine) transition(g *graph, task []byte, s status) []byte {
	b := wire.AppendBytes(m.startReply(kindTransition), g.name)
	return m.endReply(append(wire.AppendBytes(b, task), byte(s)))
}

// startReply begins a write's result of at most MinRoom bytes. Such results are
// cut from a shared block, which saves an allocation for every completed task.
func (m *Machine) startReply(kind byte) []byte {
	if cap(m.replies) < chain.MinRoom {
		m.replies = make([]byte, 0, 8*chain.MinRoom)
	}
	return append(m.replies, kind)
}

func (m *Machine) endReply(b []byte) []byte {
	m.replies = b[len(b):]
	return b[:len(b):len(b)]
}
