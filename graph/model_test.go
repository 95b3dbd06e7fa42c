package graph

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A model states the rules as plainly as it can, and scans where the machine keeps an index.
type model struct {
	graphs []*modelGraph
	now    time.Duration
	token  uint64
}

type modelGraph struct {
	org, name string
	tasks     []*modelTask
	cancelled bool
}

type modelTask struct {
	Task           // with its defaults spelt out
	state          State
	attempt        int
	token          uint64
	holder         string
	due            time.Duration // of its lease or backoff, or zero
	reportedFailed bool
	result, reason string
}

func (g *modelGraph) task(id string) *modelTask {
	return g.tasks[slices.IndexFunc(g.tasks, func(t *modelTask) bool { return t.ID == id })]
}

func (g *modelGraph) parents(t *modelTask) (open, successes, others int) {
	for _, p := range g.tasks {
		switch {
		case !slices.Contains(t.After, p.ID):
		case !p.state.Done():
			open++
		case p.state == Succeeded:
			successes++
		default:
			others++
		}
	}
	return open, successes, others
}

// settle applies the triggers until nothing changes.
func (g *modelGraph) settle() {
	for changed := true; changed; {
		changed = false
		for _, t := range g.tasks {
			if t.state != Blocked || t.attempt > 0 {
				continue
			}
			switch open, successes, others := g.parents(t); {
			case len(t.After) == 0,
				t.When == AllSuccess && open+others == 0,
				t.When == AllDone && open == 0,
				t.When == AnySuccess && successes > 0:
				t.state, changed = Ready, true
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

// cancel cancels one task, or all if id is empty.
func (g *modelGraph) cancel(id string) {
	for _, t := range g.tasks {
		if !t.state.Done() && (id == "" || id == t.ID) {
			t.state, t.due, g.cancelled = Cancelled, 0, id == ""
		}
	}
	g.settle()
}

// claimable returns what the agent may take, by "ORG/NAME TASK".
func (m *model) claimable(agent *chain.Agent, f Filter) map[string]*modelTask {
	found := map[string]*modelTask{}
	for _, g := range m.graphs {
		for _, t := range g.tasks {
			lacks := slices.ContainsFunc(t.Needs, func(need string) bool { return !slices.Contains(agent.Capabilities, need) })
			if t.state == Ready && !lacks && g.org == agent.Org &&
				(f.Graph == "" || f.Graph == g.name) && (f.Queue == AnyQueue || f.Queue == t.Queue) {
				found[g.org+"/"+g.name+" "+t.ID] = t
			}
		}
	}
	return found
}

func (m *model) begin(t *modelTask, agent *chain.Agent) {
	m.token++
	t.attempt++
	t.state, t.token, t.holder, t.due, t.reportedFailed = Running, m.token, agent.Name, m.now+t.Lease, false
}

func (m *model) report(agent *chain.Agent, t *modelTask, kind byte, token uint64, text string, permanent bool) error {
	switch {
	case t.state == Cancelled:
		return ErrCancelled
	case token != t.token || agent.Name != t.holder:
		return ErrStaleToken
	case kind == opComplete && t.state == Succeeded, kind == opFail && t.reportedFailed:
	case t.state != Running:
		return ErrStaleToken
	case kind == opRenew:
		t.due = m.now + t.Lease
	case kind == opComplete:
		t.state, t.due, t.result, t.reason = Succeeded, 0, text, ""
	case permanent || t.attempt == t.Attempts:
		t.state, t.due, t.reason, t.reportedFailed = Failed, 0, text, true
	default:
		t.state, t.due, t.reason, t.reportedFailed = Blocked, m.now+time.Second<<(t.attempt-1), text, true
	}
	return nil
}

func (m *model) advance(now time.Duration) {
	m.now = now
	for _, g := range m.graphs {
		for _, t := range g.tasks {
			if t.due == 0 || t.due > now {
				continue
			}
			if t.state == Running {
				t.reason = "the lease expired"
			}
			if t.state, t.due = Ready, 0; t.attempt == t.Attempts {
				t.state = Failed
			}
		}
		g.settle()
	}
}

func (m *model) deadline() (at time.Duration) {
	for _, g := range m.graphs {
		for _, t := range g.tasks {
			if t.due != 0 && (at == 0 || t.due < at) {
				at = t.due
			}
		}
	}
	return at
}
