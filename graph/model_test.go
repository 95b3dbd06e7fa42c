package graph

import (
	"slices"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A model states the rules as plainly as it can, and scans where the machine keeps an index.
type model struct {
	graphs []*modelGraph
	now    time.Duration
	token  uint64
	staged map[string]time.Duration // when each unsealed graph's parts expire
}

type modelGraph struct {
	Spec                // whose Name is "ORG/NAME", and whose Tasks are as submitted
	org                 string
	tasks               []*modelTask
	cancelled           bool
	revision, rerunFrom uint64
	endedAt             time.Time // zero while it runs
}

type modelTask struct {
	Task // with its defaults spelt out
	modelRun
	state      State
	spawner    *modelTask
	spawned    []*modelTask
	checkpoint string
}

// A modelRun is what running a graph again resets.
type modelRun struct {
	attempt        int
	token          uint64
	holder         string
	began          time.Duration
	due            time.Duration // of its lease, delay or backoff, or zero
	reportedFailed bool
	result, reason string
}

func holderName(agent *chain.Agent) string { return agent.Org + "/" + agent.Name }

func (g *modelGraph) task(id string) *modelTask {
	if i := slices.IndexFunc(g.tasks, func(t *modelTask) bool { return t.ID == id }); i >= 0 {
		return g.tasks[i]
	}
	return nil
}

func (t *modelTask) family() []*modelTask {
	family := []*modelTask{t}
	for _, s := range t.spawned {
		family = append(family, s.family()...)
	}
	return family
}

// awaits returns each parent, together with what the task waits for on its account.
func (g *modelGraph) awaits(t *modelTask) (families [][]*modelTask) {
	for _, p := range g.tasks {
		switch {
		case !slices.Contains(t.After, p.ID):
		case p == t.spawner:
			families = append(families, []*modelTask{p})
		default:
			families = append(families, p.family())
		}
	}
	return families
}

func (g *modelGraph) parents(t *modelTask) (open, successes, others int) {
	for _, family := range g.awaits(t) {
		switch {
		case slices.ContainsFunc(family, func(p *modelTask) bool { return !p.state.Done() }):
			open++
		case slices.ContainsFunc(family, func(p *modelTask) bool { return p.state != Succeeded }):
			others++
		default:
			successes++
		}
	}
	return open, successes, others
}

// settle applies the triggers until nothing changes.
func (m *model) settle(g *modelGraph) {
	for changed := true; changed; {
		changed = false
		for _, t := range g.tasks {
			if t.state != Blocked || t.due != 0 {
				continue
			}
			switch open, successes, others := g.parents(t); {
			case len(t.After) == 0,
				t.When == AllSuccess && open+others == 0,
				t.When == AllDone && open == 0,
				t.When == AnySuccess && successes > 0:
				if t.Delay > 0 {
					t.due = m.now + t.Delay
				} else {
					t.state = Ready
				}
			case t.When == AllSuccess && others > 0, t.When == AnySuccess && open == 0:
				t.state, changed = Skipped, true
			}
		}
	}
}

func (g *modelGraph) summary() (State, map[State]int) {
	counts := map[State]int{}
	for _, t := range g.tasks {
		counts[t.state]++
	}
	switch {
	case g.cancelled:
		return Cancelled, counts
	case counts[Blocked]+counts[Ready]+counts[Running] > 0:
		return Running, counts
	case counts[Succeeded] == len(g.tasks):
		return Succeeded, counts
	case counts[Failed] > 0:
		return Failed, counts
	}
	return Cancelled, counts
}

func (g *modelGraph) state() State {
	state, _ := g.summary()
	return state
}

// cancel cancels one task, or all if id is empty.
func (g *modelGraph) cancel(id string) {
	for _, t := range g.tasks {
		if !t.state.Done() && (id == "" || id == t.ID) {
			t.state, t.due, g.cancelled = Cancelled, 0, id == ""
		}
	}
}

func (g *modelGraph) extend(tasks []Task, spawner *modelTask) {
	for _, task := range tasks {
		t := &modelTask{Task: task, state: Blocked, spawner: spawner}
		if g.tasks = append(g.tasks, t); spawner != nil {
			spawner.spawned = append(spawner.spawned, t)
		}
	}
	g.revision++
}

func (g *modelGraph) add(tasks []Task, ifRevision uint64) error {
	switch {
	case ifRevision != 0 && ifRevision != g.revision:
		return ErrRevision
	case g.state() != Running:
		return ErrState
	}
	g.extend(tasks, nil)
	return nil
}

// spawn tries the spawn out, and takes it back if some task could then never run.
func (g *modelGraph) spawn(t *modelTask, tasks []Task) error {
	t.state = Succeeded
	g.extend(tasks, t)
	can := map[*modelTask]bool{}
	for range g.tasks {
		for _, x := range g.tasks {
			can[x] = can[x] || x.state == Succeeded || !slices.ContainsFunc(slices.Concat(g.awaits(x)...), func(p *modelTask) bool { return !can[p] })
		}
	}
	if !slices.ContainsFunc(g.tasks, func(x *modelTask) bool { return !can[x] }) {
		return nil
	}
	t.state, t.spawned, g.tasks, g.revision = Running, nil, g.tasks[:len(g.tasks)-len(tasks)], g.revision-1
	return ErrCycle
}

func (g *modelGraph) rerun(ifRevision uint64) (reset int, err error) {
	switch {
	case ifRevision != 0 && ifRevision == g.rerunFrom:
		return 0, nil
	case ifRevision != 0 && ifRevision != g.revision:
		return 0, ErrRevision
	case g.state() == Running || g.state() == Succeeded:
		return 0, ErrState
	}
	for _, t := range g.tasks {
		if t.state != Succeeded {
			t.state, t.modelRun = Blocked, modelRun{}
			reset++
		}
	}
	g.cancelled, g.rerunFrom, g.revision = false, g.revision, g.revision+1
	return reset, nil
}

// shows reports whether the agent may read the task, or the whole graph if that is nil.
func (g *modelGraph) shows(agent *chain.Agent, t *modelTask) bool {
	orgs := slices.Concat([]string{g.org}, g.Workers, g.Readers)
	if t != nil {
		orgs = slices.Concat(orgs, t.Workers, t.Readers)
	}
	return slices.Contains(orgs, agent.Org)
}

// claimable returns what the agent may take from an owner's queue, by "ORG/NAME TASK".
func (m *model) claimable(agent *chain.Agent, owner, queue, graph string) map[string]*modelTask {
	found := map[string]*modelTask{}
	for _, g := range m.graphs {
		for _, t := range g.tasks {
			lacks := slices.ContainsFunc(t.Needs, func(need string) bool {
				if !strings.Contains(need, "/") {
					need = g.org + "/" + need
				}
				return !slices.ContainsFunc(agent.Capabilities, func(c string) bool { return agent.Org+"/"+c == need })
			})
			allowed := slices.Contains(slices.Concat([]string{g.org}, g.Workers, t.Workers), agent.Org)
			if t.state == Ready && allowed && !lacks && g.org == owner && (graph == "" || graph == g.Name) && (queue == AnyQueue || queue == t.Queue) {
				found[g.Name+" "+t.ID] = t
			}
		}
	}
	return found
}

func (m *model) begin(t *modelTask, agent *chain.Agent) {
	m.token++
	t.attempt++
	t.state, t.token, t.holder, t.began, t.reportedFailed = Running, m.token, holderName(agent), m.now, false
	m.renew(t)
}

func (m *model) renew(t *modelTask) {
	if t.due = m.now + t.Lease; t.Timeout > 0 {
		t.due = min(t.due, t.began+t.Timeout)
	}
}

// A modelReport is a complete, spawn, fail, renew or checkpoint.
type modelReport struct {
	heldClaim
	kind      byte
	text      string
	permanent bool
	spawn     []Task
	full      bool // the owner has no quota left
}

func (m *model) report(g *modelGraph, r modelReport) error {
	t := g.task(r.Task)
	switch {
	case !g.shows(r.agent, t):
		return ErrForbidden
	case t.state == Cancelled:
		return ErrCancelled
	case r.Token != t.token || holderName(r.agent) != t.holder:
		return ErrStaleToken
	case (r.kind == opComplete || r.kind == opSpawn) && t.state == Succeeded, r.kind == opFail && t.reportedFailed:
	case t.state != Running:
		return ErrStaleToken
	case r.kind == opRenew:
		m.renew(t)
	case r.kind == opFail:
		t.reportedFailed = true
		m.fail(t, r.text, r.permanent, true)
	case r.kind == opSpawn && r.agent.Org != g.org:
		return ErrForbidden
	case r.full && (r.kind == opSpawn || r.kind == opCheckpoint && len(r.text) > len(t.checkpoint)):
		return ErrQuota
	case r.kind == opCheckpoint:
		t.checkpoint = r.text
	case r.kind == opSpawn && g.spawn(t, r.spawn) != nil:
		return ErrCycle
	default:
		t.state, t.due, t.result, t.reason, t.checkpoint = Succeeded, 0, r.text, "", ""
	}
	return nil
}

func (m *model) fail(t *modelTask, reason string, permanent, backOff bool) {
	t.state, t.due, t.reason = Ready, 0, reason
	if permanent || t.attempt == t.Attempts {
		t.state = Failed
	} else if backOff {
		t.state, t.due = Blocked, m.now+t.Backoff<<(t.attempt-1)
	}
}

func (m *model) eachTask(visit func(*modelTask)) {
	for _, g := range m.graphs {
		for _, t := range g.tasks {
			visit(t)
		}
	}
}

func (m *model) fence(agent *chain.Agent) {
	m.eachTask(func(t *modelTask) {
		if t.holder != holderName(agent) {
			return
		}
		if t.holder = ""; t.state == Running {
			m.fail(t, "the holder was revoked or re-keyed", false, false)
		}
	})
}

func (m *model) advance(now time.Duration) {
	m.now = now
	for name, due := range m.staged {
		if due <= now {
			delete(m.staged, name)
		}
	}
	m.eachTask(func(t *modelTask) {
		switch {
		case t.due == 0 || t.due > now:
		case t.state == Blocked:
			t.state, t.due = Ready, 0
		case t.Timeout > 0 && t.due == t.began+t.Timeout:
			m.fail(t, "the attempt reached its timeout", false, true)
		default:
			m.fail(t, "the lease expired", false, false)
		}
	})
}

func (m *model) deadline() (at time.Duration) {
	note := func(due time.Duration) {
		if due != 0 && (at == 0 || due < at) {
			at = due
		}
	}
	m.eachTask(func(t *modelTask) { note(t.due) })
	for _, due := range m.staged {
		note(due)
	}
	return at
}

// outputs returns the charge for a graph's results, reported reasons and checkpoints.
func (g *modelGraph) outputs() (charge int64) {
	for _, t := range g.tasks {
		charge += int64(len(t.result)) + noteCost([]byte(t.checkpoint))
		if !strings.HasPrefix(t.reason, "the ") {
			charge += noteCost([]byte(t.reason))
		}
	}
	return charge
}
