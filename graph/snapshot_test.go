package graph

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func written(t testing.TB, capture io.WriterTo) []byte {
	t.Helper()
	var b bytes.Buffer
	if n, err := capture.WriteTo(&b); err != nil || n != int64(b.Len()) {
		t.Errorf("wrote %d bytes, and reported %d, %v", b.Len(), n, err)
	}
	return b.Bytes()
}

func snapshotOf(t testing.TB, m *Machine) []byte { return written(t, m.Snapshot()) }

func restored(t testing.TB, snapshot io.Reader) *Machine {
	t.Helper()
	m := New()
	if err := m.Restore(snapshot); err != nil {
		t.Fatal(err)
	}
	return m
}

func (u user) restored() user {
	u.m = restored(u.t, bytes.NewReader(snapshotOf(u.t, u.m)))
	return u
}

func wantSizeNear(t testing.TB, m *Machine, size int) {
	t.Helper()
	if got := int(m.Size()); got > 2*size || size > 2*got {
		t.Fatalf("Size is %d, and the snapshot has %d bytes", got, size)
	}
}

// work claims up to n tasks and completes them with the result.
func (u user) work(n int, output []byte) {
	for ; n > 0; n -= MaxClaim {
		for _, c := range result[Claims](u, ClaimOp(Filter{}, min(n, MaxClaim))).Claims {
			u.apply(CompleteOp(c.Graph, c.Task, c.Token, output))
		}
	}
}

// withEverything has a little of all that a snapshot holds.
func withEverything(t testing.TB) user {
	u := newUser(t)
	u.advanceTo(time.Hour, 0)
	u.submit("ended", Task{ID: "a"}, after("b", "a"))
	u.apply(giveUp(u.take("a")))
	u.submit("g", Task{ID: "a"}, Task{ID: "b"}, Task{ID: "c", Timeout: time.Hour}, Task{ID: "d"}, Task{ID: "e"}, Task{ID: "f", Delay: time.Minute}, after("z", "a", "c"))
	u.apply(spawnOp(t, u.take("a"), after("x", "a"), Task{ID: "y", After: []string{"x"}, Queue: "q", Workers: []string{"brix"}}))
	u.apply(fail(u.as("acme", "bob", chain.Worker).take("b")))
	u.m.Fence("acme", "bob")
	c := u.take("c")
	u.apply(CheckpointOp(c.Graph, c.Task, c.Token, []byte("half")))
	u.apply(submitOps(t, Spec{Name: "staged", Tasks: flat("t", 8)}, MinPartSize)[1])
	return u
}

func TestSnapshotsOfThisVersionNeverChange(t *testing.T) {
	const want = "1 7bf060a2cbc0d3b4d8ff65921ac2aac8"
	sum := sha256.Sum256(snapshotOf(t, withEverything(t).m))
	if got := fmt.Sprintf("%d %x", snapshotVersion, sum[:16]); got != want {
		t.Fatalf("got %s, want %s: if the format changed and not the test, raise snapshotVersion", got, want)
	}
}

func TestRestoreRefuses(t *testing.T) {
	u := withEverything(t)
	whole := snapshotOf(t, u.m)
	for n := range whole {
		if err := New().Restore(bytes.NewReader(whole[:n])); !errors.Is(err, wire.ErrMalformed) {
			t.Fatalf("%d of %d bytes: %v", n, len(whole), err)
		}
		if err := New().Restore(io.MultiReader(bytes.NewReader(whole[:n+1]), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("a read that fails after %d bytes: %v", n+1, err)
		}
	}
	newer := bytes.Clone(whole)
	newer[len(snapshotMagic)]++
	for want, err := range map[string]error{
		"left over":        New().Restore(bytes.NewReader(append(whole, 0))),
		"format version 2": New().Restore(bytes.NewReader(newer)),
		"not a snapshot":   New().Restore(strings.NewReader("the state of another machine")),
		"not new":          u.m.Restore(bytes.NewReader(whole)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedWriteReleasesTheCapture(t *testing.T) {
	u, twin := newUser(t), newUser(t)
	for _, u := range []user{u, twin} {
		u.submit("g", flat("t", 1000)...)
		u.submit("h", flat("t", 1000)...)
	}
	if _, err := u.m.Snapshot().WriteTo(fullDisk{}); !errors.Is(err, io.ErrShortWrite) || u.m.capture != nil {
		t.Fatalf("got %v, and the capture is %v", err, u.m.capture)
	}
	u.work(100, nil)
	twin.work(100, nil)
	if !bytes.Equal(snapshotOf(t, u.m), snapshotOf(t, twin.m)) {
		t.Fatal("the failed snapshot shows in the next")
	}
}

func TestOnlyGraphsThatChangeAreCopied(t *testing.T) {
	u := newUser(t)
	u.submit("g", Task{ID: "t"})
	u.submit("h", Task{ID: "t"})
	capture := u.m.Snapshot()
	u.wantGraph("h", Running)
	u.submit("later", Task{ID: "t"})
	u.moves(CancelOp("later", ""), Cancelled)
	u.moves(CancelOp("g", ""), Cancelled)
	if images := u.m.capture.images; len(images) != 1 {
		t.Fatalf("%d graphs were copied", len(images))
	}
	u.m = restored(t, bytes.NewReader(written(t, capture)))
	u.wantGraph("g", Running)
	u.refused(GetGraphOp("later"), ErrNotFound)
}

// The graphs are larger than what a writer takes at once, than a chunk of results, and than a get looks at.
func TestLargeGraphsChangeWhileTheyAreWritten(t *testing.T) {
	const n = 10_000
	u, output := newUser(t), bytes.Repeat([]byte("result"), 60)
	u.submit("join", joinOf(n)...)
	u.submit("wide", flat("t", n)...)
	var twin user
	for round := range 6 {
		want := snapshotOf(t, u.m)
		if round > 0 && !bytes.Equal(snapshotOf(t, twin.m), want) {
			t.Fatalf("round %d: the restored machine has gone another way", round)
		}
		twin = u.restored()
		if get := GetTaskOp("join", "t0"); !bytes.Equal(u.apply(get), twin.apply(get)) {
			t.Fatalf("round %d: the join waits for other parents", round)
		}
		var others sync.WaitGroup
		capture := u.m.Snapshot()
		if round%2 == 0 {
			u.m.capture.take(u.m.orgs["acme"].graphs["join"]) // leaves its image half taken
		}
		others.Go(func() {
			if !bytes.Equal(written(t, capture), want) {
				t.Errorf("round %d: later writes show in the snapshot", round)
			}
		})
		for _, u := range []user{u, twin} {
			u.apply(addOp(t, "wide", 0, Task{ID: fmt.Sprint("new", round), Lease: time.Duration(round+1) * time.Hour}))
			u.work(n/4, output)
		}
		others.Wait()
	}
}

func TestAnAttemptBeyondTheOverdraftIsTheLastAlsoWhenRestored(t *testing.T) {
	u, tasks, input := newUser(t), flat("t", minOverdraft/MaxInput+1), make([]byte, MaxInput)
	for i := range tasks {
		tasks[i].Input = input
	}
	u.submit("g", tasks...)
	u.quota = 1
	c := u.take("t0")
	u.restored().moves(fail(c), Failed)
}

func TestSizeAndMemoryOfARestoredMachine(t *testing.T) {
	const n = 10_000
	tiny := make([]Task, n)
	for i := range tiny {
		tiny[i].ID = fmt.Sprint(i)
	}
	for name, build := range map[string]func(user){
		"ready":   func(u user) { u.submit("g", tiny...) },
		"running": func(u user) { u.submit("g", tiny...); u.apply(ClaimOp(Filter{}, n)) },
		"ended":   func(u user) { u.submit("g", tiny...); u.work(n, nil) },
		"results": func(u user) { u.submit("g", tiny...); u.work(n, make([]byte, 500)) },
		"layers":  func(u user) { u.submit("g", layersOf(n)...) },
		"added":   func(u user) { growByAdding(u, n) },
		"spawned": func(u user) { growBySpawning(u, n) },
		"staged":  func(u user) { u.apply(submitOps(t, Spec{Name: "g", Tasks: flat("t", n)}, 1<<20)[0]) },
		"many": func(u user) {
			for i := range n / 4 {
				u.submit(fmt.Sprint(i), tiny[0])
			}
			u.work(n/8, []byte("done"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, before := newUser(t), liveHeap()
			build(u)
			original := liveHeap() - before
			snapshot := snapshotOf(t, u.m)
			wantSizeNear(t, u.m, len(snapshot))
			before = liveHeap()
			m := restored(t, bytes.NewReader(snapshot))
			const noise = 32 << 10
			if got := liveHeap() - before; got > original+noise {
				t.Errorf("the restored machine takes %d bytes, and the original %d", got, original)
			}
			runtime.KeepAlive([]any{u, m, snapshot})
		})
	}
}

func FuzzRestore(f *testing.F) {
	u := withEverything(f)
	f.Add(snapshotOf(f, New()))
	f.Add(snapshotOf(f, u.m))
	u.drain()
	u.advance(PartLifetime)
	f.Add(snapshotOf(f, u.m))

	f.Fuzz(restoreAndUse)
}

func TestRestoreSurvivesAnyDamagedByte(t *testing.T) {
	u := withEverything(t)
	u.m.uploads.drop(u.m.uploads.first()) // whose bytes mean nothing yet
	whole := snapshotOf(t, u.m)
	for at := range whole {
		for _, change := range []byte{1, 2, 3, 0x80, 0xff} {
			damaged := bytes.Clone(whole)
			damaged[at] += change
			restoreAndUse(t, damaged)
		}
	}
}

func restoreAndUse(t *testing.T, data []byte) {
	var u user
	var err error
	fuzztest.BoundAllocation(t, data, func() {
		u = newUser(t)
		err = u.m.Restore(bytes.NewReader(data))
	})
	if err != nil {
		return
	}
	if !bytes.Equal(snapshotOf(t, u.restored().m), snapshotOf(t, u.m)) {
		t.Fatal("a snapshot changes by being restored")
	}
	// Whatever was accepted can be read, worked, ended, run again and deleted.
	u.drain()
	u.advance(u.m.now + time.Hour)
	for _, o := range u.m.orgs {
		owner := u.as(o.name, "ann", chain.Admin)
		for _, g := range o.graphs {
			for i := range uint32(len(g.tasks)) {
				owner.apply(GetTaskOp(g.name, string(g.id(i))))
				owner.apply(ParentsOp(g.name, string(g.id(i)), "", 0))
			}
			for _, op := range [][]byte{WatchOp(g.name, "", 0), CancelOp(g.name, ""), RerunOp(g.name, 0), CancelOp(g.name, ""), DeleteOp(g.name)} {
				owner.apply(op)
			}
		}
	}
	u.wantIdle()
}
