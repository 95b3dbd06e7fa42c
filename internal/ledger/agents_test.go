package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

func newGraphFixture(t *testing.T) *fixture {
	return &fixture{Ledger: open(t, graph.New()), t: t, tip: cluster.Genesis()}
}

func keyOf(name string) []byte { return chaintest.AgentKey(name)[32:] }

func proof(name, key string) registry.Proof {
	return registry.Prove(cluster.File.ID, "org0", name, chaintest.AgentKey(key))
}

func revoke(name string) string { return string(registry.RevokeOp(name)) }

func rekey(name, key string) string { return string(registry.RekeyOp(name, proof(name, key))) }

func advertise(name string, epoch uint64, ttl time.Duration, capabilities ...string) string {
	return string(registry.AdvertiseOp(name, registry.Advertisement{Epoch: epoch, Capabilities: capabilities, TTL: ttl}))
}

var claim = string(graph.ClaimOp(graph.Filter{}, 1))

func (f *fixture) submit(name string, tasks ...graph.Task) string {
	op, err := graph.SubmitOp(name, tasks)
	if err != nil {
		f.t.Fatal(err)
	}
	return string(op)
}

func decode(result []byte) (any, error) {
	if registry.Owns(result) {
		return registry.DecodeResult(result)
	}
	if membership.Owns(result) {
		return membership.DecodeResult(result)
	}
	return graph.DecodeResult(result)
}

func as[T any](t *testing.T, result []byte) *T {
	t.Helper()
	v, err := decode(result)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*T)
}

func wantRefusal(t *testing.T, result []byte, kind error) {
	t.Helper()
	if v, err := decode(result); !errors.Is(err, kind) {
		t.Errorf("got %+v, %v; want %v", v, err, kind)
	}
}

func TestAFencedKeyDoesNothingMoreInItsRequestOrBlock(t *testing.T) {
	f := newFixture(t)
	own := request("admin", 1, soon, "add", revoke("worker"), rekey("admin", "new"), "add", revoke("reader"))
	outcomes := f.apply(start, own, request("admin", 2, soon, "add"), request("worker", 1, soon, "add"), request("new", 1, soon, "who", "get"))
	f.want(outcomes[1:], "unknown signer[]", "unknown signer[]", "ran[admin 1]")
	wantRefusal(t, outcomes[0].Results[3], registry.ErrFenced)
	wantRefusal(t, outcomes[0].Results[4], graph.ErrForbidden)
	if f.Agent(keyOf("admin")) != nil || f.Agent(keyOf("reader")) == nil || !slices.Equal(f.counter.fenced, []string{"org0/worker", "org0/admin"}) {
		t.Errorf("fenced %q", f.counter.fenced)
	}
	if _, err := f.Read(keyOf("worker"), []byte("get")); !errors.Is(err, ErrUnknownAgent) {
		t.Errorf("a fenced key's read: %v", err)
	}
	f.want(f.apply(soon, own, request("admin", 1, soon, "get")), describe(outcomes[0]), "unknown signer[]")
}

func TestARequestThatRanIsNeverPutDownToAnUnknownSigner(t *testing.T) {
	f, first := newFixture(t), request("worker", 1, soon, "add")
	f.apply(start, first, request("admin", 1, soon, revoke("worker")))
	f.want(f.apply(soon, first), "ran[1]")
	f.want(f.apply(soon+1, first), "untimely[]")
}

func TestCallsCarryTheLiveAdvertisementAndTheQuota(t *testing.T) {
	f := newFixture(t)
	results := f.apply(start, request("admin", 1, soon, "has", advertise("admin", 1, time.Minute, "gpu"), "has", "quota"))[0].Results
	if got := fmt.Sprintf("%s %s %s", results[0], results[2], results[3]); got != "[] [gpu] 4294967296" || f.Tick() != 0 {
		t.Errorf("got %s, and a tick in %v", got, f.Tick())
	}
	has := request("admin", 2, soon, "has")
	f.want(f.apply(soon-1, has), "ran[[gpu]]")
	f.want(f.apply(soon, has), "ran[[]]")
}

func TestAnOperationCostsTheLedgerNoAllocation(t *testing.T) {
	l := open(t, new(idle))
	agent, ops := l.Agent(keyOf("worker")), slices.Repeat([][]byte{[]byte("add")}, 100)
	if n := testing.AllocsPerRun(10, func() { l.runOps(agent, ops, true) }); n > 1 {
		t.Errorf("%v allocations, and only the list of results needs one", n)
	}
}

func TestRegistryReadsLeaveNoStateAndAreServedLocally(t *testing.T) {
	f, resolve := newFixture(t), registry.ResolveOp("org0/worker")
	confirmed := f.apply(start, request("neighbour", 1, soon, string(resolve)))[0].Results[0]
	local, err := f.Read(keyOf("neighbour"), resolve)
	if err != nil || !slices.Equal(local, confirmed) || as[registry.Agent](t, local).At.UnixNano() != start || f.repeats.byID.len() > 0 {
		t.Errorf("got %x and %x, %v", local, confirmed, err)
	}
	if _, err := f.Read(keyOf("admin"), registry.RevokeOp("worker")); !errors.Is(err, ErrNotARead) {
		t.Errorf("a write: %v", err)
	}
}

func TestAKeyThatFillsTheQuotaCanBeRevoked(t *testing.T) {
	f := newFixture(t)
	f.limits.AnswerBytes, f.limits.RepeatBytes = 4*chain.MinRoom, 4*chain.MinRoom
	f.apply(start, request("worker", 1, soon, "add", "fill"))
	f.want(f.apply(start+1, request("worker", 2, soon, revoke("admin")), request("admin", 1, soon, revoke("worker"), "add")), "deferred[]", "deferred[]")
	var statuses []chain.Status
	for id := range uint64(50) {
		statuses = append(statuses, f.apply(f.time+1, request("admin", id, soon, revoke("worker")))[0].Status)
	}
	if f.Agent(keyOf("worker")) != nil || statuses[49] != chain.Deferred {
		t.Errorf("the reserve is missing or endless: %v", statuses)
	}
}

func TestFencingEndsLeasesInTheSameCommit(t *testing.T) {
	for name, fence := range map[string]string{"revoke": revoke("worker"), "rekey": rekey("worker", "new")} {
		t.Run(name, func(t *testing.T) {
			f := newGraphFixture(t)
			outcomes := f.apply(start, request("admin", 1, soon, f.submit("g", graph.Task{ID: "a"}, graph.Task{ID: "b"}), claim), request("worker", 1, soon, claim))
			kept, lost := as[graph.Claims](t, outcomes[0].Results[1]).Claims[0], as[graph.Claims](t, outcomes[1].Results[0]).Claims[0]
			complete := string(graph.CompleteOp("g", lost.Task, lost.Token, nil))

			outcomes = f.apply(start+1, request("admin", 2, soon, fence, string(graph.GetTaskOp("g", lost.Task)), string(graph.GetTaskOp("g", kept.Task))),
				request("worker", 2, soon, complete), request("new", 1, soon, complete))
			results := outcomes[0].Results
			if a, b := as[graph.TaskInfo](t, results[1]), as[graph.TaskInfo](t, results[2]); a.State != graph.Ready || b.State != graph.Running {
				t.Errorf("the fenced agent's task is %s, and the other's %s", a.State, b.State)
			}
			f.want(outcomes[1:2], "unknown signer[]")
			if name == "rekey" {
				wantRefusal(t, outcomes[2].Results[0], graph.ErrStaleToken)
			}
		})
	}
}

// One region is cut off while the home organisation takes a capability away. When it is
// back, it brings the earlier and larger set, still validly signed, and a rival of the new one.
func TestAPartitionLeavesNoSecondViewOfAnAgent(t *testing.T) {
	const ttl, healed = 600 * time.Second, start + int64(90*time.Second)
	east, west := newGraphFixture(t), newGraphFixture(t)
	shell := graph.Task{ID: "t", Needs: []string{"code-exec:shell"}}
	larger := advertise("worker", 1, ttl, "data-read", "code-exec:shell")
	first := request("admin", 1, healed, larger, east.submit("g", shell))
	east.apply(start, first)
	west.apply(start, first)

	withdraw := request("admin", 2, healed, advertise("worker", 2, ttl, "data-read"))
	east.apply(start+1, withdraw)
	resolve := registry.ResolveOp("org0/worker")
	local, _ := west.Read(keyOf("neighbour"), resolve)
	if stale := as[registry.Agent](t, local); stale.Advertisement.Epoch != 1 || stale.At.UnixNano() != start {
		t.Errorf("the cut-off view does not show its age: %+v", stale)
	}

	west.apply(start+1, withdraw)
	for _, f := range []*fixture{east, west} {
		outcomes := f.apply(healed, first, request("admin", 3, healed, larger, advertise("worker", 2, ttl, "data-read", "code-exec:shell")),
			request("worker", 1, healed, claim), request("neighbour", 1, healed, string(resolve)))
		wantRefusal(t, outcomes[1].Results[0], registry.ErrStaleEpoch)
		wantRefusal(t, outcomes[1].Results[1], registry.ErrConflict)
		claims, view := as[graph.Claims](t, outcomes[2].Results[0]).Claims, as[registry.Agent](t, outcomes[3].Results[0])
		if len(claims) > 0 || !slices.Equal(view.Capabilities, []string{"data-read"}) || view.Conflict.Held != view.Advertisement.Digest() {
			t.Errorf("claimed %+v as %+v", claims, view)
		}
		outcomes = f.apply(healed+1, request("admin", 4, healed+1, advertise("worker", 3, ttl, "code-exec:shell")), request("worker", 2, healed+1, claim))
		if len(as[graph.Claims](t, outcomes[1].Results[0]).Claims) != 1 {
			t.Error("a new epoch does not grant the capability")
		}
	}
	if east.History().Statement() != west.History().Statement() {
		t.Error("the regions disagree")
	}
}

func TestReplicasGivenOneLogReachOneDigest(t *testing.T) {
	for seed := range uint64(4) {
		rng, f, twin := rand.New(rand.NewPCG(seed, 0)), newGraphFixture(t), newGraphFixture(t)
		changes, claims := 0, 0
		for i := range uint64(150) {
			at, name := start+int64(i)*int64(time.Second), fmt.Sprint("w", i/10+rng.Uint64N(3))
			needs := []string{fmt.Sprint("c", rng.IntN(2))}
			ad := advertise(name, 1+i/4, time.Duration(1+rng.IntN(9))*time.Second, needs...)
			ops := []string{revoke(name), rekey(name, name+"'"), ad, ad, ad, f.submit(name, graph.Task{ID: "a", Needs: needs}, graph.Task{ID: "b"})}
			reads := []string{string(registry.ListOp("", 99)), string(registry.FindOp(needs[0], "", 99))}
			block := []*chain.Request{
				request("admin", i, at, string(registry.AddOp(name, chain.Worker, proof(name, name))), ops[rng.IntN(len(ops))]),
				request(name, i, at, claim), request(name+"'", i, at, claim), request("reader", i, at, reads...),
			}
			// Only one replica serves local reads, which must make no difference.
			if _, err := twin.Read(keyOf("reader"), []byte(reads[i%2])); err != nil {
				t.Fatal(err)
			}
			if i%13 == seed { // nor must a restart from a snapshot
				restored, err := Restore(bytes.NewReader(written(t, twin.Snapshot())), cluster.File, Only(graph.New))
				if err != nil {
					t.Fatal(err)
				}
				twin.Ledger = restored
			}
			twin.apply(at, block...)
			for _, outcome := range f.apply(at, block...) {
				for _, result := range outcome.Results {
					switch v, _ := decode(result); v := v.(type) {
					case *registry.Change:
						changes++
					case *graph.Claims:
						claims += len(v.Claims)
					}
				}
			}
		}
		if same := f.History().Statement() == twin.History().Statement() && bytes.Equal(written(t, f.Snapshot()), written(t, twin.Snapshot())); !same || changes == 0 || claims == 0 {
			t.Errorf("seed %d: one digest is %v after %d changes and %d claims", seed, same, changes, claims)
		}
	}
}
