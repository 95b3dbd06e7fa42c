package graph

import (
	"container/list"
	"strings"
	"sync"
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
	uploads uploads
	ends    ends
	efforts efforts
	scans   efforts // by reads, which must not use up the share of writes
	now     time.Duration
	time    int64  // of the block, in Unix nanoseconds
	serial  uint64 // the last one given to a graph
	token   uint64 // the last one issued
	turn    uint64 // the last one given to a lane
	recent  *graph // the last one written to, since reports come in runs

	// writing keeps writes apart from a snapshot's look at a graph. Reads need no lock.
	writing  sync.Mutex
	capture  *capture // of the snapshot that is outstanding
	captures uint64   // how many there have been

	// Buffers that only writes use.
	planner planner
	ended   []uint32
	sources sources
	claims  []byte
	replies []byte
}

var _ chain.Machine = (*Machine)(nil)

// These do not compile unless the kinds stay clear of the ledger's.
const (
	_ = chain.FirstLedgerKind - 1 - opOutline
	_ = chain.FirstLedgerKind - 1 - kindOutline
)

// New returns a machine without graphs, whose lease clock reads zero.
func New() *Machine {
	return &Machine{
		orgs:    map[string]*org{},
		holders: holders{list: make([]holder, 1), index: map[agentID]uint32{}},
		uploads: uploads{byKey: map[uploadKey]*list.Element{}},
		efforts: efforts{},
		scans:   efforts{},
	}
}

// Writes reports whether op could change the state.
func (*Machine) Writes(op []byte) bool { return Writes(op) }

// Deadline returns the time at which the next lease, delay or backoff ends, or staged parts expire.
// Retention asks for no block: it is carried out in whichever comes next.
func (m *Machine) Deadline() (at time.Duration, ok bool) {
	at, ok = m.timers.deadline()
	if u := m.uploads.first(); u != nil && (!ok || u.due < at) {
		return u.due, true
	}
	return at, ok
}

// Advance begins a block: it moves the clocks forward, acts on every deadline that
// is due, and deletes graphs whose retention is over.
func (m *Machine) Advance(at chain.Moment) {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.now, m.time = max(m.now, at.Clock), max(m.time, at.Time.UnixNano())
	clear(m.efforts)
	clear(m.scans)
	for u := m.uploads.first(); u != nil && u.due <= m.now; u = m.uploads.first() {
		m.uploads.drop(u)
		m.forgetIfEmpty(u.org.name)
	}
	for g, i, ok := m.timers.due(m.now); ok; g, i, ok = m.timers.due(m.now) {
		m.preserve(g)
		m.fire(g, i)
	}
	m.expire(at.Retention)
}

// Apply runs one operation and returns what [DecodeResult] reads.
func (m *Machine) Apply(call chain.Call, op []byte) []byte {
	if Writes(op) {
		m.writing.Lock()
		defer m.writing.Unlock()
	}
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
	case opClaim:
		return m.claim(call, &q)
	case opClaimable:
		return m.claimable(agent, &q)
	case opListGraphs:
		return m.listGraphs(call, &q)
	case opUsage:
		return m.usage(call), nil
	}
	g, name, no := m.lookUp(agent, q.graph)
	if no != nil {
		return nil, no
	}
	if g != nil && Writes(op) {
		m.preserve(g)
		m.recent = g
	}
	result, no := m.applyToGraph(call, g, name, &q)
	if g == nil && Writes(op) {
		m.forgetIfEmpty(agent.Org)
	}
	if no != nil {
		return nil, no.in(name)
	}
	return result, nil
}

// applyToGraph runs an operation on the named graph, which is nil if it does not exist.
func (m *Machine) applyToGraph(call chain.Call, g *graph, name string, q *request) ([]byte, *refusal) {
	switch {
	case roles[q.kind] == chain.Submitter && !owns(call.Agent, name):
	case q.kind == opSubmit:
		return m.submit(call, g, name, q.body, call.MayKeep)
	case q.kind == opStage || q.kind == opSeal:
		return m.upload(call, name, q)
	case q.kind == opWatch:
		return m.watch(call, g, name, q)
	case q.kind == opDelete:
		return m.deleteNow(g, name)
	case g == nil:
	case q.kind == opAdd:
		return m.add(call, g, q)
	case q.kind == opRerun:
		return m.rerun(call, g, q.number)
	case q.kind == opCancel && len(q.name) == 0:
		m.cancelGraph(g)
		return m.transition(g, nil, g.state), nil
	case q.kind != opGetGraph && q.kind != opListTasks && q.kind != opOutline:
		return m.applyToTask(call, g, q)
	case !g.showsAll(call.Agent):
	case q.kind == opGetGraph:
		return g.appendSummary([]byte{kindSummary}, g.failures()), nil
	case q.kind == opOutline:
		return g.outline(call, q)
	default:
		return m.scans.meter(call, func(passedOver *int) ([]byte, *refusal) { return g.listTasks(call, q, passedOver) })
	}
	return nil, unseen(call.Agent, name)
}

func (m *Machine) applyToTask(call chain.Call, g *graph, q *request) ([]byte, *refusal) {
	i, no := g.findTask(call.Agent, q.name)
	if no != nil {
		return nil, no
	}
	switch q.kind {
	case opGetTask:
		return m.taskInfo(call.Agent, g, i), nil
	case opParents:
		return m.scans.meter(call, func(passedOver *int) ([]byte, *refusal) { return g.listParents(call, i, q, passedOver) })
	case opCancel:
		if !g.tasks[i].status.done() {
			m.finish(g, i, cancelled)
		}
	default:
		if no := m.report(call, g, i, q); no != nil {
			if no.task == "" { // else it is about a task that was to be spawned
				no.at(q.name)
			}
			return nil, no
		}
	}
	return m.transition(g, q.name, g.tasks[i].status), nil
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
