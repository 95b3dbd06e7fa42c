package history

import (
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/hotgraph/hotgraph/graph"
)

// A state is one graph.
type state struct {
	exists, brief bool
	tasks         [len(Tasks)]task
	// issued is the highest token that anybody has seen.
	issued uint64
	// over is set by the nil call that follows every answer. Unknown calls that never ran come after that.
	over bool
}

type task struct {
	state   graph.State
	attempt int
	token   uint64 // zero while nobody has seen it
	result  string
}

var model = porcupine.NondeterministicModel{
	Init: func() []any { return []any{state{}} },
	Step: func(before, call, answer any) (after []any) {
		if call == nil || before.(state).over {
			return []any{state{over: true}}
		}
		for _, s := range before.(state).withLapses() {
			// An unknown call that changes nothing waits for the end. Else each subset of those would be tried at each step.
			if was, got := s, answer.(Answer); s.step(call.(Call), got) == got || got.Unknown && s != was {
				after = append(after, s)
			}
		}
		return after
	},
}

// withLapses returns the states that time alone may lead to.
func (s state) withLapses() []state {
	states := []state{s}
	for i, t := range s.tasks {
		if s.brief && t.state == graph.Running {
			s.tasks[i] = task{state: graph.Ready, attempt: t.attempt}
			states = append(states, s)
		}
	}
	return states
}

// step runs a call and returns the right answer. It looks at the real one only for a token, which it cannot foresee.
func (s *state) step(call Call, got Answer) Answer {
	i := slices.Index(Tasks[:], call.Task)
	switch {
	case call.Verb == Submit:
		return s.submit(call.Brief)
	case call.Verb == Claim:
		return s.claim(got.Token)
	case !s.exists:
		return refused(graph.ErrNotFound)
	case call.Verb == Complete:
		return s.complete(i, call)
	case call.Verb == Cancel && i < 0:
		s.end(1, graph.Cancelled)
		s.end(0, graph.Cancelled)
	case call.Verb == Cancel:
		s.end(i, graph.Cancelled)
		return Answer{State: s.tasks[i].state}
	case i >= 0:
		return s.read(&s.tasks[i], got.Token)
	}
	return Answer{State: s.outcome()}
}

func (s *state) submit(brief bool) Answer {
	switch {
	case !s.exists:
		*s = state{exists: true, brief: brief, tasks: [...]task{{state: graph.Ready}, {state: graph.Blocked}}}
		return Answer{Created: true}
	case s.brief != brief:
		return refused(graph.ErrExists)
	}
	return Answer{}
}

func (s *state) claim(token uint64) Answer {
	for i := range s.tasks {
		if t := &s.tasks[i]; t.state == graph.Ready {
			t.state, t.attempt = graph.Running, t.attempt+1
			return Answer{Task: Tasks[i], Token: s.reveal(t, token), Attempt: t.attempt}
		}
	}
	return Answer{}
}

// reveal returns the token of a task's attempt. One that nobody has seen may be any above the earlier ones.
func (s *state) reveal(t *task, seen uint64) uint64 {
	if t.token == 0 && seen > s.issued {
		t.token, s.issued = seen, seen
	}
	if t.token == 0 {
		return s.issued + 1
	}
	return t.token
}

func (s *state) complete(i int, call Call) Answer {
	switch t := &s.tasks[i]; {
	case t.state == graph.Cancelled:
		return refused(graph.ErrCancelled)
	case t.token != call.Token:
		return refused(graph.ErrStaleToken)
	case t.state == graph.Running:
		t.result = call.Result
		s.end(i, graph.Succeeded)
	}
	return Answer{State: graph.Succeeded}
}

func (s *state) end(i int, how graph.State) {
	if s.tasks[i].state.Done() {
		return
	}
	s.tasks[i].state = how
	if child := &s.tasks[1]; child.state == graph.Blocked {
		if child.state = graph.Skipped; how == graph.Succeeded {
			child.state = graph.Ready
		}
	}
}

func (s *state) read(t *task, token uint64) Answer {
	answer := Answer{State: t.state, Attempt: t.attempt, Result: t.result}
	if t.state == graph.Running || t.state == graph.Succeeded {
		answer.Token = s.reveal(t, token)
	}
	return answer
}

func (s *state) outcome() graph.State {
	switch first, second := s.tasks[0].state, s.tasks[1].state; {
	case !first.Done() || !second.Done():
		return graph.Running
	case second == graph.Succeeded:
		return graph.Succeeded
	}
	return graph.Cancelled
}
