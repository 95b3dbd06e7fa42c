package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func TestCheckNamesTheCause(t *testing.T) {
	long := strings.Repeat("x", MaxName+1)
	ring := chainOf(1000)
	ring[999].After = []string{"t0"}
	routes := flat("t", MaxRoutes+1)
	var needs []string
	for i := range routes {
		routes[i].Queue = routes[i].ID
		needs = append(needs, routes[i].ID)
	}
	for _, c := range []struct {
		name  string
		tasks []Task
		kind  error
		text  string
	}{
		{"g", []Task{after("tail", "a"), after("a", "ok", "b"), after("b", "c"), after("c", "a"), {ID: "ok"}}, ErrCycle, `length 3: "a" after "b" after "c" after "a";`},
		{"g", []Task{after("a", "a")}, ErrCycle, `"a" after "a"`},
		{"g", ring, ErrCycle, `"t31" after (968 more) after "t0"`},
		{"g", []Task{after("a", "gone\n")}, ErrUnknownParent, `graph "g", task "a": unknown parent "gone\n"`},
		{"g", []Task{{ID: "{got}"}, after("b", "gone"), {ID: "{got}"}}, ErrDuplicateTask, `task "{got}": duplicate`},
		{"g", nil, ErrInvalid, "number of tasks must not be zero"},
		{"", []Task{{ID: "a"}}, ErrInvalid, "graph's name must not be empty"},
		{"/g", []Task{{ID: "a"}}, ErrInvalid, "organisation's name must not be empty"},
		{long, []Task{{ID: "a"}}, ErrLimit, "is 256 bytes, but the limit is 255 bytes"},
		{"g", []Task{{}}, ErrInvalid, "id must not be empty"},
		{"g", []Task{{ID: long}}, ErrLimit, "limit is 255 bytes"},
		{"g", []Task{{ID: "a\xff"}}, ErrInvalid, `"a\xff" is not valid UTF-8`},
		{"g", []Task{{ID: "a", Input: make([]byte, MaxInput+1)}}, ErrLimit, `task "a": the input is 65537 bytes, but the limit is 65536`},
		{"g", []Task{{ID: "a", Queue: long}}, ErrLimit, "queue's name"},
		{"g", []Task{{ID: "a", Queue: AnyQueue}}, ErrInvalid, `"*"`},
		{"g", []Task{{ID: "a", Needs: []string{""}}}, ErrInvalid, "capability's name must not be empty"},
		{"g", []Task{{ID: "a", Needs: needs}}, ErrLimit, "limit is 64"},
		{"g", []Task{{ID: "a", When: "always"}}, ErrInvalid, `task "a": unknown trigger "always"`},
		{"g", []Task{{ID: "a", Lease: -time.Second}}, ErrLimit, "is -1s, but the limit is at least 100ms"},
		{"g", []Task{{ID: "a", Lease: MaxLease + 1}}, ErrLimit, "limit is 720h"},
		{"g", []Task{{ID: "a", Attempts: -1}}, ErrLimit, "at least 1"},
		{"g", []Task{{ID: "a", Attempts: 1<<16 + 1}}, ErrLimit, "limit is 10000"},
		{"g", []Task{{ID: "a", Queue: "brix/q"}}, ErrInvalid, `"brix/q" must not contain "/"`},
		{"g", []Task{{ID: "a", Needs: []string{"/gpu"}}}, ErrInvalid, "organisation's name must not be empty"},
		{"g", []Task{{ID: "a", Timeout: -1}}, ErrLimit, "the timeout is -1ns, but the limit is at least 0s"},
		{"g", []Task{{ID: "a", Backoff: MaxWait + 1}}, ErrLimit, "limit is 8760h"},
		{"g", []Task{{ID: "a", Delay: MaxWait + 1}}, ErrLimit, "the delay is"},
		{"g", []Task{{ID: "a", Priority: MaxPriority + 1}}, ErrLimit, "limit is 1000"},
		{"g", []Task{{ID: "a", Priority: -MaxPriority - 1}}, ErrLimit, "at least -1000"},
		{"g", []Task{{ID: "a", Workers: needs}}, ErrLimit, "limit is 128"},
		{"g", []Task{{ID: "a", Readers: []string{"a/b"}}}, ErrInvalid, `must not contain "/"`},
		{"g", routes, ErrLimit, "limit is 4096"},
	} {
		t.Run(c.text, func(t *testing.T) { wantError(t, Check(c.name, c.tasks), c.kind, c.text) })
	}
}

// rawSubmit encodes tasks with one parent each, unchecked, as a faulty client might.
func rawSubmit(name string, ids []string, parents []int) []byte {
	var ts tables
	ts.add(&Task{})
	op := append(append(startOp(opSubmit, name, 0), 0, 0, 1), ts.routes.entries...)
	op = wire.AppendInt(append(append(op, 1), ts.policies.entries...), len(ids))
	for i, id := range ids {
		op = appendParents(append(wire.AppendBytes(op, id), 0, 0), []uint32{uint32(parents[i])})
	}
	return append(op, 0)
}

func TestMachineRefusesABadGraphWhole(t *testing.T) {
	u := newUser(t)
	u.refused(rawSubmit("g", []string{"a", "b"}, []int{1, 0}), ErrCycle, `"acme/g"`, `"a" after "b" after "a"`)
	u.refused(rawSubmit("g", []string{"a", "a"}, []int{1, 0}), ErrDuplicateTask, `"a"`)
	u.refused(rawSubmit("g", []string{"a", "b"}, []int{1, 2}), ErrInvalid)
	op := submitOp(t, "g", Task{ID: "a", Needs: []string{"x"}}, after("b", "a"))
	for n := range op {
		u.refused(op[:n], ErrInvalid, "malformed")
	}
	u.refused(append(op, 0), ErrInvalid, "malformed")
	u.refused(GetGraphOp("g"), ErrNotFound)
}

func TestSubmitAgain(t *testing.T) {
	u := newUser(t)
	tasks := []Task{{ID: "a"}, {ID: "b", Needs: []string{"x", "y"}}, after("c", "a", "b", "a"), {ID: "d"}}
	want := Submitted{Graph: "acme/g", Tasks: 4, Edges: 2, Created: true, Cursor: mark{graph: "acme/g", serial: 1}.cursor()}
	if got := u.submit("g", tasks...); *got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	u.moves(complete(u.take("a")), Succeeded)
	respelt := []Task{
		{ID: "d"},
		after("c", "b", "a"),
		{ID: "b", Needs: []string{"y", "x", "y"}},
		{ID: "a", Input: []byte{}, Queue: DefaultQueue, When: AllSuccess, Lease: DefaultLease, Attempts: DefaultAttempts},
	}
	want.Created = false
	for _, again := range [][]Task{tasks, respelt} {
		if got := u.submit("acme/g", again...); *got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	for _, change := range []func([]Task){
		func(ts []Task) { ts[3].ID = "e" },
		func(ts []Task) { ts[3].Input = []byte("x") },
		func(ts []Task) { ts[3].Queue = "q" },
		func(ts []Task) { ts[1].Needs = []string{"x"} },
		func(ts []Task) { ts[3].When = AllDone },
		func(ts []Task) { ts[3].Lease = time.Hour },
		func(ts []Task) { ts[3].Attempts = 1 },
		func(ts []Task) { ts[3].Timeout = time.Hour },
		func(ts []Task) { ts[3].Backoff = time.Hour },
		func(ts []Task) { ts[3].Delay = time.Hour },
		func(ts []Task) { ts[3].Priority = -1 },
		func(ts []Task) { ts[3].Workers = []string{"brix"} },
		func(ts []Task) { ts[3].Readers = []string{"brix"} },
		func(ts []Task) { ts[2].After = []string{"a"} },
		func(ts []Task) { ts[2].After = []string{"a", "d"} },
		func(ts []Task) { ts[2].After, ts[3].After = []string{"a"}, []string{"b"} },
	} {
		other := slices.Clone(tasks)
		change(other)
		u.refused(submitOp(t, "g", other...), ErrExists, `"acme/g"`)
	}
	u.refused(submitOps(t, Spec{Name: "g", Tasks: tasks, Readers: []string{"brix"}}, 0)[0], ErrExists)
	u.wantTask("g", "a", Succeeded)
}

func TestEverythingAtItsLimitFitsMinRoom(t *testing.T) {
	long := func(last string) string { return strings.Repeat("é", MaxName/2) + last }
	ample := newUser(t).as(long("o"), "ann", chain.Admin, long("n"))
	u, name, id := ample.withRoom(0), long("o")+"/"+long("/"), long("t")
	u.submit(name, Task{ID: id, Input: make([]byte, MaxInput), Queue: long("q"), Needs: []string{long("n")}, Lease: MaxLease, Attempts: MaxAttempts})
	u.refused(ClaimOp(Filter{Queue: long("q")}, 1), ErrNoRoom)
	c := ample.claim(Filter{Queue: long("q")}, MaxClaim, id)[0]
	u.moves(renew(c), Running)
	u.refused(RenewOp(name, id, 1<<63), ErrStaleToken, "9223372036854775808")
	u.refused(GetTaskOp(name, strings.Repeat("x", 5000)), ErrLimit)
	u.refused(CompleteOp(name, id, c.Token, make([]byte, MaxResult+1)), ErrLimit, "limit is 65536")
	u.refused(rawSubmit(name, []string{long("a"), long("b"), long("c")}, []int{1, 2, 0}), ErrCycle, long("a"), "(2 more)")
	u.moves(CompleteOp(name, id, c.Token, make([]byte, MaxResult)), Succeeded)
	u.refused(GetTaskOp(name, id), ErrNoRoom)
	if got := ample.wantTask(name, id, Succeeded); len(got.Result) != MaxResult || len(c.Input) != MaxInput {
		t.Fatalf("a result of %d bytes and an input of %d", len(got.Result), len(c.Input))
	}
}

func TestDeepAndWideGraphs(t *testing.T) {
	const n = 100_001
	u := newUser(t)
	u.submit("join", joinOf(n)...)
	if got := u.wantTask("join", "t0", Blocked); got.Waiting != n-1 || len(got.WaitsFor) != maxListed {
		t.Fatalf("got %+v", got)
	}
	if ran := u.drain(); ran != n {
		t.Fatalf("%d of %d tasks ran", ran, n)
	}
	u.submit("chain", chainOf(n)...)
	u.moves(giveUp(u.take(fmt.Sprint("t", n-1))), Failed)
	if got := u.wantGraph("chain", Failed); got.Counts[Skipped] != n-1 {
		t.Fatalf("got %+v", got)
	}
}

func TestMemoryOfALiveTask(t *testing.T) {
	const n, size, limit = 20_000, 100, 250
	tasks := flat("t", size)
	for _, c := range []struct {
		name  string
		own   int // the bytes of a task's id and input
		build func(user)
	}{
		{"running", len(tasks[size-1].ID) + len(tasks[0].Input), func(u user) {
			for i := range n / size {
				u.submit(fmt.Sprint(i), tasks...)
				result[Claims](u, ClaimOp(Filter{}, size))
			}
		}},
		{"added", len(fmt.Sprint(n)), func(u user) { growByAdding(u, n); u.take("0") }},
	} {
		u, before := newUser(t), liveHeap()
		c.build(u)
		each := (liveHeap()-before)/n - c.own
		t.Logf("%s: %d bytes a task beyond its id and input", c.name, each)
		if charged := int(u.used()) / n; each > limit || each+c.own > 2*charged {
			t.Errorf("%s: the limit is %d, and %d are charged", c.name, limit, charged)
		}
	}
}
