package sim

import (
	"io"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// A keeper runs a host's ledger, one job at a time, and writes its snapshots meanwhile.
type keeper struct {
	ledger *ledger.Ledger // nil until a host that started in a later epoch has fetched a snapshot
	jobs   []job

	captured   io.WriterTo // the snapshot that is being written
	capturedAt uint64
	written    []replica.Snapshot // that the replica has yet to hear of
}

// A job is a block to apply, or else a snapshot to restore.
type job struct {
	final   replica.Final
	restore *replica.Restore
}

func (h *host) enqueue(j job) {
	if h.jobs = append(h.jobs, j); len(h.jobs) == 1 {
		h.schedule(h.w.sometimesSlow(h.w.applyTime), doApply)
	}
}

func (h *host) runJob() {
	if err := h.run(h.jobs[0]); err != nil {
		h.w.violate("order", "the ledger of %v stops: %v", h, err)
	}
	if h.jobs = h.jobs[1:]; len(h.jobs) > 0 {
		h.schedule(h.w.sometimesSlow(h.w.applyTime), doApply)
	}
	h.touch()
}

func (h *host) run(j job) error {
	w := h.w
	if j.restore != nil {
		restored, err := h.Restore(*j.restore)
		if err == nil {
			w.tracef(h, "installs the snapshot of height %d", restored.Block.Height)
			h.handed, h.installed = restored.Block, restored.Snapshot
			w.installs++
			h.replica.Restored(h.clock(), restored)
		}
		return err
	}
	applied, err := h.Apply(j.final)
	if err != nil {
		return err
	}
	// The goroutine that writes a snapshot may overtake the one that reports its block.
	if h.captured != nil && h.capturedAt == applied.Height && w.oneIn(8) {
		h.finishSnapshot()
		h.flush()
	}
	h.replica.Applied(h.clock(), applied)
	return nil
}

// Apply implements [replica.Ledger].
func (h *host) Apply(f replica.Final) (replica.Applied, error) {
	result, err := h.ledger.Apply(f.Block, f.Batches)
	if err != nil {
		return replica.Applied{}, err
	}
	applied := f.Report(h.ledger, result)
	if result.Record != nil {
		h.w.checkApplied(h, f.Block, applied)
		h.answer(result.Record)
	}
	if result.Snapshot {
		h.capture(f.Block.Height)
	}
	return applied, nil
}

// Restore implements [replica.Ledger].
func (h *host) Restore(r replica.Restore) (restored replica.Restored, err error) {
	config := ledger.Only(func() *machine { return newMachine(h) })
	config.CheckKeys = func(*chain.Cluster) error { return nil } // the operator's are sound, and a check costs pairings
	var state io.ReadCloser
	if r.Snapshot.Height == 0 {
		h.ledger, err = ledger.New(r.Cluster, config)
	} else if state, err = h.disk.ReadSnapshot(r.Snapshot); err == nil {
		h.ledger, err = ledger.Restore(state, r.Cluster, config)
	}
	if err != nil {
		return restored, err
	}
	restored = r.Report(h.ledger)
	h.w.checkRestored(h, restored)
	return restored, nil
}

// capture starts a snapshot, once the one before is written.
func (h *host) capture(height uint64) {
	h.writeSnapshot()
	h.captured, h.capturedAt = h.ledger.Snapshot(), height
	h.call(h.w.sometimesSlow(h.w.snapshotTime), func() {
		if h.capturedAt == height {
			h.writeSnapshot()
		}
		h.reportSnapshots()
	})
}

func (h *host) finishSnapshot() {
	h.writeSnapshot()
	h.reportSnapshots()
}

func (h *host) writeSnapshot() {
	if h.captured != nil {
		written := must(h.disk.WriteSnapshot(h.capturedAt, h.captured))
		h.w.checkSnapshot(h, written)
		h.captured, h.written = nil, append(h.written, written)
	}
}

func (h *host) reportSnapshots() {
	for _, written := range h.written {
		h.w.tracef(h, "has written the snapshot of height %d", written.Height)
		h.replica.Snapshotted(h.clock(), written)
	}
	h.written = nil
	h.touch()
}

// storeChunks takes the parts of a fetched snapshot, and with the last has the ledger replaced.
func (h *host) storeChunks(fx *replica.Effects) {
	var err error
	for i := 0; i < len(fx.Chunks) && err == nil; i++ {
		err = h.disk.PutChunk(fx.Chunks[i].Manifest, fx.Chunks[i].Index, fx.Chunks[i].Data)
	}
	if fx.Restore != nil && err == nil {
		err = h.disk.SealSnapshot(fx.Chunks[len(fx.Chunks)-1].Manifest)
		h.enqueue(job{restore: fx.Restore})
	}
	if err != nil {
		h.w.violate("snapshots", "%v: %v", h, err)
	}
}
