package sim

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// finalLog is the one log that all honest validators must have. The first to run a height sets it.
type finalLog struct {
	blocks chain.Blocks
	roots  []qc.Hash // of the history, which covers the results
	// written is the highest block with content that anyone has applied. An embedded caller has its answer by then.
	written uint64
	// snapshots holds the digests by height, and lastSnapshot is the highest.
	snapshots    map[uint64]qc.Hash
	lastSnapshot uint64
}

// safe reports whether few enough validators are faulty for the protocol's promises to hold.
func (w *world) safe() bool { return within(w.operator.rosters[:1], w.faulty) }

// checkFlush checks effects as the replica returns them.
func (w *world) checkFlush(h *host, fx *replica.Effects) {
	if !h.honest {
		return
	}
	for _, f := range fx.Apply {
		// The first block of an epoch takes the place of any void ones.
		b, e := f.Block, w.numbered(f.Block.Epoch)
		replaces := e != nil && b.Parent == e.set.Digest && b.Epoch > h.handed.Epoch && b.Height <= h.handed.Height && e != w.epochs[0]
		if b.Height != h.handed.Height+1 && !replaces {
			w.violate("order", "%v applies height %d after %d", h, b.Height, h.handed.Height)
		}
		h.handed = b
		if !slices.EqualFunc(f.Block.Batches, f.Batches, func(digest qc.Hash, b *chain.Batch) bool { return b.Digest == digest }) {
			w.violate("order", "%v applies height %d with other batches than it names", h, f.Block.Height)
		}
	}
	for _, record := range fx.Save {
		switch record := record.(type) {
		case *equivocation.Evidence:
			if e := w.numbered(record.A.Epoch); e == nil || !e.faulty.has(record.Culprit()) || record.Verify(e.set) != nil {
				w.violate("false accusation", "%v stores %s, which is forged or against an honest validator", h, describe(record))
			}
		case *chain.Handover:
			w.checkHandover(h, record)
		case replica.Lost:
			if bool(record) && !w.amnesiacs.has(h.id) {
				w.violate("false accusation", "%v believes that its sound disk has gone back", h)
			}
		}
	}
	for _, e := range fx.Early {
		w.checkMessage(h, h.epoch, e.Message)
	}
	status := h.replica.Status()
	if len(fx.Save)+len(h.jobs) > 0 || h.captured != nil || h.writing || !status.Idle || status.Behind && h.session.Self >= 0 {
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
	if got.Shares > sharesEach*h.epoch.size() || got.Batches > batchesEach*len(h.epoch.ids) || got.Certificates > certificates ||
		got.Blocks > blocks || got.Fetches > certificates+batchesEach {
		w.violate("footprint", "%v holds %+v", h, got)
	}
}

// checkReleased checks effects once the disk lets them go.
func (w *world) checkReleased(h *host, o *owed) {
	if !h.honest {
		return
	}
	for _, e := range o.Send {
		w.checkMessage(h, o.epoch, e.Message)
	}
	if !w.safe() {
		return
	}
	for _, record := range o.Save {
		switch record := record.(type) {
		case replica.Finalise:
			w.checkFinal(h, record)
		case replica.Snapshot:
			w.checkKept(h, record)
		}
	}
}

func (w *world) checkFinal(h *host, f replica.Finalise) {
	last := f.Blocks[len(f.Blocks)-1]
	if f.Commit == nil { // of a closed epoch, which some honest ledger has run to its end
		for _, b := range f.Blocks {
			w.checkIn(w.log.blocks, 0, h, b)
		}
		return
	}
	e := w.numbered(last.Epoch)
	if signers := e.backers(last.Statement(qc.CommitVote)); signers.size() < e.quorum() {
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
		parent := e.set.Digest
		if len(e.finals) > 0 {
			parent = e.finals[len(e.finals)-1].Hash
		}
		if b.Height == e.set.Height+uint64(len(e.finals))+1 && b.Parent == parent {
			e.finals = append(e.finals, b)
		}
		w.checkIn(e.finals, e.set.Height, h, b)
	}
}

// checkIn requires a block to be in a log that starts above a height.
func (w *world) checkIn(log chain.Blocks, start uint64, h *host, b *chain.Block) {
	if i := b.Height - start - 1; i >= uint64(len(log)) || log[i].Hash != b.Hash {
		w.violate("agreement", "%v has %s, which is not in the final log", h, describe(b))
	}
}

// checkApplied checks a block that a ledger has run.
func (w *world) checkApplied(h *host, b *chain.Block, applied replica.Applied) {
	if !h.honest || !w.safe() {
		return
	}
	e, next, log := w.numbered(b.Epoch), w.numbered(b.Epoch+1), &w.log
	if next != nil && b.Height > next.set.Height {
		w.violate("void", "%v runs %s, and its epoch closed at height %d", h, describe(b), next.set.Height)
	}
	w.checkIn(e.finals, e.set.Height, h, b)
	if b.Height <= uint64(len(log.roots)) {
		closes := next != nil && next.set.Height == b.Height
		if log.roots[b.Height-1] != applied.Root || closes != (applied.Next != nil) || closes && applied.Next.Digest() != next.set.Digest {
			w.violate("agreement", "%v has other results at height %d", h, b.Height)
		}
		return
	}
	log.blocks, log.roots = append(log.blocks, b), append(log.roots, applied.Root)
	if len(b.Batches) > 0 {
		log.written = b.Height
	}
	if applied.Next != nil {
		w.addEpoch(applied.Next)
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
