package graph

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// A trial plays random operations on the model and on two machines, whose hash seeds differ.
type trial struct {
	*testing.T
	rng           *rand.Rand
	model         model
	machine, twin *Machine
	results       hash.Hash
	claims        []heldClaim
}

type heldClaim struct {
	Claim
	agent *chain.Agent
}

var trialAgents = []*chain.Agent{
	newAgent("acme", "ann", chain.Admin),
	newAgent("acme", "bob", chain.Admin, "gpu"),
	newAgent("acme", "cy", chain.Admin, "prod", "gpu"),
	newAgent("brix", "dee", chain.Admin, "gpu", "prod"),
}

func pick[T any](tr *trial, from ...T) T { return from[tr.rng.IntN(len(from))] }

func (tr *trial) apply(agent *chain.Agent, op []byte) (any, error) {
	call, mine := chain.Call{Agent: agent, Room: ampleRoom}, bytes.Clone(op)
	got := tr.machine.Apply(call, mine)
	clear(mine) // the machine may keep no reference to it
	if !bytes.Equal(got, tr.twin.Apply(call, op)) {
		tr.Fatalf("two machines disagree on %x", op)
	}
	tr.results.Write(got)
	return DecodeResult(got)
}

func (tr *trial) must(agent *chain.Agent, op []byte) any {
	v, err := tr.apply(agent, op)
	if err != nil {
		tr.Fatal(err)
	}
	return v
}

func (tr *trial) submit() {
	agent := pick(tr, trialAgents...)
	g := &modelGraph{org: agent.Org, name: fmt.Sprint("g", len(tr.model.graphs))}
	tasks, density := make([]Task, 1+tr.rng.IntN(12)), tr.rng.IntN(3)
	for i := range tasks {
		tasks[i] = Task{
			ID: fmt.Sprint("t", i), Input: fmt.Append(nil, tr.rng.Uint32()), When: pick(tr, triggers[:]...),
			Queue: pick(tr, DefaultQueue, DefaultQueue, "ops"), Needs: pick(tr, nil, nil, nil, []string{"gpu"}, []string{"prod", "gpu"}),
			Lease: pick(tr, 2*time.Second, 5*time.Second, time.Minute), Attempts: 1 + tr.rng.IntN(3),
		}
		for range min(i, tr.rng.IntN(2*density+1)) {
			tasks[i].After = append(tasks[i].After, tasks[tr.rng.IntN(i)].ID)
		}
		g.tasks = append(g.tasks, &modelTask{Task: tasks[i], state: Blocked})
	}
	for _, created := range []bool{true, false} {
		tr.rng.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
		if got := tr.must(agent, submitOp(tr, g.name, tasks...)).(*Submitted); got.Created != created {
			tr.Fatalf("got %+v", got)
		}
	}
	g.settle()
	tr.model.graphs = append(tr.model.graphs, g)
}

func (tr *trial) claim() {
	agent, limit := pick(tr, trialAgents...), pick(tr, 1, 1, 2, 4, 20)
	f := Filter{Queue: pick(tr, DefaultQueue, "ops", AnyQueue), Graph: pick(tr, "", "", pick(tr, tr.model.graphs...).name)}
	allowed := tr.model.claimable(agent, f)
	anything := tr.must(agent, ClaimableOp(f)).(*Claimable).Any
	claims := tr.must(agent, ClaimOp(f, limit)).(*Claims).Claims
	if anything != (len(allowed) > 0) || len(claims) != min(limit, len(allowed)) {
		tr.Fatalf("%d tasks are ready, but claimable is %v and a claim of %d got %d", len(allowed), anything, limit, len(claims))
	}
	for _, c := range claims {
		t := allowed[c.Graph+" "+c.Task]
		if t == nil || t.state != Ready {
			tr.Fatalf("%s may not take %+v", agent.Name, c)
		}
		tr.model.begin(t, agent)
		if c.Token != t.token || c.Attempt != t.attempt || c.Lease != t.Lease || !bytes.Equal(c.Input, t.Input) {
			tr.Fatalf("got %+v, want %+v", c, t)
		}
		tr.claims = append(tr.claims, heldClaim{c, agent})
	}
}

// report acts on a recent claim, which may be over, and now and then as another agent.
func (tr *trial) report() {
	if len(tr.claims) == 0 {
		return
	}
	c := pick(tr, tr.claims[max(0, len(tr.claims)-6):]...)
	if c.agent.Org == "acme" && tr.rng.IntN(10) == 0 {
		c.agent = trialAgents[0]
	}
	kind, text, permanent := pick(tr, opComplete, opComplete, opFail, opRenew), fmt.Sprint(tr.rng.Uint64()), tr.rng.IntN(4) == 0
	op := map[byte][]byte{
		opComplete: CompleteOp(c.Graph, c.Task, c.Token, []byte(text)),
		opFail:     FailOp(c.Graph, c.Task, c.Token, text, permanent),
		opRenew:    renew(c.Claim),
	}[kind]
	g := tr.model.graphs[slices.IndexFunc(tr.model.graphs, func(g *modelGraph) bool { return g.org+"/"+g.name == c.Graph })]
	want := tr.model.report(c.agent, g.task(c.Task), kind, c.Token, text, permanent)
	g.settle()
	if got, err := tr.apply(c.agent, op); !errors.Is(err, want) || err == nil && got.(*Transition).State != g.task(c.Task).state {
		tr.Fatalf("got %+v, %v; want %+v, %v", got, err, g.task(c.Task), want)
	}
}

func (tr *trial) cancel(g *modelGraph, id string) {
	g.cancel(id)
	tr.must(newAgent(g.org, "owner", chain.Submitter), CancelOp(g.name, id))
}

func (tr *trial) compare(g *modelGraph) {
	reader := newAgent(g.org, "reader", chain.Reader)
	state, counts := g.summary()
	if got := tr.must(reader, GetGraphOp(g.name)).(*Summary); got.State != state || !maps.Equal(got.Counts, counts) {
		tr.Fatalf("got %+v, want %s with %v", got, state, counts)
	}
	for _, t := range g.tasks {
		got := tr.must(reader, GetTaskOp(g.name, t.ID)).(*TaskInfo)
		waiting, _, _ := g.parents(t)
		if t.state != Blocked || t.attempt > 0 {
			waiting = 0
		}
		if got.State != t.state || got.Attempt != t.attempt || string(got.Result) != t.result || got.Reason != t.reason ||
			got.Waiting != waiting || got.Remaining != max(0, t.due-tr.model.now) {
			tr.Fatalf("got %+v, want %+v", got, t)
		}
	}
}

func playTrial(t *testing.T, seed uint64, results hash.Hash) {
	tr := &trial{T: t, rng: rand.New(rand.NewPCG(seed, 0)), machine: New(), twin: New(), results: results}
	tr.submit()
	for range 300 {
		switch n, g := tr.rng.IntN(100), pick(tr, tr.model.graphs...); {
		case n < 4:
			tr.submit()
		case n < 30:
			tr.claim()
		case n < 82:
			tr.report()
		case n < 95:
			tr.model.advance(tr.model.now + time.Duration(tr.rng.IntN(5))*time.Second/2)
			tr.machine.Advance(tr.model.now)
			tr.twin.Advance(tr.model.now)
		case n < 99:
			tr.cancel(g, pick(tr, g.tasks...).ID)
		default:
			tr.cancel(g, "")
		}
		tr.compare(pick(tr, tr.model.graphs...))
		if at, ok := tr.machine.Deadline(); at != tr.model.deadline() || ok != (at != 0) {
			t.Fatalf("the deadline is %v, %v; want %v", at, ok, tr.model.deadline())
		}
	}
	for _, g := range tr.model.graphs {
		tr.compare(g)
		tr.cancel(g, "")
	}
	left := len(tr.machine.timers.byLength)
	for _, o := range tr.machine.orgs {
		left += len(o.classes) + len(o.shelves)
	}
	if left > 0 {
		t.Fatalf("%d timer lists, classes or shelves outlive their graphs", left)
	}
}

func TestMachineAgreesWithModel(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { playTrial(t, seed, sha256.New()) })
	}
}

// Stored logs are replayed, so a version's results are pinned down to the byte.
func TestResultsOfThisVersionNeverChange(t *testing.T) {
	const want = "graph/1 aa0d11ae2238f18eafebd6bdec6f33a2"
	results := sha256.New()
	for seed := range uint64(5) {
		playTrial(t, seed, results)
	}
	if got := fmt.Sprintf("%s %x", Version, results.Sum(nil)[:16]); got != want {
		t.Fatalf("got %s, want %s: if the machine changed and not the trial, raise Version", got, want)
	}
}
