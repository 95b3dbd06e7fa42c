package history

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

type step struct {
	Call   Call
	Answer Answer
}

// inTurn returns a history in which no two calls overlap.
func inTurn(steps ...step) (ops []Operation) {
	for i, s := range steps {
		ops = append(ops, Operation{Call: s.Call, Answer: s.Answer, Began: time.Unix(int64(2*i), 0), Ended: time.Unix(int64(2*i+1), 0)})
	}
	return ops
}

func claim(token uint64, attempt int) step {
	return step{Call{Verb: Claim}, Answer{Task: "first", Token: token, Attempt: attempt}}
}

func complete(token uint64, result string) step {
	return step{Call{Verb: Complete, Task: "first", Token: token, Result: result}, Answer{State: graph.Succeeded}}
}

func read(state graph.State, token uint64, attempt int, result string) step {
	return step{Call{Verb: Read, Task: "first"}, Answer{State: state, Token: token, Attempt: attempt, Result: result}}
}

func (s step) unknown() step          { return step{s.Call, Answer{Unknown: true}} }
func (s step) refused(err error) step { return step{s.Call, refused(err)} }

var (
	submit = step{Call{Verb: Submit}, Answer{Created: true}}
	brief  = step{Call{Verb: Submit, Brief: true}, Answer{Created: true}}
	cancel = step{Call{Verb: Cancel}, Answer{State: graph.Cancelled}}
	ready  = read(graph.Ready, 0, 0, "")
	second = step{Call{Verb: Claim}, Answer{Task: "second", Token: 9, Attempt: 1}}
)

func TestSoundHistoriesAreAccepted(t *testing.T) {
	for name, steps := range map[string][]step{
		"the first result stands":          {submit, claim(5, 1), complete(5, "a"), complete(5, "b"), read(graph.Succeeded, 5, 1, "a"), second},
		"an unknown call never runs":       {submit, cancel.unknown(), ready},
		"an unknown call runs late":        {submit, claim(0, 0).unknown(), ready, read(graph.Running, 7, 1, "")},
		"a brief lease runs out":           {brief, claim(5, 1), claim(6, 2), complete(5, "a").refused(graph.ErrStaleToken)},
		"a cancelled task takes no result": {submit, claim(5, 1), cancel, complete(5, "a").refused(graph.ErrCancelled)},
		"the next holder completes":        {brief, claim(5, 1), claim(6, 2), complete(6, "a")},
		"a name is taken":                  {submit, brief.refused(graph.ErrExists)},
	} {
		if err := Check(inTurn(steps...), time.Minute); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUnsoundHistoriesAreRejected(t *testing.T) {
	for name, steps := range map[string][]step{
		"a lost submit":               {submit, ready.refused(graph.ErrNotFound)},
		"a graph created twice":       {submit, submit},
		"a stale read":                {submit, claim(5, 1), ready},
		"two holders":                 {submit, claim(5, 1), claim(6, 2)},
		"a token that does not rise":  {brief, claim(5, 1), claim(5, 2)},
		"a late holder accepted":      {brief, claim(5, 1), claim(6, 2), complete(5, "a")},
		"a result replaced":           {submit, claim(5, 1), complete(5, "a"), complete(5, "b"), read(graph.Succeeded, 5, 1, "b")},
		"a child before its parent":   {submit, claim(5, 1), second},
		"a claim after a cancel":      {submit, cancel, claim(5, 1)},
		"a ready task withheld":       {submit, {Call: Call{Verb: Claim}}},
		"an unknown call undone":      {submit, claim(0, 0).unknown(), read(graph.Running, 7, 1, ""), ready},
		"an unknown call run twice":   {brief, claim(0, 0).unknown(), read(graph.Running, 7, 2, "")},
		"an unknown call before time": {submit, read(graph.Cancelled, 0, 0, ""), cancel.unknown()},
	} {
		if err := Check(inTurn(steps...), time.Minute); !errors.Is(err, ErrRejected) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOverlappingCallsGoInEitherOrder(t *testing.T) {
	ops := inTurn(submit, claim(5, 1), ready)
	ops[1].Ended = ops[2].Ended
	if err := Check(ops, time.Minute); err != nil {
		t.Error(err)
	}
}

func TestManyUnknownCallsWithoutEffectAreDecided(t *testing.T) {
	steps := slices.Concat([]step{submit}, slices.Repeat([]step{submit.unknown(), claim(0, 0).unknown()}, 32), []step{ready})
	if err := Check(inTurn(steps...), time.Minute); err != nil {
		t.Error(err)
	}
}

func TestRunningOutOfTimeIsNoPass(t *testing.T) {
	// Brief leases let any subset of these claims have run.
	steps := slices.Concat([]step{brief}, slices.Repeat([]step{claim(0, 0).unknown()}, 64), []step{brief})
	if err := Check(inTurn(steps...), time.Millisecond); !errors.Is(err, ErrUndecided) {
		t.Errorf("got %v", err)
	}
}
