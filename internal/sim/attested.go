package sim

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// checkSnapshot checks a snapshot that a ledger has written.
func (w *world) checkSnapshot(h *host, s replica.Snapshot) {
	if !h.honest || !w.safe() {
		return
	}
	if first, ok := w.log.snapshots[s.Height]; ok && first != s.Digest {
		w.violate("agreement", "%v writes another snapshot at height %d", h, s.Height)
	}
	w.log.snapshots[s.Height], w.log.lastSnapshot = s.Digest, max(w.log.lastSnapshot, s.Height)
}

// checkAttestation checks what an honest validator says of its ledger.
func (w *world) checkAttestation(h *host, share *qc.Share) {
	var sound bool
	switch next := w.numbered(share.Epoch + 1); share.Kind {
	case qc.Attestation:
		sound = share.Height <= uint64(len(w.log.roots)) && w.log.roots[share.Height-1] == share.Hash
	case qc.Closing:
		sound = next != nil && next.file.Closing() == share.Statement
	case qc.Snapshot:
		// That of a closing block holds the next epoch, and cannot be restored in this one.
		sound = w.log.snapshots[share.Height] == share.Hash && share.Height >= w.numbered(share.Epoch).set.Height && (next == nil || share.Height < next.set.Height)
	}
	if !sound && w.safe() {
		w.violate("agreement", "%v signs %s, which is of no honest ledger in epoch %d", h, describe(share), share.Epoch)
	}
}

// checkHandover checks a handover that a host has just taken or made, and shows to anyone from now on.
func (w *world) checkHandover(h *host, handover *chain.Handover) {
	e := w.numbered(handover.Next.Epoch - 1)
	if e == nil || w.amnesiacs.has(h.id) || !qc.Bitmap(handover.Signers).Has(e.numbers[h.id]) {
		return
	}
	if h.saved().Height < handover.Next.Start.Height {
		w.violate("store first", "%v has attested the end of epoch %d before its last block is stored", h, e.file.Epoch)
	}
}

// checkFetched checks that a snapshot is worth fetching.
func (w *world) checkFetched(h *host, digest qc.Hash) {
	for _, written := range w.log.snapshots {
		if written == digest {
			return
		}
	}
	w.violate("snapshots", "%v fetches snapshot %.4x, which no honest ledger has written", h, digest[:])
}

// checkKept checks a snapshot under which the log may be pruned.
func (w *world) checkKept(h *host, s replica.Snapshot) {
	w.tracef(h, "keeps the snapshot of height %d", s.Height)
	if c := s.Certificate; c != nil && c.Kind == qc.Snapshot && c.Height == s.Height && c.Hash == s.Digest {
		w.checkCertificate(h, c)
	} else if s != h.installed {
		w.violate("snapshots", "%v keeps its snapshot of height %d, which no quorum has attested", h, s.Height)
	}
}

func (w *world) checkRestored(h *host, r replica.Restored) {
	height := r.Snapshot.Height
	if h.honest && w.safe() && height > 0 && (w.log.snapshots[height] != r.Snapshot.Digest || w.log.roots[height-1] != r.Applied.Root) {
		w.violate("agreement", "%v restores a state that nobody had at height %d", h, height)
	}
}
