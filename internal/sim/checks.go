package sim

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// finalLog is the one log that all honest validators must have. The first to reach a height sets it.
type finalLog struct {
	blocks chain.Blocks
	roots  []qc.Hash // of the history, which covers the results
	// written is the highest block with content that anyone has applied. An embedded caller has its answer by then.
	written uint64
}

// safe reports whether few enough validators are faulty for the protocol's promises to hold.
func (w *world) safe() bool { return w.faulty.size() <= w.tolerated() }

// checkFlush checks effects as the replica returns them.
func (w *world) checkFlush(h *host, fx *replica.Effects) {
	if !h.honest {
		return
	}
	for _, f := range fx.Apply {
		if h.handed++; f.Block.Height != h.handed {
			w.violate("order", "%v applies height %d when %d is next", h, f.Block.Height, h.handed)
		}
		if !slices.EqualFunc(f.Block.Batches, f.Batches, func(digest qc.Hash, b *chain.Batch) bool { return b.Digest == digest }) {
			w.violate("order", "%v applies height %d with other batches than it names", h, f.Block.Height)
		}
	}
	for _, record := range fx.Save {
		if e, ok := record.(*equivocation.Evidence); ok && (!w.faulty.has(e.Culprit()) || e.Verify(w.set) != nil) {
			w.violate("false accusation", "%v stores %s, which is forged or against an honest validator", h, describe(e))
		}
	}
	for _, e := range fx.Early {
		w.checkMessage(h, e.Message)
	}
	status := h.replica.Status()
	if len(fx.Save)+len(h.toApply) > 0 || h.writing || !status.Idle || status.Behind {
		w.busy(w.now)
	}
	if status.Halt != nil && w.safe() {
		w.violate("halt", "%v halts: %s", h, describe(status.Halt))
	}
	if len(status.Holds) > 0 && status.Holds[0].Suspected {
		w.violate("hold", "%v has held view %d for %v", h, status.Holds[0].QC.View, holdWindow)
	}
	if h.flushes++; h.flushes%32 == 0 {
		w.checkFootprint(h)
	}
}

// checkFootprint holds a replica to bounds that follow from the documented quotas.
func (w *world) checkFootprint(h *host) {
	const sharesEach, batchesEach, certificates, blocks = 320, 2048, 700, 1100
	got := h.replica.Footprint()
	if got.Shares > sharesEach*w.size || got.Batches > batchesEach*w.size || got.Certificates > certificates ||
		got.Blocks > blocks || got.Fetches > certificates+batchesEach {
		w.violate("footprint", "%v holds %+v", h, got)
	}
}

// checkReleased checks effects once the disk lets them go.
func (w *world) checkReleased(h *host, fx *replica.Effects) {
	if !h.honest {
		return
	}
	for _, e := range fx.Send {
		w.checkMessage(h, e.Message)
	}
	for _, record := range fx.Save {
		if f, ok := record.(replica.Finalise); ok && w.safe() {
			w.checkFinal(h, f)
		}
	}
}

func (w *world) checkFinal(h *host, f replica.Finalise) {
	last := f.Blocks[len(f.Blocks)-1]
	if signers := w.backers(last.Statement(qc.CommitVote)); signers.size() < w.quorum() {
		w.violate("finality", "%v takes %s as final, and at most %v have sent a commit vote for it", h, describe(last), signers)
	}
	if f.Commit.Statement != last.Statement(qc.CommitVote) {
		w.violate("finality", "%v stores %s with %s", h, describe(last), describe(f.Commit))
	}
	w.checkCertificate(h, f.Commit)
	for _, b := range f.Blocks {
		if w.trace != nil {
			w.tracef(h, "finalises %s", describe(b))
		}
		parent := w.set.Digest
		if height := len(w.log.blocks); height > 0 {
			parent = w.log.blocks[height-1].Hash
		}
		if b.Height == uint64(len(w.log.blocks))+1 && b.Parent == parent {
			w.log.blocks = append(w.log.blocks, b)
		}
		w.checkInLog(h, b)
	}
}

func (w *world) checkInLog(h *host, b *chain.Block) {
	if b.Height > uint64(len(w.log.blocks)) || w.log.blocks[b.Height-1].Hash != b.Hash {
		w.violate("agreement", "%v has %s, which is not in the final log", h, describe(b))
	}
}

func (w *world) checkApplied(h *host, record *chain.Record, root qc.Hash) {
	if !h.honest || !w.safe() {
		return
	}
	b, log := record.Block, &w.log
	w.checkInLog(h, b)
	if b.Height <= uint64(len(log.roots)) {
		if log.roots[b.Height-1] != root {
			w.violate("agreement", "%v has other results at height %d", h, b.Height)
		}
		return
	}
	log.roots = append(log.roots, root)
	if len(b.Batches) > 0 {
		log.written = b.Height
	}
}

func (w *world) checkReceipt(request *chain.Request, receipt *chain.Receipt) {
	if !w.safe() {
		return
	}
	a := receipt.Attestation
	if receipt.Outcome.Request != request.Digest || a.Height > uint64(len(w.log.roots)) || w.log.roots[a.Height-1] != a.Root {
		w.violate("receipts", "the receipt of request %s is for another request or history", request.Digest.Short())
	}
}

// checkSettled checks a cluster that has fallen silent.
func (w *world) checkSettled(healed []*host) {
	for _, h := range healed {
		status, held := h.replica.Status(), h.replica.Footprint()
		switch applied := h.ledger.History().Height(); {
		case applied < w.log.written || uint64(len(h.disk.log)) < w.log.written:
			w.violate("durability", "%v rests at height %d, and a write at height %d was acknowledged: %s", h, applied, w.log.written, w.standings())
		case applied != healed[0].ledger.History().Height():
			w.violate("progress", "validators rest at different heights: %s", w.standings())
		case len(h.waiters) > 0:
			w.violate("progress", "%v rests, and has no receipt for request %.4x, which it took: %s", h, h.waiters[0].Digest[:], w.standings())
		case len(status.Holds) > 0:
			w.violate("hold", "%v rests with a hold on view %d", h, status.Holds[0].QC.View)
		case h.ledger.Tick() != 0:
			w.violate("progress", "%v rests while a lease runs", h)
		case len(h.disk.saved.Batches) > held.Batches || len(h.disk.saved.Blocks) > held.Blocks:
			w.violate("footprint", "%v has stored %d open blocks and %d open batches, and knows of %+v",
				h, len(h.disk.saved.Blocks), len(h.disk.saved.Batches), held)
		}
	}
}
