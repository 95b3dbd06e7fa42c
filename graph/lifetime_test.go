package graph

import (
	"bytes"
	"errors"
	"slices"
	"testing/iotest"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// This file holds the steps of a trial that delete graphs and take snapshots.

// time runs faster than the lease clock, so that mixing them up shows.
func (tr *trial) time() time.Time {
	if tr.model.now == 0 {
		return time.Unix(0, 0)
	}
	return time.Unix(1_800_000_000, 0).Add(2 * tr.model.now)
}

func (tr *trial) noteEnd(g *modelGraph) {
	if !g.state().Done() {
		g.endedAt = time.Time{}
	} else if g.endedAt.IsZero() {
		g.endedAt = tr.time()
	}
}

func (tr *trial) expire() bool {
	return tr.forget(func(g *modelGraph) bool {
		return tr.retention > 0 && !g.endedAt.IsZero() && tr.time().Sub(g.endedAt) >= tr.retention
	})
}

func (tr *trial) delete(g *modelGraph) bool {
	if !g.state().Done() {
		tr.expect(g.owner(), DeleteOp(g.Name), ErrState)
		return false
	}
	for _, first := range []bool{true, false} {
		if got := tr.expect(g.owner(), DeleteOp(g.Name), nil).(*Deletion); *got != (Deletion{g.Name, first}) {
			tr.Fatalf("got %+v", got)
		}
	}
	return tr.forget(func(other *modelGraph) bool { return other == g })
}

// forget takes deleted graphs out of the model. It often uses their names again, and checks that their cursors and tokens are void.
func (tr *trial) forget(deleted func(*modelGraph) bool) (some bool) {
	for _, g := range slices.Clone(tr.model.graphs) {
		if !deleted(g) {
			continue
		}
		some, tr.model.graphs = true, slices.DeleteFunc(tr.model.graphs, func(other *modelGraph) bool { return other == g })
		tr.expect(g.owner(), GetGraphOp(g.Name), ErrNotFound)
		if len(tr.model.graphs) == 0 || tr.oneIn(2) {
			tr.submitAs(g.org, g.Name)
		}
		tr.expect(g.owner(), WatchOp(g.Name, tr.watchers[g].at, 0), ErrCompacted)
		tr.claims = slices.DeleteFunc(tr.claims, func(c heldClaim) bool {
			if c.Graph != g.Name {
				return false
			}
			if _, err := tr.apply(c.agent, complete(c.Claim)); !errors.Is(err, ErrStaleToken) && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrForbidden) {
				tr.Fatalf("a token of a deleted graph got %v", err)
			}
			return true
		})
	}
	return some
}

// deleteAll ends a trial whose graphs have all ended.
func (tr *trial) deleteAll() {
	tr.finishSnapshot()
	for _, m := range []*Machine{tr.machine, tr.twin} {
		m.Advance(chain.Moment{Time: tr.time().Add(time.Hour), Retention: time.Hour})
		if len(m.orgs)+len(m.ends)+len(m.holders.index) > 0 || len(m.holders.free) != len(m.holders.list)-1 || m.recent != nil {
			tr.Fatalf("something outlives the last graph: %+v", m)
		}
	}
}

// snapshots may capture both machines. The twin's snapshot is written at once and restored. The
// machine's must equal it, though it is written some steps later, or during them.
func (tr *trial) snapshots() {
	if a, b := tr.machine.Size(), tr.twin.Size(); a != b {
		tr.Fatalf("the sizes are %d and %d", a, b)
	}
	if !tr.oneIn(8) {
		return
	}
	tr.finishSnapshot()
	want, capture := snapshotOf(tr, tr.twin), tr.machine.Snapshot()
	wantSizeNear(tr, tr.twin, len(want))
	tr.twin = restored(tr, pick(tr, iotest.DataErrReader, iotest.OneByteReader, iotest.HalfReader)(bytes.NewReader(want)))

	var got bytes.Buffer
	done := make(chan error, 1)
	write := func() {
		_, err := capture.WriteTo(&got)
		done <- err
	}
	if tr.oneIn(2) {
		go write()
		write = func() {}
	}
	tr.outstanding = func() {
		write()
		if err := <-done; err != nil || !bytes.Equal(got.Bytes(), want) {
			tr.Fatalf("the snapshots differ: %v\n%x\n%x", err, got.Bytes(), want)
		}
	}
}

func (tr *trial) finishSnapshot() {
	if tr.outstanding != nil {
		tr.outstanding()
		tr.outstanding = nil
	}
}
