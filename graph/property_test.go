package graph

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A trial plays random operations on the model and on two machines, whose hash seeds differ.
// Now and then the twin is replaced by one that is restored from its snapshot.
type trial struct {
	*testing.T
	rng           *rand.Rand
	model         model
	machine, twin *Machine
	results       hash.Hash
	claims        []heldClaim
	watchers      map[*modelGraph]*watcher
	quota         int64            // of the next operation
	fixed         map[string]int64 // each organisation's charge for graphs and parts
	outcomes      map[string]int   // how often each kind of write met each verdict
	names         int
	retention     time.Duration
	outstanding   func() // finishes the machine's snapshot, and checks it
}

type heldClaim struct {
	Claim
	agent *chain.Agent
}

var trialAgents = []*chain.Agent{
	newAgent("acme", "ann", chain.Admin),
	newAgent("acme", "bob", chain.Admin, "gpu"),
	newAgent("acme", "cy", chain.Admin, "prod", "gpu"),
	newAgent("brix", "ann", chain.Admin, "gpu", "prod"),
	newAgent("cole", "dee", chain.Admin, "gpu"),
}

func pick[T any](tr *trial, from ...T) T { return from[tr.rng.IntN(len(from))] }

func (tr *trial) oneIn(n int) bool { return tr.rng.IntN(n) == 0 }

func (tr *trial) apply(agent *chain.Agent, op []byte) (any, error) {
	fresh := *agent
	call, mine := chain.Call{Agent: &fresh, Room: ampleRoom, Quota: tr.quota}, bytes.Clone(op)
	got := tr.machine.Apply(call, mine)
	clear(mine) // the machine may keep no reference to it
	if !bytes.Equal(got, tr.twin.Apply(call, op)) {
		tr.Fatalf("two machines disagree on %x", op)
	}
	tr.results.Write(got)
	tr.quota = 0
	v, err := DecodeResult(got)
	tr.outcomes[fmt.Sprint(op[0], errors.Unwrap(err))]++
	return v, err
}

// expect wants a refusal of that kind, or none.
func (tr *trial) expect(agent *chain.Agent, op []byte, want error) any {
	tr.Helper()
	v, err := tr.apply(agent, op)
	if !errors.Is(err, want) {
		tr.Fatalf("operation %d by %s: got %+v, %v; want %v", op[0], holderName(agent), v, err, want)
	}
	return v
}

func (g *modelGraph) owner() *chain.Agent { return newAgent(g.org, "owner", chain.Submitter) }

func (tr *trial) orgs() []string {
	return pick(tr, nil, nil, nil, nil, []string{"brix"}, []string{"cole", "acme", "brix"})
}

// newTasks returns tasks in any order, whose parents are among them or in the graph.
func (tr *trial) newTasks(g *modelGraph, n int) []Task {
	var ids []string
	for _, t := range g.tasks {
		ids = append(ids, t.ID)
	}
	tasks, density := make([]Task, n), tr.rng.IntN(3)
	for i := range tasks {
		tasks[i] = Task{
			ID: fmt.Sprint("t", len(ids)), Input: bytes.Repeat(fmt.Append(nil, tr.rng.Uint32()), 20), When: pick(tr, triggers[:]...),
			Queue: pick(tr, DefaultQueue, DefaultQueue, "ops"), Priority: pick(tr, 0, 0, 0, -3, 7),
			Needs: pick(tr, nil, nil, nil, nil, nil, nil, []string{"gpu"}, []string{"prod", "acme/gpu"}, []string{"brix/gpu"}),
			Lease: pick(tr, 2*time.Second, 5*time.Second, time.Minute), Attempts: 1 + tr.rng.IntN(3),
			Timeout: pick(tr, 0, 0, 3*time.Second), Backoff: pick(tr, time.Second, 300*time.Millisecond), Delay: pick(tr, 0, 0, 0, time.Second),
			Workers: tr.orgs(), Readers: tr.orgs(),
		}
		for range min(len(ids), tr.rng.IntN(2*density+1)) {
			tasks[i].After = append(tasks[i].After, pick(tr, ids...))
		}
		ids = append(ids, tasks[i].ID)
	}
	return tr.shuffled(tasks)
}

func (tr *trial) shuffled(tasks []Task) []Task {
	tasks = slices.Clone(tasks)
	tr.rng.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	return tasks
}

// send stages a graph's parts, if it has any, in any order and some twice, and returns its last operation.
func (tr *trial) send(g *modelGraph, s Spec) (last []byte, staged bool) {
	ops := submitOps(tr, s, pick(tr, 0, MinPartSize))
	parts := ops[:len(ops)-1]
	for _, k := range tr.rng.Perm(2 * len(parts)) {
		tr.expect(g.owner(), parts[k%len(parts)], nil)
	}
	return ops[len(parts)], len(parts) > 0
}

func (tr *trial) submit() {
	tr.names++
	org := pick(tr, trialAgents[:4]...).Org
	tr.submitAs(org, fmt.Sprint(org, "/", pick(tr, "a", "b"), tr.names))
}

func (tr *trial) submitAs(org, name string) {
	g := &modelGraph{org: org}
	g.Spec = Spec{Name: name, Tasks: tr.newTasks(g, 1+tr.rng.IntN(10)), Workers: tr.orgs(), Readers: tr.orgs()}
	last, staged := tr.send(g, g.Spec)
	tr.expect(g.owner(), GetGraphOp(g.Name), ErrNotFound)
	if staged && len(tr.model.graphs) > 0 && tr.oneIn(4) {
		tr.model.staged[g.Name] = tr.model.now + PartLifetime
		return
	}
	for _, created := range []bool{true, false} {
		if got := tr.expect(g.owner(), last, nil).(*Submitted); got.Created != created {
			tr.Fatalf("got %+v", got)
		}
	}
	g.extend(g.Tasks, nil)
	tr.model.graphs = append(tr.model.graphs, g)
}

func (tr *trial) submitAgain(g *modelGraph) {
	s := g.Spec
	s.Tasks = tr.shuffled(s.Tasks)
	last, _ := tr.send(g, s)
	if got := tr.expect(g.owner(), last, nil).(*Submitted); got.Created || got.Tasks != len(s.Tasks) {
		tr.Fatalf("got %+v", got)
	}
}

func (tr *trial) add(g *modelGraph) {
	tasks, ifRevision := tr.newTasks(g, 1+tr.rng.IntN(3)), pick(tr, 0, g.revision, g.revision, g.revision+1)
	want := g.add(tasks, ifRevision)
	got := tr.expect(g.owner(), addOp(tr, g.Name, ifRevision, tasks...), want)
	if want != nil {
		return
	}
	again := tr.expect(g.owner(), addOp(tr, g.Name, ifRevision, tr.shuffled(tasks)...), nil).(*Revised)
	if got := got.(*Revised); got.Tasks != len(tasks) || got.Revision != g.revision || again.Tasks != 0 || again.Revision != g.revision {
		tr.Fatalf("got %+v, then %+v", got, again)
	}
}

func (tr *trial) rerun(g *modelGraph) {
	ifRevision := pick(tr, 0, g.revision, g.revision, g.revision-1)
	reset, want := g.rerun(ifRevision)
	if got, ok := tr.expect(g.owner(), RerunOp(g.Name, ifRevision), want).(*Revised); ok && (got.Tasks != reset || got.Revision != g.revision) {
		tr.Fatalf("got %+v, want %d reset at revision %d", got, reset, g.revision)
	}
}

func (tr *trial) claim(g *modelGraph) {
	agent, limit, queue := pick(tr, trialAgents...), pick(tr, 1, 1, 2, 4, 20), pick(tr, DefaultQueue, "ops", AnyQueue)
	f := pick(tr, Filter{Queue: queue}, Filter{Queue: g.org + "/" + queue}, Filter{Queue: queue, Graph: g.Name})
	owner := g.org
	if f == (Filter{Queue: queue}) {
		owner = agent.Org
	}
	allowed := tr.model.claimable(agent, owner, queue, f.Graph)
	anything := tr.expect(agent, ClaimableOp(f), nil).(*Claimable).Any
	claims := tr.expect(agent, ClaimOp(f, limit), nil).(*Claims).Claims
	if anything != (len(allowed) > 0) || len(claims) != min(limit, len(allowed)) {
		tr.Fatalf("%d tasks are ready, but claimable is %v and a claim of %d got %d", len(allowed), anything, limit, len(claims))
	}
	for _, c := range claims {
		t := allowed[c.Graph+" "+c.Task]
		if t == nil || t.state != Ready {
			tr.Fatalf("%s may not take %+v", holderName(agent), c)
		}
		for _, other := range allowed {
			if other.state == Ready && other.Priority > t.Priority {
				tr.Fatalf("%+v was taken before %+v", t, other)
			}
		}
		tr.model.begin(t, agent)
		if c.Token != t.token || c.Attempt != t.attempt || c.Lease != t.Lease || c.Timeout != t.Timeout ||
			!bytes.Equal(c.Input, t.Input) || string(c.Checkpoint) != t.checkpoint {
			tr.Fatalf("got %+v, want %+v", c, t)
		}
		tr.claims = append(tr.claims, heldClaim{c, agent})
	}
}

// report acts on a recent claim, which may be over, and now and then as another agent or without quota.
func (tr *trial) report() (spawned bool) {
	if len(tr.claims) == 0 {
		return false
	}
	r := modelReport{
		heldClaim: pick(tr, tr.claims[max(0, len(tr.claims)-pick(tr, 3, 6, 40)):]...), text: strings.Repeat("x", tr.rng.IntN(9)),
		kind: pick(tr, opComplete, opComplete, opSpawn, opFail, opFail, opRenew, opCheckpoint), permanent: tr.oneIn(4), full: tr.oneIn(8),
	}
	if tr.oneIn(10) {
		r.agent = pick(tr, trialAgents...)
	}
	g := tr.model.graphs[slices.IndexFunc(tr.model.graphs, func(g *modelGraph) bool { return g.Name == r.Graph })]
	r.spawn = tr.newTasks(g, 1+tr.rng.IntN(3))
	if tr.oneIn(3) {
		r.spawn[0].After = append(r.spawn[0].After, r.Task)
	}
	spawn, err := SpawnOp(r.Graph, r.Task, r.Token, []byte(r.text), r.spawn)
	if err != nil {
		tr.Fatal(err)
	}
	op := map[byte][]byte{
		opComplete:   CompleteOp(r.Graph, r.Task, r.Token, []byte(r.text)),
		opFail:       FailOp(r.Graph, r.Task, r.Token, r.text, r.permanent),
		opCheckpoint: CheckpointOp(r.Graph, r.Task, r.Token, []byte(r.text)),
		opRenew:      renew(r.Claim),
		opSpawn:      spawn,
	}[r.kind]
	if r.full {
		tr.quota = 1
	}
	revision := g.revision
	if got, ok := tr.expect(r.agent, op, tr.model.report(g, r)).(*Transition); ok && got.State != g.task(r.Task).state {
		tr.Fatalf("got %+v, want %+v", got, g.task(r.Task))
	}
	return g.revision != revision
}

func (tr *trial) cancel(g *modelGraph, id string) {
	g.cancel(id)
	tr.expect(g.owner(), CancelOp(g.Name, id), nil)
}

func (tr *trial) fence(agent *chain.Agent) {
	tr.model.fence(agent)
	tr.machine.Fence(agent.Org, agent.Name)
	tr.twin.Fence(agent.Org, agent.Name)
}

// advance reports whether retention has deleted a graph.
func (tr *trial) advance(by time.Duration) bool {
	tr.model.advance(tr.model.now + by)
	at := chain.Moment{Clock: tr.model.now, Time: tr.time(), Retention: tr.retention}
	tr.machine.Advance(at)
	tr.twin.Advance(at)
	return tr.expire()
}

// step does one thing, and reports whether that may change what is charged for graphs and parts.
func (tr *trial) step() (stores bool) {
	switch n, g := tr.rng.IntN(204), pick(tr, tr.model.graphs...); {
	case n < 4:
		tr.submit()
		return true
	case n < 10:
		tr.add(g)
		return true
	case n < 11:
		tr.advance(PartLifetime / 2)
		return true
	case n < 13:
		tr.submitAgain(g)
	case n < 60:
		tr.claim(g)
	case n < 160:
		return tr.report()
	case n < 180:
		staged := len(tr.model.staged)
		return tr.advance(time.Duration(tr.rng.IntN(5))*time.Second/2) || len(tr.model.staged) != staged
	case n < 183:
		tr.fence(pick(tr, trialAgents...))
	case n < 192:
		tr.rerun(g)
	case n < 197:
		tr.cancel(g, pick(tr, g.tasks...).ID)
	case n < 200:
		tr.cancel(g, "")
	default:
		return tr.delete(g)
	}
	return false
}

func playTrial(t *testing.T, seed uint64, results hash.Hash, outcomes map[string]int) {
	tr := &trial{
		T: t, rng: rand.New(rand.NewPCG(seed, 0)), machine: New(), twin: New(), results: results, outcomes: outcomes,
		model: model{staged: map[string]time.Duration{}}, watchers: map[*modelGraph]*watcher{}, fixed: map[string]int64{},
	}
	tr.retention = pick(tr, 0, 0, 4*time.Second, time.Minute)
	tr.submit()
	for stores, steps := true, 0; steps < 300; stores, steps = tr.step(), steps+1 {
		for _, g := range tr.model.graphs {
			tr.model.settle(g)
			tr.follow(g)
			tr.noteEnd(g)
		}
		tr.snapshots()
		tr.audit(stores)
		tr.compare(pick(tr, tr.model.graphs...), pick(tr, trialAgents...))
		if at, ok := tr.machine.Deadline(); at != tr.model.deadline() || ok != (at != 0) {
			t.Fatalf("the deadline is %v, %v; want %v", at, ok, tr.model.deadline())
		}
	}
	for _, g := range tr.model.graphs {
		tr.model.settle(g)
		tr.compare(g, g.owner())
		tr.cancel(g, "")
	}
	tr.retention = 0
	tr.advance(PartLifetime)
	left := len(tr.machine.timers.byLength) + len(tr.machine.uploads.byKey)
	for _, o := range tr.machine.orgs {
		left += len(o.classes) + len(o.shelves)
	}
	if left > 0 {
		t.Fatalf("%d timer lists, uploads, classes or shelves outlive their graphs", left)
	}
	tr.deleteAll()
}

func TestMachineAgreesWithModel(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { playTrial(t, seed, sha256.New(), outcomes) })
	}
	for kind, verdicts := range map[byte][]error{
		opSeal: {nil}, opDelete: {nil, ErrState}, opWatch: {nil, ErrCompacted}, opAdd: {nil, ErrRevision, ErrState}, opRerun: {nil, ErrRevision, ErrState},
		opSpawn:      {nil, ErrCycle, ErrQuota, ErrForbidden, ErrStaleToken},
		opCheckpoint: {nil, ErrQuota, ErrCancelled, ErrStaleToken}, opGetTask: {nil, ErrForbidden},
	} {
		for _, verdict := range verdicts {
			if outcomes[fmt.Sprint(kind, verdict)] == 0 {
				t.Errorf("no trial had operation %d end in %v", kind, verdict)
			}
		}
	}
}

// Stored logs are replayed, so a version's results are pinned down to the byte.
func TestResultsOfThisVersionNeverChange(t *testing.T) {
	const want = "graph/1 4a09b2c624b38b096354d2f2c7a50dbd"
	results := sha256.New()
	for seed := range uint64(5) {
		playTrial(t, seed, results, map[string]int{})
	}
	if got := fmt.Sprintf("%s %x", Version, results.Sum(nil)[:16]); got != want {
		t.Fatalf("got %s, want %s: if the machine changed and not the trial, raise Version", got, want)
	}
}
