package registry

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

func written(t testing.TB, state io.WriterTo) []byte {
	var b bytes.Buffer
	if _, err := state.WriteTo(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func randomOp(rng *rand.Rand, step int) []byte {
	name, capability := fmt.Sprint("w", step/40+rng.IntN(4)), fmt.Sprint("c", rng.IntN(3))
	switch n := rng.IntN(20); {
	case n < 4:
		return add(name, []chain.Role{chain.Admin, chain.Worker}[n%2])
	case n < 5:
		return RevokeOp(name)
	case n < 7:
		return rekey(name, fmt.Sprint("key", rng.IntN(40)))
	case n < 14:
		return advertise(name, uint64(1+step/15), capability)
	case n < 17:
		return FindOp(capability, "", 99)
	}
	return ListOp("", 99)
}

func TestARestoredRegistryBehavesAsOneThatNeverWas(t *testing.T) {
	for seed := range uint64(4) {
		rng, u, twin := rand.New(rand.NewPCG(seed, 0)), newAdmin(t), newAdmin(t)
		captured, want := u.Snapshot(), written(t, u.Snapshot())
		for step := range 400 {
			op, at := randomOp(rng, step), start+int64(step)*int64(3*time.Second)
			u.Advance(at)
			twin.Advance(at)
			if !bytes.Equal(u.send(op), twin.send(op)) || u.Size() != twin.Size() {
				t.Fatalf("seed %d, step %d: another result or size", seed, step)
			}
			if rng.IntN(15) > 0 {
				continue
			}
			if !bytes.Equal(written(t, captured), want) {
				t.Fatalf("seed %d, step %d: later operations changed a capture", seed, step)
			}
			captured, want = u.Snapshot(), written(t, twin.Snapshot())
			restored, err := Restore(bytes.NewReader(want), twin.onFence)
			if size := int(u.Size()); err != nil || size > 2*len(want) || size < len(want)/2 {
				t.Fatalf("seed %d, step %d: %d bytes, estimated as %d: %v", seed, step, len(want), size, err)
			}
			twin.Registry = restored
			for name, o := range u.orgs {
				if p := restored.orgs[name]; [...]int{o.agents, o.admins, o.rekeys, o.advertised} != [...]int{p.agents, p.admins, p.rekeys, p.advertised} {
					t.Fatalf("seed %d, step %d: %s has other counts", seed, step, name)
				}
			}
		}
		if len(*u.fences) == 0 || !slices.Equal(*u.fences, *twin.fences) {
			t.Errorf("seed %d: fenced %v and %v", seed, *u.fences, *twin.fences)
		}
	}
}

// Only the race detector can tell if expiry writes to what a capture shares.
func TestACaptureMayBeWrittenWhileAdvertisementsExpire(t *testing.T) {
	u := newAdmin(t)
	u.do(advertise("worker", 1, "a"))
	want, captured, got := written(t, u.Snapshot()), u.Snapshot(), make(chan []byte)
	go func() {
		var b bytes.Buffer
		_, _ = captured.WriteTo(&b) // a failure shows in the bytes
		got <- b.Bytes()
	}()
	if u.Advance(start + int64(time.Hour)); !bytes.Equal(<-got, want) {
		t.Error("the expiry changed the capture")
	}
}

func TestEnteringAnEpochRevivesNoKeyAndKeepsMembersKeysFromAgents(t *testing.T) {
	u, next := newAdmin(t), *file
	u.do(RevokeOp("worker"))
	next.Followers = []chain.Validator{{Name: "f", Org: "new", Key: publicKey("follower")}}
	next.Agents = append(slices.Clone(file.Agents),
		chain.Agent{Name: "again", Org: "org0", Role: chain.Admin, Key: publicKey("worker")},
		chain.Agent{Name: "reader", Org: "org0", Role: chain.Admin, Key: publicKey("usurper")},
		chain.Agent{Name: "first", Org: "new", Role: chain.Admin, Key: publicKey("first")})
	u.Reserve(&next)
	u.refused(add("first", chain.Worker), ErrKeyUsed, "make a new key")
	u.refused(add("follower", chain.Worker), ErrKeyUsed, "make a new key")
	u.Enter(&next)
	u.refused(add("follower", chain.Worker), ErrKeyUsed, "make a new key")
	if u.as("worker").self() != nil || u.as("usurper").self() != nil || u.as("first").self().Org != "new" || !u.HasAgents("new") || u.HasAgents("org2") {
		t.Errorf("org0 has %v", u.all("", 99))
	}
}

func FuzzRestore(f *testing.F) {
	u := newAdmin(f)
	u.do(RevokeOp("reader"), rekey("submitter", "new"), advertise("worker", 1, "a", "b"))
	u.send(advertise("worker", 1, "c"))
	f.Add(written(f, u.Snapshot()))
	ops := [][]byte{ListOp("", 9), FindOp("a", "", 9), advertise("worker", 7, "b"), rekey("worker", "newer"), RevokeOp("worker"), RevokeOp("submitter")}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Restore(bytes.NewReader(data), func(string, string) {})
		if err != nil {
			return
		}
		if !bytes.HasPrefix(data, written(t, r.Snapshot())) {
			t.Fatal("it has two encodings")
		}
		for _, op := range ops {
			r.Apply(chain.Call{Agent: r.Agent(publicKey("admin"))}, op)
		}
		r.Advance(start + int64(time.Hour))
	})
}

func BenchmarkCaptureOf100000Agents(b *testing.B) {
	u := newAdmin(b)
	for i := range 100_000 {
		u.enrol("org0", fmt.Sprint("w", i), chain.Worker, fmt.Appendf(nil, "%32d", i))
	}
	for b.Loop() {
		u.Snapshot()
	}
}
