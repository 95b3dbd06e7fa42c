package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
)

// pages reads a list to its end in pages of a random size.
func pages[P, E any](tr *trial, agent *chain.Agent, op func(Cursor, int) []byte, open func(*P) ([]E, Cursor)) (all []E) {
	var at Cursor
	for limit := pick(tr, 1, 3, 0); ; {
		entries, next := open(tr.expect(agent, op(at, limit), nil).(*P))
		if all, at = append(all, entries...), next; at == "" {
			return all
		}
	}
}

// compare checks everything that the agent can read of a graph against the model.
func (tr *trial) compare(g *modelGraph, agent *chain.Agent) {
	for _, t := range g.tasks {
		if g.shows(agent, t) {
			tr.compareTask(g, t, agent)
		} else {
			tr.expect(agent, GetTaskOp(g.Name, t.ID), ErrForbidden)
		}
	}
	if t := pick(tr, g.tasks...); g.shows(agent, t) {
		tr.compareParents(g, t, agent)
	} else {
		tr.expect(agent, ParentsOp(g.Name, t.ID, "", 0), ErrForbidden)
	}
	tr.compareGraphList(g.org, agent)
	if !g.shows(agent, nil) {
		for _, op := range [][]byte{GetGraphOp(g.Name), WatchOp(g.Name, "", 0), ListTasksOp(g.Name, TaskFilter{}, "", 0)} {
			tr.expect(agent, op, ErrForbidden)
		}
		return
	}
	state, counts := g.summary()
	if got := tr.expect(agent, GetGraphOp(g.Name), nil).(*Summary); got.State != state || !maps.Equal(got.Counts, counts) || got.Revision != g.revision {
		tr.Fatalf("got %+v, want %s with %v at revision %d", got, state, counts, g.revision)
	}
	tr.compareTaskList(g, agent)
}

func (tr *trial) compareTask(g *modelGraph, t *modelTask, agent *chain.Agent) {
	got := tr.expect(agent, GetTaskOp(g.Name, t.ID), nil).(*TaskInfo)
	waiting := 0
	if t.state == Blocked && t.due == 0 {
		waiting, _, _ = g.parents(t)
	}
	if got.State != t.state || got.Attempt != t.attempt || string(got.Result) != t.result || got.Reason != t.reason ||
		got.Remaining != max(0, t.due-tr.model.now) || got.Priority != t.Priority ||
		(got.Why != "") != (t.state == Blocked || t.state == Ready || t.state == Skipped) ||
		g.shows(agent, nil) && (got.Waiting != waiting || got.Spawned != len(t.spawned)) {
		tr.Fatalf("got %+v, want %+v", got, t)
	}
	if g.shows(agent, nil) {
		return
	}
	for _, other := range g.tasks {
		if !g.shows(agent, other) && (got.SpawnedBy == other.ID || strings.Contains(got.Why, `"`+other.ID+`"`)) {
			tr.Fatalf("%+v gives %q away", got, other.ID)
		}
	}
}

func (tr *trial) compareParents(g *modelGraph, t *modelTask, agent *chain.Agent) {
	want := slices.DeleteFunc(slices.Concat(g.awaits(t)...), func(p *modelTask) bool { return !g.shows(agent, p) })
	got := pages(tr, agent, func(at Cursor, n int) []byte { return ParentsOp(g.Name, t.ID, at, n) },
		func(p *Parents) ([]Parent, Cursor) { return p.Parents, p.Next })
	if !slices.EqualFunc(got, want, func(p Parent, t *modelTask) bool {
		return p.Task == t.ID && p.State == t.state && string(p.Result) == t.result
	}) {
		tr.Fatalf("the parents of %q are %+v, want %d", t.ID, got, len(want))
	}
}

func (tr *trial) compareTaskList(g *modelGraph, agent *chain.Agent) {
	f := TaskFilter{State: pick(tr, "", pick(tr, g.tasks...).state), Queue: pick(tr, "", "ops")}
	var want []TaskEntry
	for _, t := range g.tasks {
		if (f.State == "" || f.State == t.state) && (f.Queue == "" || f.Queue == t.Queue) {
			want = append(want, TaskEntry{Task: t.ID, State: t.state, Queue: t.Queue, Attempt: t.attempt})
		}
	}
	got := pages(tr, agent, func(at Cursor, n int) []byte { return ListTasksOp(g.Name, f, at, n) },
		func(l *TaskList) ([]TaskEntry, Cursor) { return l.Tasks, l.Next })
	if !slices.Equal(got, want) {
		tr.Fatalf("%+v lists %+v, want %+v", f, got, want)
	}
}

func (tr *trial) compareGraphList(org string, agent *chain.Agent) {
	f := GraphFilter{Org: org, Prefix: pick(tr, "", "a", "b", "a1"), State: pick(tr, "", pick(tr, tr.model.graphs...).state())}
	var want []string
	for _, g := range tr.model.graphs {
		if g.shows(agent, nil) && strings.HasPrefix(g.Name, org+"/"+f.Prefix) && (f.State == "" || f.State == g.state()) {
			want = append(want, g.Name)
		}
	}
	slices.Sort(want)
	got := pages(tr, agent, func(at Cursor, n int) []byte { return ListGraphsOp(f, at, n) },
		func(l *GraphList) ([]Summary, Cursor) { return l.Graphs, l.Next })
	if !slices.EqualFunc(got, want, func(s Summary, name string) bool { return s.Graph == name }) {
		tr.Fatalf("%+v lists %+v, want %v", f, got, want)
	}
}

// A watcher knows a graph by its events alone.
type watcher struct {
	at     Cursor
	events int64
	latest map[string]Event
}

func (w *watcher) of(task string) Event {
	if e, ok := w.latest[task]; ok {
		return e
	}
	if task == "" {
		return Event{State: Running}
	}
	return Event{State: Blocked}
}

// follow reads a graph's new events, each of which must be news, and which together must give the model's state.
func (tr *trial) follow(g *modelGraph) {
	if tr.watchers[g] == nil {
		tr.watchers[g] = &watcher{latest: map[string]Event{}}
	}
	w := tr.watchers[g]
	for {
		page := tr.expect(g.owner(), WatchOp(g.Name, w.at, pick(tr, 2, 0)), nil).(*Events)
		for _, e := range page.Events {
			if last := w.of(e.Task); e.State == last.State || e.State == Running && e.Task != "" && last.State != Ready ||
				e.Task != "" && w.of("").State != Running {
				tr.Fatalf("%+v follows %+v", e, last)
			}
			w.latest[e.Task], w.events = e, w.events+1
		}
		if w.at = page.Next; len(page.Events) == 0 {
			if state := g.state(); page.Ended != state.Done() || w.of("").State != state {
				tr.Fatalf("got %+v after %+v of a graph that is %s", page, w.of(""), state)
			}
			break
		}
	}
	for _, t := range g.tasks {
		if e := w.of(t.ID); e.State != t.state || e.Attempt != t.attempt {
			tr.Fatalf("the latest event is %+v, want %+v", e, t)
		}
	}
}

// audit checks that, unless graphs or parts were stored, only events and outputs have changed the charge.
func (tr *trial) audit(stored bool) {
	for _, agent := range trialAgents[2:] {
		fixed := tr.expect(agent, UsageOp(), nil).(*Usage).Used
		for _, g := range tr.model.graphs {
			if g.org == agent.Org {
				fixed -= g.outputs() + tr.watchers[g].events*eventCost
			}
		}
		if fixed < 0 || !stored && fixed != tr.fixed[agent.Org] {
			tr.Fatalf("%s was charged %d bytes for graphs, and now %d", agent.Org, tr.fixed[agent.Org], fixed)
		}
		tr.fixed[agent.Org] = fixed
	}
}
