package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// witness remembers every signature that has left a validator, across its restarts,
// and holds the honest ones to rules S1 to S4. It believes no certificate: it assumes
// that the faulty sign anything, and knows what the honest have signed.
type witness struct {
	signers       map[qc.Statement]group // the honest ones
	slots         map[slot]*qc.Share
	timeouts      map[uint64][]*qc.Share // the honest ones, by view
	pasts         []past                 // by validator
	blocks        map[qc.Hash]*chain.Block
	batches       map[qc.Hash]*chain.Batch
	equivocations int
}

// A slot takes one signature.
type slot struct {
	view   uint64
	signer int32
	kind   int32
}

// past is the highest views in which a validator has signed.
type past struct{ voted, commitVoted, timedOut uint64 }

func newWitness(n int) witness {
	return witness{
		signers: map[qc.Statement]group{}, slots: map[slot]*qc.Share{}, timeouts: map[uint64][]*qc.Share{},
		pasts: make([]past, n), blocks: map[qc.Hash]*chain.Block{}, batches: map[qc.Hash]*chain.Batch{},
	}
}

// shareOf returns the signature that a message is sent for, or nil.
func shareOf(m message.Message) *qc.Share {
	switch m := m.(type) {
	case *qc.Share:
		return m
	case *consensus.Proposal:
		return m.Signature
	case *consensus.Timeout:
		return m.Share
	}
	return nil
}

// certificatesOf returns the certificates that a message carries. Any may be nil.
func certificatesOf(m message.Message) (high, commit *qc.Certificate, tc *qc.TimeoutCertificate) {
	switch m := m.(type) {
	case *consensus.Proposal:
		return m.QC, nil, m.TC
	case *consensus.Timeout:
		return m.QC, nil, m.TC
	case *message.Certificates:
		return m.QC, m.Commit, m.TC
	case *message.Blocks:
		return nil, m.Commit, nil
	}
	return nil, nil, nil
}

// overhear notes what is on the wire, and counts the equivocations of the faulty.
func (w *world) overhear(from *host, m message.Message) {
	switch m := m.(type) {
	case *consensus.Proposal:
		w.witness.blocks[m.Block.Hash] = m.Block
	case *chain.Batch:
		w.witness.batches[m.Digest] = m
	}
	if w.faulty != 0 {
		w.cabal.record(w.dice, m, from.honest)
	}
	share := shareOf(m)
	if from.honest || share == nil || share.Signer != from.id || share.Kind > qc.CommitVote {
		return
	}
	at := slot{share.View, int32(share.Signer), int32(share.Kind)}
	switch first, taken := w.witness.slots[at]; {
	case !taken:
		w.witness.slots[at] = share
	case first != nil && first.Statement != share.Statement && w.set.VerifyShare(first) == nil && w.set.VerifyShare(share) == nil:
		w.witness.slots[at] = nil // counted
		w.witness.equivocations++
	}
}

// backers returns all who may have signed a statement.
func (w *world) backers(st qc.Statement) group { return w.witness.signers[st] | w.faulty }

func (w *world) certifiable(st qc.Statement) bool {
	return st == qc.Statement{Kind: st.Kind, Epoch: w.set.Epoch, Hash: w.set.Digest} || w.backers(st).size() >= w.quorum()
}

// abandonable reports whether a TC can exist for view in which no timeout names a QC above high.
func (w *world) abandonable(view, high uint64) bool {
	signers := w.faulty
	for _, share := range w.witness.timeouts[view] {
		if share.HighView <= high {
			signers |= only(share.Signer)
		}
	}
	return signers.size() >= w.quorum()
}

// checkMessage checks a message that an honest validator lets go.
func (w *world) checkMessage(h *host, m message.Message) {
	if p, ok := m.(*consensus.Proposal); ok {
		w.witness.blocks[p.Block.Hash] = p.Block
	}
	if share := shareOf(m); share != nil && share.Signer == h.id {
		if signers := w.witness.signers[share.Statement]; !signers.has(h.id) {
			w.checkSignature(h, share)
			w.witness.signers[share.Statement] = signers | only(h.id)
		}
	}
	high, commit, tc := certificatesOf(m)
	w.checkCertificate(h, high)
	w.checkCertificate(h, commit)
	if tc != nil && !w.abandonable(tc.View, tc.HighView()) {
		w.violate("certificates", "%v passes on %s, which no quorum has signed", h, describe(tc))
	}
}

func (w *world) checkCertificate(h *host, c *qc.Certificate) {
	if c == nil || c.View == 0 && w.certifiable(c.Statement) {
		return
	}
	var named group
	for i, b := range c.Signers {
		named |= group(b) << (8 * i)
	}
	if backers := w.backers(c.Statement); named&^backers != 0 || named.size() < w.quorum() {
		w.violate("certificates", "%v accepts %s in the name of %v, and at most %v have signed it", h, describe(c), named, backers)
	}
}

// checkSignature checks an honest signature when it is first seen.
func (w *world) checkSignature(h *host, share *qc.Share) {
	if w.trace != nil {
		w.tracef(h, "signs %s", describe(share))
	}
	if share.Kind == qc.Attestation {
		if roots := w.log.roots; w.safe() && (share.Height > uint64(len(roots)) || roots[share.Height-1] != share.Hash) {
			w.violate("agreement", "%v attests a history that nobody has at height %d", h, share.Height)
		}
		return
	}
	breach := func(rule, why string) { w.violate(rule, "%v signs %s %s", h, describe(share), why) }
	if at := (slot{share.View, int32(h.id), int32(share.Kind)}); share.Kind != qc.Timeout {
		if first := w.witness.slots[at]; first != nil {
			breach("double signature", "after "+describe(first))
		}
		w.witness.slots[at] = share
	}
	stored := h.disk.saved.State
	if stored == nil {
		breach("store first", "with nothing stored")
		return
	}
	past, view := &w.witness.pasts[h.id], share.View
	switch share.Kind {
	case qc.Proposal, qc.Vote:
		rule := "S2"
		if view <= max(past.voted, past.timedOut) {
			breach("S1", "in a view that it has closed")
		}
		if share.Kind == qc.Vote {
			rule, past.voted = "S1", view
		}
		if why := w.objection(h, share); why != "" {
			breach(rule, why)
		}
		if stored.Voted < view || !h.disk.holdsWhole(w.witness.blocks[share.Hash]) {
			breach("store first", "before the view, the block and its batches are stored")
		}
	case qc.CommitVote:
		voted := share.Statement
		voted.Kind = qc.Vote
		switch past.commitVoted = max(past.commitVoted, view); {
		case view <= past.timedOut:
			breach("S3", "after a timeout in that view or a later one")
		case !w.certifiable(voted):
			breach("S3", "for a block that has no QC")
		case stored.HighQC.View < view:
			breach("store first", "before its QC is stored")
		}
	case qc.Timeout:
		switch {
		case view < past.voted:
			breach("S4", "after a vote in a later view")
		case share.HighView < past.commitVoted:
			breach("S4", "after a commit vote for a higher QC")
		case view != share.HighView+1 && !w.abandonable(view-1, view):
			breach("S4", "in a view that nothing has opened")
		case stored.TimedOut < view || stored.Voted < view || stored.HighQC.View < share.HighView:
			breach("store first", "before the view and its QC are stored")
		}
		past.timedOut = max(past.timedOut, view)
		w.witness.timeouts[view] = append(w.witness.timeouts[view], share)
	}
}

// objection says why rule S1 forbids signing for a block, if it does.
func (w *world) objection(h *host, share *qc.Share) string {
	b := w.witness.blocks[share.Hash]
	if b == nil || b.Statement(share.Kind) != share.Statement {
		return "for a block that nobody has proposed"
	}
	var ops int
	for _, digest := range b.Batches {
		if batch := w.witness.batches[digest]; batch != nil {
			ops += batch.Ops
		}
	}
	// A restart may have set the clock back since the signature was made.
	latest := origin.Add(w.now + w.mostSkew + time.Duration(w.limits.Drift))
	switch parent := w.witness.blocks[b.Parent]; {
	case parent == nil || !w.certifiable(parent.Statement(qc.Vote)):
		return "whose parent has no QC"
	case b.View <= parent.View || b.View != parent.View+1 && !w.abandonable(b.View-1, parent.View):
		return "which skips views that no TC lets it skip"
	case b.Height != parent.Height+1 || b.ParentView != parent.View:
		return "whose height or parent's view is wrong"
	case b.Time <= parent.Time || b.Time > latest.UnixNano():
		return "whose time is wrong"
	case ops > w.limits.BlockOps:
		return "which is too large"
	case share.Kind == qc.Proposal && b.Leader != h.id:
		return "in the name of another"
	}
	return ""
}

// holdsWhole reports whether a block is stored with its batches, or the log has passed its view.
func (d *disk) holdsWhole(b *chain.Block) bool {
	if b == nil || b.View <= d.finalView() {
		return b != nil
	}
	for _, digest := range b.Batches {
		if d.batch(digest) == nil {
			return false
		}
	}
	return d.holdsOpen(b.Hash)
}
