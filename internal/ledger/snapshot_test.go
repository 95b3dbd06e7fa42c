package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

// A workload makes requests that touch every part of the state.
type workload struct {
	*node
	*rand.Rand
	sent []*chain.Request
}

func (w *workload) pick(from ...string) string { return from[w.IntN(len(from))] }

func (w *workload) edit(c *chain.Cluster) {
	fresh := fmt.Sprint("m", w.ids)
	switch last := len(c.Validators) - 1; w.IntN(6) {
	case 0:
		c.Followers = append(c.Followers, joiner(fresh))
	case 1:
		c.Validators = c.Validators[:max(last, 4)]
	case 2:
		v := &c.Validators[w.IntN(last)]
		v.Key, v.BLSKey, v.Fence = keyOf(fresh), []byte(fresh), v.Fence+1
	case 3:
		c.Machine = w.pick("test/1", "test/2")
	case 4:
		c.Agents = []chain.Agent{{Name: "admin", Org: fresh, Role: chain.Admin, Key: keyOf(fresh)}}
	default:
		c.Limits.Retention, c.Limits.LeaseStep = chain.Duration(1+w.IntN(9))*1e9, chain.Duration(1+w.IntN(3))*1e9
	}
}

func (w *workload) request() *chain.Request {
	name, admin := fmt.Sprint("w", w.tip.Height/20+w.Uint64N(3)), w.pick("admin", "neighbour")
	list, err := w.Read(keyOf("reader"), membership.ListOp())
	if err != nil {
		w.t.Fatal(err)
	}
	state, _ := membership.DecodeResult(list)
	switch n, open := w.IntN(20), state.(*membership.State).Proposals; {
	case n < 3 && len(w.sent) > 0:
		return w.sent[max(0, len(w.sent)-1-w.IntN(120))]
	case n < 7:
		ad := advertise(name, 1+w.tip.Height/8, time.Duration(1+w.IntN(20))*time.Second, w.pick("a", "b"))
		return w.by("admin", string(registry.AddOp(name, chain.Worker, proof(name, name))), w.pick(ad, ad, ad, revoke(name), rekey(name, name+"'")))
	case n < 9:
		return w.by(admin, w.propose(w.edit))
	case n < 11 && len(open) > 0:
		id := open[w.IntN(len(open))].ID
		return w.by(admin, w.pick(string(membership.ApproveOp(id)), string(membership.ApproveOp(id)), string(membership.WithdrawOp(id))))
	case n < 12 && len(w.cluster.Followers) > 0:
		return w.by(w.cluster.Followers[0].Name, string(membership.ReadyOp(w.cluster.Epoch)))
	case n < 14:
		return w.by("reader", string(membership.ListOp()), string(registry.ListOp("", 99)), string(registry.FindOp("a", "", 99)), "clock")
	}
	return w.by(w.pick("worker", name, name+"'"), "add", "has")
}

func TestALedgerRestoredAtRandomPointsIsOneThatNeverWas(t *testing.T) {
	var epochs, due, promotions int
	for seed := range uint64(6) {
		file, local := founding(), founding()
		file.Limits.SnapshotBytes, local.Limits.SnapshotBytes = 16<<10, 16<<10
		local.Validators[2].PeerAddress, local.Validators[0].Possession = "proxy:1", []byte("stale")
		w, twin := &workload{node: newNode(t, file), Rand: rand.New(rand.NewPCG(seed, 0))}, newNode(t, local)
		captured, want := w.Snapshot(), twin.state()
		for range 200 {
			requests := []*chain.Request{w.request(), w.request(), w.request()}
			w.sent, w.skip, w.now = append(w.sent, requests...), w.Uint64N(8)/6*2, w.now+w.Int64N(2e9)
			validators := len(w.cluster.Validators)
			block, batches := w.child(requests...)
			result := w.apply(block, batches)
			tip, leaders := w.Tip()
			other := twin.apply(block, batches)
			if otherTip, otherLeaders := twin.Tip(); !reflect.DeepEqual(result, other) || tip.Hash != otherTip.Hash || !reflect.DeepEqual(leaders, otherLeaders) {
				t.Fatalf("seed %d, height %d: got %+v and %+v", seed, block.Height, result, other)
			}
			if result.Next != nil {
				epochs, promotions = epochs+1, promotions+max(0, len(result.Next.Validators)-validators)
			} else if result.Snapshot {
				due++
			}
			if w.IntN(6) > 0 && (result.Next == nil || w.IntN(2) > 0) {
				continue
			}
			// The capture is written late, so that later blocks would show in it.
			if !bytes.Equal(written(t, captured), want) {
				t.Fatalf("seed %d, before height %d: the snapshots differ", seed, block.Height)
			}
			captured, want = w.Snapshot(), twin.state()
			edited := *twin.cluster
			edited.Validators = slices.Clone(edited.Validators)
			edited.Validators[0].ClientAddress = "proxy:2"
			twin.open(want, &edited)
		}
		if !bytes.Equal(w.state(), twin.state()) || w.History().Statement() != twin.History().Statement() {
			t.Errorf("seed %d: the last snapshots differ", seed)
		}
	}
	if epochs < 50 || due < 50 || promotions < 5 {
		t.Errorf("only %d epochs, %d promotions and %d other snapshots", epochs, promotions, due)
	}
}

func TestSnapshotsAreDueByLogWeightAgainstLiveSize(t *testing.T) {
	file := founding()
	file.Limits.SnapshotBytes = 80 << 10
	n := newNode(t, file)
	gap := func() (blocks int) {
		for blocks = 1; !n.block().Snapshot; {
			blocks++
		}
		return blocks
	}
	if small := gap(); small != 11 {
		t.Errorf("with next to no state, %d empty blocks of 8 KiB make a snapshot", small)
	}
	for range 20 {
		if n.block(n.by("worker", "pad", strings.Repeat("x", padding))).Snapshot {
			t.Fatal("a snapshot of a state that only grows")
		}
	}
	gap()
	// The log must outweigh the 1,280 KiB of state, and 80 KiB more.
	if large := gap(); large < 170 || large > 175 {
		t.Errorf("with a large state, %d empty blocks make a snapshot", large)
	}
	if !n.block(n.by("worker", "drop")).Snapshot {
		t.Error("no snapshot when the state had gone")
	}
}

func TestTheHistoryStaysBounded(t *testing.T) {
	file := founding()
	file.Limits.ReissueBlocks = 1024
	n := newNode(t, file)
	record := n.block(n.by("worker", "add")).Record
	for height := 2; height <= 3500; height++ {
		if n.block(); height%500 == 0 {
			n.restore()
			_, err := n.History().Prove(cluster.Set, record, 0, cluster.Certify(n.History().Statement()))
			if errors.Is(err, chain.ErrPruned) != (height >= 2048) || len(n.state()) > 2048*32+4096 {
				t.Fatalf("height %d: %d bytes, and %v", height, len(n.state()), err)
			}
		}
	}
}

// busyNode has something in every section of its snapshot.
func busyNode(t testing.TB) *node {
	n := newNode(t, founding())
	n.change(func(c *chain.Cluster) { c.Followers = append(c.Followers, joiner("f")) })
	n.skip = 2
	n.block(n.by("admin", "add", revoke("reader"), advertise("worker", 1, time.Minute, "a"), n.propose(upgrade)))
	return n
}

func TestRestoreRefusesACutSnapshotAndAnotherEpoch(t *testing.T) {
	n := busyNode(t)
	state := n.state()
	for cut := range len(state) {
		if _, err := Restore(bytes.NewReader(state[:cut]), n.cluster, strictly); err == nil {
			t.Fatalf("restored %d bytes of %d", cut, len(state))
		}
	}
	if _, err := Restore(bytes.NewReader(state), founding(), strictly); !strings.Contains(fmt.Sprint(err), "belongs to epoch 2") {
		t.Errorf("another epoch: %v", err)
	}
	state[4+len(magic)]++
	if _, err := Restore(bytes.NewReader(state), n.cluster, strictly); !strings.Contains(fmt.Sprint(err), "format version 2") {
		t.Errorf("another version: %v", err)
	}
}

func TestAFailedWriteReleasesTheMachine(t *testing.T) {
	n := busyNode(t)
	for range 500 { // more than the buffer holds, so that the write fails before the machine's turn
		n.block(n.by("worker", "add"))
		n.now -= int64(time.Second) - 1
	}
	reader, writer := io.Pipe()
	reader.CloseWithError(io.ErrShortWrite)
	if _, err := n.Snapshot().WriteTo(writer); !errors.Is(err, io.ErrShortWrite) || n.machine.(*strict).captured.Load() {
		t.Errorf("got %v, and the machine is still captured: %t", err, n.machine.(*strict).captured.Load())
	}
}

func FuzzRestore(f *testing.F) {
	n := busyNode(f)
	f.Add(n.state())
	requests := []*chain.Request{
		n.by("admin", "add", revoke("worker"), string(membership.ListOp()), string(registry.ListOp("", 9))),
		n.by("neighbour", n.propose(upgrade)), n.by("f", string(membership.ReadyOp(2))),
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var l *Ledger
		var err error
		// The wider bound is for the registry, in which a capability of two bytes gets an index of its own.
		fuzztest.BoundTextAllocation(t, data, func() { l, err = Restore(bytes.NewReader(data), n.cluster, strictly) })
		if err != nil {
			return
		}
		restored := &node{Ledger: l, t: t, now: n.now}
		restored.restore()
		restored.block(requests...)
	})
}

func BenchmarkCaptureOfAMillionRepeats(b *testing.B) {
	n := newNode(b, founding())
	for i := range 1_000_000 {
		r := &repeat{expires: int64(i), org: "org0"}
		copy(r.id.id[:], fmt.Sprint(i))
		n.repeats.keep(r)
	}
	for b.Loop() {
		n.Snapshot()
	}
}
