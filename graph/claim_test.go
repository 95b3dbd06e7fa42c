package graph

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

func TestGraphsTakeTurns(t *testing.T) {
	u := newUser(t).as("acme", "ann", chain.Admin, "gpu")
	u.submit("big", flat("a", 500)...)
	u.submit("small", flat("b", 2)...)
	u.submit("gated", Task{ID: "c0", Needs: []string{"gpu"}}, Task{ID: "c1", Needs: []string{"gpu"}})
	u.take("a0")
	u.take("b0")
	u.claim(Filter{}, 6, "c0 a1 b1 c1 a2 a3")
	u.submit("late", flat("d", 3)...)
	u.claim(Filter{}, 17, "a4 a5 d0 d1 a6 a7 d2 a8 a9 a10 a11 a12 a13 a14 a15 a16 a17")
}

func TestPriorityComesBeforeTurns(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "low", Priority: -1}, Task{ID: "g0"}, Task{ID: "g1", Priority: 5}, Task{ID: "g2", Priority: 5})
	u.submit("h", Task{ID: "h0"}, Task{ID: "h1", Priority: 5}, Task{ID: "h2", Priority: 5}, Task{ID: "top", Priority: MaxPriority})
	u.claim(Filter{}, 9, "top g1 h1 g2 h2 g0 h0 low")
}

func TestFilters(t *testing.T) {
	u := newUser(t)
	for _, g := range []string{"g", "h"} {
		u.submit(g, Task{ID: g + "1"}, Task{ID: g + "2", Queue: "ops"}, Task{ID: g + "3", Queue: "web"})
	}
	u.claim(Filter{Graph: "not yet"}, 9, "")
	u.claim(Filter{Queue: "none"}, 9, "")
	u.claim(Filter{Queue: "ops", Graph: "acme/h"}, 9, "h2")
	u.claim(Filter{}, 9, "g1 h1")
	u.claim(Filter{Queue: AnyQueue, Graph: "h"}, 9, "h3")
	u.claim(Filter{Queue: AnyQueue}, 9, "g2 g3")
	u.refused(ClaimOp(Filter{}, 0), ErrInvalid, "zero")
	u.refused(ClaimOp(Filter{}, -1), ErrLimit, "at least 1")
	u.refused(ClaimOp(Filter{}, MaxClaim+1), ErrLimit, "limit is 10000")
}

func TestNeedsGateWithoutBlocking(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "both", Needs: []string{"gpu", "prod"}}, Task{ID: "gpu", Needs: []string{"gpu"}}, Task{ID: "free"})
	u.as("evil", "eve", chain.Worker, "gpu", "prod").claim(Filter{}, 9, "")
	u.claim(Filter{}, 9, "free")
	u.as("acme", "bob", chain.Worker, "gpu", "gpu", "").claim(Filter{}, 9, "gpu")
	u.as("acme", "cy", chain.Worker, "prod", "gpu").claim(Filter{}, 9, "both")
}

func TestClaimTakesWhatFits(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "a", Input: make([]byte, 600)}, Task{ID: "b", Input: make([]byte, 300)}, Task{ID: "c", Input: make([]byte, 2000)})
	tight := u.withRoom(chain.MinRoom)
	b := tight.claim(Filter{}, 9, "a b")[1]
	tight.refused(ClaimOp(Filter{}, 9), ErrNoRoom)
	if c := u.take("c"); c.Attempt != 1 || c.Token != b.Token+1 {
		t.Fatalf("the refusal left a trace: attempt %d, token %d", c.Attempt, c.Token)
	}
}

// everyOp returns the operations that name a graph, of which the first writeOps write.
func everyOp(t testing.TB, graph, task string) [][]byte {
	parts := submitOps(t, Spec{Name: graph + "2", Tasks: flat("t", 10)}, MinPartSize)
	return [][]byte{
		submitOp(t, graph, Task{ID: task}), parts[0], parts[len(parts)-1], addOp(t, graph, 0, after("new", task)),
		RerunOp(graph, 0), DeleteOp(graph), CancelOp(graph, task),
		ClaimOp(Filter{Graph: graph}, 1), CompleteOp(graph, task, 1, []byte("r")), FailOp(graph, task, 1, "why", false),
		RenewOp(graph, task, 1), CheckpointOp(graph, task, 1, []byte("c")),
		spawnOp(t, Claim{Graph: graph, Task: task, Token: 1}, after("new", task)),
		ClaimableOp(Filter{Graph: graph}),
		GetGraphOp(graph), GetTaskOp(graph, task), ParentsOp(graph, task, "", 0), WatchOp(graph, "", 0),
		WatchOp(graph, mark{graph: "acme/g", serial: 1}.cursor(), 0), ListTasksOp(graph, TaskFilter{}, "", 0),
		ListGraphsOp(GraphFilter{Org: "acme"}, "", 0), OutlineOp(graph, "", 0), UsageOp(),
	}
}

const writeOps = 13

func TestOtherOrganisationsLearnNothing(t *testing.T) {
	for _, sibling := range []Task{{ID: "other"}, {ID: "other", Queue: "q", Workers: []string{"evil"}}} {
		u := newUser(t)
		u.submit("g", Task{ID: "t"}, Task{ID: "ready"}, sibling)
		u.moves(renew(u.take("t")), Running)
		eve, elsewhere := u.as("evil", "eve", chain.Admin), newUser(t).as("evil", "eve", chain.Admin)
		elsewhere.as("brix", "bo", chain.Admin).submit("h", Task{ID: "t"}) // cursors show how many graphs there have been
		for _, op := range append(everyOp(t, "acme/g", "t"), GetTaskOp("acme/g", "missing"), ClaimOp(Filter{Queue: "acme/default"}, 1)) {
			if !bytes.Equal(eve.apply(op), elsewhere.apply(op)) {
				t.Errorf("operation %d shows that the graph exists", op[0])
			}
		}
		eve.refused(GetGraphOp("acme/g"), ErrForbidden)
		eve.claim(Filter{Queue: AnyQueue}, 1, "")
		eve.refused(GetGraphOp("g"), ErrNotFound, `"evil/g"`)
		if got := eve.submit("g", Task{ID: "other"}); got.Graph != "evil/g" || !got.Created {
			t.Fatalf("got %+v", got)
		}
		u.as("acme/g", "mal", chain.Admin).refused(GetGraphOp("g"), ErrForbidden)
		u.as("acm", "mal", chain.Admin).refused(CancelOp("acme/g", ""), ErrForbidden)
	}
}

func TestRoles(t *testing.T) {
	// One mark for each of everyOp: may the role run it?
	for role, may := range map[chain.Role]string{
		chain.Admin:     "yyyyyyyyyyyyyyyyyyyyyyy",
		chain.Submitter: "yyyyyyy-------yyyyyyyyy",
		chain.Worker:    "-------yyyyyyyyyyyyyyyy",
		chain.Reader:    "--------------yyyyyyyyy",
	} {
		for i, op := range everyOp(t, "g", "t") {
			u := newUser(t)
			u.submit("g", Task{ID: "t"})
			u.take("t")
			if u = u.as("acme", "ann", role); may[i] == '-' {
				u.refused(op, ErrForbidden, "role")
			} else if _, err := DecodeResult(u.apply(op)); err != nil && op[0] != opSeal && op[0] != opRerun && op[0] != opDelete || errors.Is(err, ErrForbidden) {
				t.Errorf("%s, operation %d: %v", role, op[0], err)
			}
			if want := i < writeOps; u.m.Writes(op) != want {
				t.Errorf("operation %d: Writes is not %v", op[0], want)
			}
		}
	}
}

func TestReadsRunConcurrently(t *testing.T) {
	u := newUser(t)
	u.submit("g", flat("t", 2)...)
	u.take("t0")
	var readers sync.WaitGroup
	for _, op := range append(everyOp(t, "g", "t0")[writeOps:], GetTaskOp("g", "x"), ClaimableOp(Filter{}), nil) {
		want := u.apply(op)
		for range 2 {
			readers.Go(func() {
				if _, ok := u.m.Deadline(); !ok || !bytes.Equal(u.apply(op), want) {
					t.Errorf("reading %x again gave another answer", op)
				}
			})
		}
	}
	readers.Wait()
}

func TestNothingIsAllocatedForATask(t *testing.T) {
	const size, limit = 1000, 50
	u := newUser(t)
	tasks, claim := flat("t", size), ClaimOp(Filter{}, size)
	// AllocsPerRun runs twice, and tokens count from 1.
	var rounds [2][][]byte
	for round := range rounds {
		name := fmt.Sprint(round)
		rounds[round] = [][]byte{submitOp(t, name, tasks...), claim}
		for i, task := range tasks {
			rounds[round] = append(rounds[round], CompleteOp(name, task.ID, uint64(round*size+i+1), []byte("ok")))
		}
	}
	round := 0
	allocations := testing.AllocsPerRun(1, func() {
		for _, op := range rounds[round] {
			u.apply(op)
		}
		round++
	})
	u.wantGraph("1", Succeeded)
	if allocations > limit {
		t.Fatalf("%v allocations for %d tasks", allocations, size)
	}
}
