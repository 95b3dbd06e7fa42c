package hotgraph_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// often makes a cluster take a snapshot as soon as its log outweighs its state.
func often(c *chain.Cluster) { c.Limits.SnapshotBytes = 16 << 10 }

// heavy is a graph that takes a few chunks of a snapshot.
func heavy() []graph.Task {
	tasks := make([]graph.Task, 40)
	for i := range tasks {
		tasks[i] = graph.Task{ID: fmt.Sprint(i), Input: make([]byte, graph.MaxInput)}
	}
	return tasks
}

// churn grows the log, and not the state, until every running validator keeps two more snapshots, and so has pruned all that came before.
func (net *testNet) churn() {
	net.t.Helper()
	ctx, c := deadline(net.t), net.embedded(0)
	for range 2 {
		since := net.status(0).Height
		eventually(net.t, "all keep a newer snapshot", func() bool {
			must(c.Submit(ctx, "churn", heavy()[:8]...))(net.t)
			must(c.Cancel(ctx, "churn", ""))(net.t)
			must(c.Delete(ctx, "churn"))(net.t)
			for i, node := range net.Nodes {
				if node != nil && net.status(i).Snapshot <= since {
					return false
				}
			}
			return true
		})
	}
}

func (net *testNet) wantWhole(i int, name string, tasks int) {
	net.t.Helper()
	if summary := must(net.embedded(i).Graph(deadline(net.t), name))(net.t); summary.Tasks != tasks {
		net.t.Errorf("%s has %+v", net.name(i), summary)
	}
}

func TestAllRestartFromTheirSnapshots(t *testing.T) {
	t.Parallel()
	net := start(t, 4, often)
	submit(t, net.embedded(0), "before")
	net.churn()
	submit(t, net.embedded(0), "after")
	net.stop(1, 2, 3)
	before := net.status(0)
	net.restart(0)
	if after := net.status(0); after.Height < before.Height || after.Height == before.Height && after.Digest != before.Digest || after.Snapshot == 0 {
		t.Fatalf("it stood at %+v, and restarts at %+v", before, after)
	}
	net.restart(1, 2)
	net.wantWhole(1, "before", len(diamond))
	must(dial(t, net).Receipt(deadline(t), "after", ""))(t)
}

func TestOneThatMissedThePrunedLogFetchesASnapshot(t *testing.T) {
	t.Parallel()
	net := start(t, 4, often)
	submit(t, net.embedded(3), "early")
	net.stop(3)
	must(net.embedded(0).Submit(deadline(t), "heavy", heavy()...))(t)
	net.churn()
	net.restart(0, 1, 2) // or what they have queued for it might be enough
	net.restart(3)
	net.logs(3, "caught up to a snapshot")
	net.agreed()
	net.stop(0) // so that it must vote and attest
	net.wantWhole(3, "heavy", len(heavy()))
	must(dial(t, net).Receipt(deadline(t), "early", ""))(t)
	net.restart(3)
	net.wantWhole(3, "heavy", len(heavy()))
}

func TestAWatchFromBeforeRetentionIsToldSo(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 1, func(c *chain.Cluster) { c.Limits.Retention = chain.Duration(time.Second) })
	c := net.embedded(0)
	run := must(c.Submit(ctx, "old", diamond...))(t)
	must(c.Cancel(ctx, "old", ""))(t)
	eventually(t, "the graph is deleted", func() bool {
		_, err := c.Graph(ctx, "old")
		return errors.Is(err, graph.ErrNotFound)
	})
	var last error
	for _, err := range c.Watch(ctx, "old", run.Cursor) {
		last = err
	}
	if !errors.Is(last, graph.ErrCompacted) {
		t.Errorf("the watch ended with %v", last)
	}
}

func TestADamagedFileIsRefusedOrHarmlessAndPeersRepairIt(t *testing.T) {
	t.Parallel()
	net := start(t, 4, often)
	submit(t, net.embedded(0), "kept")
	net.churn()
	net.agreed()
	net.stop(0, 1, 2)
	net.restart(3)
	sound := net.status(3)
	net.stop(3)
	data, copied := filepath.Join(net.folder(3), "data"), t.TempDir()
	copyFolder(t, net.folder(3), copied)
	refused := 0
	err := fs.WalkDir(os.DirFS(filepath.Join(copied, "data")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		whole := must(os.ReadFile(filepath.Join(copied, "data", name)))(t)
		for _, at := range []int{0, 20, 4096 + 20, len(whole) / 3, len(whole) / 2, len(whole) - 1} {
			flipped := append([]byte(nil), whole...)
			flipped[at%len(whole)] ^= 0x10
			for _, damaged := range [][]byte{flipped, whole[:at%len(whole)]} {
				copyFolder(t, copied, net.folder(3))
				writeFile(t, filepath.Join(data, name), damaged)
				if err := net.Start(deadline(t), 3); err != nil {
					wantError(t, err, "move")
					refused++
					continue
				}
				// A journal without its end is what an older copy would be, and the mark gives both away.
				got := net.status(3)
				noticed := len(damaged) < len(whole) && !got.Signing && strings.Contains(got.Problem, "cut short")
				if !noticed && (got.Height != sound.Height || got.Digest != sound.Digest) {
					t.Errorf("with %s damaged at %d it stands at %+v, not %+v", name, at, got, sound)
				}
				net.stop(3)
			}
		}
		return nil
	})
	if err != nil || refused == 0 {
		t.Fatalf("%d refusals: %v", refused, err)
	}
	remove(t, data)
	net.restart(0, 1, 2, 3)
	net.wantWhole(3, "kept", len(diamond))
}

func TestClosingDuringSnapshotsAndTransfersEndsEveryCall(t *testing.T) {
	t.Parallel()
	net := start(t, 4, often)
	net.stop(3)
	must(net.embedded(0).Submit(deadline(t), "heavy", heavy()...))(t)
	net.churn()
	for round := range 8 {
		net.restart(3, round%3)
		var calls sync.WaitGroup
		for _, c := range []*client.Client{net.embedded(3), net.embedded(round % 3)} {
			calls.Go(func() {
				var err error
				for ctx := context.WithoutCancel(t.Context()); err == nil; {
					_, err = c.Submit(ctx, "heavy", heavy()...)
				}
				if !errors.Is(err, client.ErrClosed) {
					t.Errorf("a call ended with %v", err)
				}
			})
		}
		time.Sleep(time.Duration(round*round) * 5 * time.Millisecond) // only to vary what the stop interrupts
		net.stop(3, round%3)
		calls.Wait()
		net.restart(round % 3)
	}
	net.restart(3)
	net.wantWhole(3, "heavy", len(heavy()))
}
