package graph

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

const ampleRoom = 16 << 20

func newAgent(org, name string, role chain.Role, capabilities ...string) *chain.Agent {
	return &chain.Agent{Name: name, Org: org, Role: role, Key: fmt.Appendf(nil, "%32.32s", name+org), Capabilities: capabilities}
}

// A user is an agent that runs operations on a machine.
type user struct {
	t     testing.TB
	m     *Machine
	agent *chain.Agent
	room  int
	quota int64
}

func newUser(t testing.TB) user {
	return user{t: t, m: New(), agent: newAgent("acme", "ann", chain.Admin), room: ampleRoom}
}

func (u user) as(org, name string, role chain.Role, capabilities ...string) user {
	u.agent = newAgent(org, name, role, capabilities...)
	return u
}

func (u user) withRoom(room int) user {
	u.room = room
	return u
}

func (u user) apply(op []byte) []byte {
	return u.m.Apply(chain.Call{Agent: u.agent, Room: u.room, Quota: u.quota}, op)
}

func (u user) advance(clock time.Duration) { u.m.Advance(chain.Moment{Clock: clock}) }

func result[T any](u user, op []byte) *T {
	u.t.Helper()
	v, err := DecodeResult(u.apply(op))
	if err != nil {
		u.t.Fatalf("refused: %v", err)
	}
	return v.(*T)
}

func submitOp(t testing.TB, name string, tasks ...Task) []byte {
	t.Helper()
	op, err := SubmitOp(name, tasks)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func submitOps(t testing.TB, s Spec, partSize int) [][]byte {
	t.Helper()
	ops, err := SubmitOps(s, partSize)
	if err != nil {
		t.Fatal(err)
	}
	return ops
}

func addOp(t testing.TB, graph string, ifRevision uint64, tasks ...Task) []byte {
	t.Helper()
	op, err := AddOp(graph, tasks, ifRevision)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func spawnOp(t testing.TB, c Claim, tasks ...Task) []byte {
	t.Helper()
	op, err := SpawnOp(c.Graph, c.Task, c.Token, []byte("done"), tasks)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func (u user) used() int64 { return result[Usage](u, UsageOp()).Used }

func (u user) submit(name string, tasks ...Task) *Submitted {
	u.t.Helper()
	return result[Submitted](u, submitOp(u.t, name, tasks...))
}

// claim wants exactly the given ids, which are separated by spaces, in order.
func (u user) claim(f Filter, limit int, want string) []Claim {
	u.t.Helper()
	claims := result[Claims](u, ClaimOp(f, limit)).Claims
	var ids []string
	for _, c := range claims {
		ids = append(ids, c.Task)
	}
	if got := strings.Join(ids, " "); got != want {
		u.t.Fatalf("claimed %q, want %q", got, want)
	}
	return claims
}

func (u user) take(id string) Claim {
	u.t.Helper()
	return u.claim(Filter{}, 1, id)[0]
}

func (u user) moves(op []byte, want State) {
	u.t.Helper()
	if got := result[Transition](u, op); got.State != want {
		u.t.Fatalf("got %+v, want %s", got, want)
	}
}

func (u user) wantTask(graph, task string, want State) *TaskInfo {
	u.t.Helper()
	got := result[TaskInfo](u, GetTaskOp(graph, task))
	if got.State != want {
		u.t.Fatalf("got %+v, want %s", got, want)
	}
	return got
}

func (u user) wantGraph(graph string, want State) *Summary {
	u.t.Helper()
	got := result[Summary](u, GetGraphOp(graph))
	if got.State != want {
		u.t.Fatalf("got %+v, want %s", got, want)
	}
	return got
}

func (u user) refused(op []byte, kind error, words ...string) {
	u.t.Helper()
	b := u.apply(op)
	if len(b) > chain.MinRoom {
		u.t.Fatalf("a refusal of %d bytes", len(b))
	}
	_, err := DecodeResult(b)
	wantError(u.t, err, kind, words...)
}

func (u user) wantIdle() {
	u.t.Helper()
	if at, ok := u.m.Deadline(); ok {
		u.t.Fatalf("a timer is left, due at %v", at)
	}
}

// drain claims and completes until nothing is ready, and returns how many tasks ran.
func (u user) drain() (ran int) {
	for {
		claims := result[Claims](u, ClaimOp(Filter{Queue: AnyQueue}, 1000)).Claims
		if len(claims) == 0 {
			return ran
		}
		for _, c := range claims {
			u.apply(complete(c))
		}
		ran += len(claims)
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	var refusal *Error
	if !errors.Is(err, kind) || !errors.As(err, &refusal) {
		t.Fatalf("got %v, want an *Error of kind %q", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("%q does not mention %q", err, word)
		}
	}
}

func complete(c Claim) []byte { return CompleteOp(c.Graph, c.Task, c.Token, []byte("done")) }
func fail(c Claim) []byte     { return FailOp(c.Graph, c.Task, c.Token, "broke", false) }
func giveUp(c Claim) []byte   { return FailOp(c.Graph, c.Task, c.Token, "hopeless", true) }
func renew(c Claim) []byte    { return RenewOp(c.Graph, c.Task, c.Token) }

func after(id string, parents ...string) Task { return Task{ID: id, After: parents} }

// flat returns n tasks without edges, with 128-byte inputs.
func flat(prefix string, n int) []Task {
	tasks, input := make([]Task, n), make([]byte, 128)
	for i := range tasks {
		tasks[i] = Task{ID: fmt.Sprint(prefix, i), Input: input}
	}
	return tasks
}

// chainOf lists every task before its parent.
func chainOf(n int) []Task {
	tasks := flat("t", n)
	for i := range n - 1 {
		tasks[i].After = []string{tasks[i+1].ID}
	}
	return tasks
}

func joinOf(n int) []Task {
	tasks := flat("t", n)
	for _, t := range tasks[1:] {
		tasks[0].After = append(tasks[0].After, t.ID)
	}
	return tasks
}

// layersOf returns layers of 20 tasks, each after all of the layer before.
func layersOf(n int) []Task {
	const width = 20
	tasks := flat("t", n)
	for i := width; i < n; i++ {
		for _, t := range tasks[i/width*width-width:][:width] {
			tasks[i].After = append(tasks[i].After, t.ID)
		}
	}
	return tasks
}
