package sim

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// witness remembers every signature that has left a validator, across its restarts,
// and holds the honest ones to rules S1 to S4. It believes no certificate: it assumes
// that the faulty sign anything, and knows what the honest have signed.
type witness struct {
	blocks        map[qc.Hash]*chain.Block
	batches       map[qc.Hash]*chain.Batch
	equivocations int
}

// signatures is what the witness has seen of one epoch.
type signatures struct {
	signers  map[qc.Statement]group // the honest ones
	slots    map[slot]*qc.Share
	timeouts map[uint64][]*qc.Share // the honest ones, by view
	pasts    []past                 // by validator
}

// A slot takes one signature.
type slot struct {
	view   uint64
	signer int32
	kind   int32
}

// past is the highest views in which a validator has signed.
type past struct {
	voted, commitVoted, timedOut uint64
	// forgotten is the last view of any signature before it lost its disk.
	forgotten uint64
}

func newWitness() witness {
	return witness{blocks: map[qc.Hash]*chain.Block{}, batches: map[qc.Hash]*chain.Batch{}}
}

func newSignatures(n int) signatures {
	return signatures{map[qc.Statement]group{}, map[slot]*qc.Share{}, map[uint64][]*qc.Share{}, make([]past, n)}
}

// forget notes that a validator has lost its disk. Where a quorum is everybody, it may time out as if it had signed nothing:
// any TC then has the timeout of one that remembers. All other rules, and all rules elsewhere, hold across the loss.
func (e *epoch) forget(validator int) {
	past := &e.pasts[validator]
	if past.forgotten = max(past.voted, past.commitVoted, past.timedOut); e.quorum() == e.size() {
		past.commitVoted = 0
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
		w.record(from, m)
	}
	e, share := from.epoch, shareOf(m)
	if from.honest || share == nil || share.Signer != from.session.Self || share.Epoch != e.set.Epoch || share.Kind > qc.CommitVote {
		return
	}
	at := slot{share.View, int32(share.Signer), int32(share.Kind)}
	switch first, taken := e.slots[at]; {
	case !taken:
		e.slots[at] = share
	case first != nil && first.Statement != share.Statement && e.set.VerifyShare(first) == nil && e.set.VerifyShare(share) == nil:
		e.slots[at] = nil // counted
		w.witness.equivocations++
	}
}

// backers returns all who may have signed a statement.
func (e *epoch) backers(st qc.Statement) group { return e.signers[st] | e.faulty }

func (e *epoch) certifiable(st qc.Statement) bool {
	return st == qc.Statement{Kind: st.Kind, Epoch: e.set.Epoch, Height: e.set.Height, Hash: e.set.Digest} || e.backers(st).size() >= e.quorum()
}

// abandonable reports whether a TC can exist for view in which no timeout names a QC above high.
func (e *epoch) abandonable(view, high uint64) bool {
	signers := e.faulty
	for _, share := range e.timeouts[view] {
		if share.HighView <= high {
			signers |= only(share.Signer)
		}
	}
	return signers.size() >= e.quorum()
}

// checkMessage checks a message that an honest validator lets go.
func (w *world) checkMessage(h *host, e *epoch, m message.Message) {
	switch m := m.(type) {
	case *consensus.Proposal:
		w.witness.blocks[m.Block.Hash] = m.Block
	case *message.FetchSnapshot:
		w.checkFetched(h, m.Digest)
	}
	if share := shareOf(m); share != nil && share.Signer == e.numbers[h.id] {
		if signers := e.signers[share.Statement]; !signers.has(share.Signer) {
			w.checkSignature(h, e, share)
			e.signers[share.Statement] = signers | only(share.Signer)
		}
	}
	high, commit, tc := certificatesOf(m)
	w.checkCertificate(h, high)
	w.checkCertificate(h, commit)
	if tc != nil && !e.abandonable(tc.View, tc.HighView()) {
		w.violate("certificates", "%v passes on %s, which no quorum has signed", h, describe(tc))
	}
}

func (w *world) checkCertificate(h *host, c *qc.Certificate) {
	if c == nil {
		return
	}
	e := w.numbered(c.Epoch)
	if e == nil {
		w.violate("certificates", "%v accepts %s of epoch %d", h, describe(c), c.Epoch)
		return
	}
	if c.Kind <= qc.CommitVote && c.View == 0 && e.certifiable(c.Statement) {
		return
	}
	var named group
	for i, b := range c.Signers {
		named |= group(b) << (8 * i)
	}
	if backers := e.backers(c.Statement); named&^backers != 0 || named.size() < e.quorum() {
		w.violate("certificates", "%v accepts %s in the name of %v, and at most %v have signed it", h, describe(c), named, backers)
	}
}

// checkSignature checks an honest signature when it is first seen.
func (w *world) checkSignature(h *host, e *epoch, share *qc.Share) {
	if w.trace != nil {
		w.tracef(h, "signs %s", describe(share))
	}
	if share.Kind >= qc.Attestation {
		w.checkAttestation(h, share)
		return
	}
	breach := func(rule, why string) { w.violate(rule, "%v signs %s %s", h, describe(share), why) }
	if at := (slot{share.View, int32(share.Signer), int32(share.Kind)}); share.Kind != qc.Timeout {
		if first := e.slots[at]; first != nil {
			breach("double signature", "after "+describe(first))
		}
		e.slots[at] = share
	}
	saved := h.saved()
	// The transaction that stored the signature may also have stored the epoch's end, which drops the rest.
	stored, open := saved.State, len(saved.Epochs) == 0 || saved.Epochs.Latest().Epoch <= e.set.Epoch
	if open && stored == nil {
		breach("store first", "with nothing stored")
		return
	}
	past, view := &e.pasts[share.Signer], share.View
	switch share.Kind {
	case qc.Proposal, qc.Vote:
		rule := "S2"
		if view <= max(past.voted, past.timedOut) {
			breach("S1", "in a view that it has closed")
		}
		if share.Kind == qc.Vote {
			rule, past.voted = "S1", view
		}
		if why := w.objection(e, share); why != "" {
			breach(rule, why)
		}
		if open && (stored.Voted < view || !h.holdsWhole(&saved, w.witness.blocks[share.Hash])) {
			breach("store first", "before the view, the block and its batches are stored")
		}
	case qc.CommitVote:
		voted := share.Statement
		voted.Kind = qc.Vote
		switch past.commitVoted = max(past.commitVoted, view); {
		case view <= past.timedOut:
			breach("S3", "after a timeout in that view or a later one")
		case !e.certifiable(voted):
			breach("S3", "for a block that has no QC")
		case open && stored.HighQC.View < view:
			breach("store first", "before its QC is stored")
		}
	case qc.Timeout:
		switch {
		case view < past.voted && (past.voted > past.forgotten || e.quorum() < e.size()):
			breach("S4", "after a vote in a later view")
		case share.HighView < past.commitVoted:
			breach("S4", "after a commit vote for a higher QC")
		case view != share.HighView+1 && !e.abandonable(view-1, view):
			breach("S4", "in a view that nothing has opened")
		case open && (stored.TimedOut < view || stored.Voted < view || stored.HighQC.View < share.HighView):
			breach("store first", "before the view and its QC are stored")
		}
		past.timedOut = max(past.timedOut, view)
		e.timeouts[view] = append(e.timeouts[view], share)
	}
}

// objection says why rule S1 forbids signing for a block, if it does.
func (w *world) objection(e *epoch, share *qc.Share) string {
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
	case parent == nil || !e.certifiable(parent.Statement(qc.Vote)):
		return "whose parent has no QC"
	case b.View <= parent.View || b.View != parent.View+1 && !e.abandonable(b.View-1, parent.View):
		return "which skips views that no TC lets it skip"
	case b.Height != parent.Height+1 || b.ParentView != parent.View:
		return "whose height or parent's view is wrong"
	case b.Time <= parent.Time || b.Time > latest.UnixNano():
		return "whose time is wrong"
	case ops > e.file.Limits.BlockOps:
		return "which is too large"
	case share.Kind == qc.Proposal && b.Leader != share.Signer:
		return "in the name of another"
	}
	return ""
}

// holdsWhole reports whether a block is stored with its batches, or the log has passed its view.
func (h *host) holdsWhole(saved *replica.Saved, b *chain.Block) bool {
	if b == nil {
		return false
	}
	if slices.ContainsFunc(saved.Blocks, func(open *chain.Block) bool { return open.Hash == b.Hash }) {
		return !slices.ContainsFunc(b.Batches, func(digest qc.Hash) bool { return must(h.disk.Batch(digest)) == nil })
	}
	last, _, _ := h.disk.Final(saved.Height)
	if last == nil && saved.Height > 0 {
		last = h.w.log.blocks[saved.Height-1] // that of a snapshot
	}
	return last != nil && last.Epoch == b.Epoch && b.View <= last.View
}
