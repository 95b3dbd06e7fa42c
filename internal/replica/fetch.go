package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// rangeWait is how long a peer has to deliver a range.
	rangeWait = 500 * time.Millisecond
	// shunnedFor is how long a peer that did not deliver is asked only if nobody else can be.
	shunnedFor = 10 * time.Second
	// withholdsFor is how long missing batches are asked for at once, after one has had to come from another than its origin.
	withholdsFor = time.Second
	// longestRetry caps the wait before a missing block or batch is asked of the next peer.
	longestRetry = 2 * time.Second
)

// fetcher tracks the blocks and batches that certificates and proposals name and we lack.
type fetcher struct {
	wants map[qc.Hash]*want
	order []*want // a map has none, and a run must replay

	source int // the peer that last supplied another's batch

	rangePeer int
	rangeDue  time.Time // zero unless a range is awaited
	overdue   bool      // a range was asked for in vain since the final block last moved
	detours   int       // ranges asked for since then in place of one that is too heavy
}

type want struct {
	hash   qc.Hash
	height uint64 // zero for a batch
	peer   int    // whom to ask next
	holder int    // who proposed a batch, and so is asked for it second at the latest
	due    time.Time
	tries  int
}

// progress notes that the final block has moved, so the next range may be asked for.
func (f *fetcher) progress() { f.rangeDue, f.overdue, f.detours = time.Time{}, false, 0 }

// overdrawn reports whether catching up holds more batches than an honest peer's range calls for.
// The blocks under one commit certificate become final together, so a liar that offers the whole gap
// as one range would have it all in memory. Its batches wait until every peer could offer a shorter one.
func (r *Replica) overdrawn() bool {
	return r.applier.LongGap() && r.fetcher.detours < r.Set.Size() &&
		r.pool.borrowed.bytes > answerBytes+ledgerWindow*r.Limits.BlockBytes
}

// shed makes room for the next final blocks' batches, at the cost of those that came for later ones.
func (r *Replica) shed() {
	if !r.overdrawn() {
		return
	}
	next := named(r.applier.Committed())
	for _, entry := range slices.Backward(slices.Clone(r.pool.borrowed.batches)) {
		if r.overdrawn() && !entry.stored && !next[entry.Digest] {
			r.pool.remove(entry)
		}
	}
}

// updateWants lists what is missing now. What is new on the list is first asked of
// peer, or if that is Everyone of whoever proposed it, after the given waits.
func (r *Replica) updateWants(peer int, blockWait, batchWait time.Duration) {
	f := &r.fetcher
	old := f.wants
	f.wants, f.order = nil, f.order[:0]
	add := func(hash qc.Hash, height uint64, source, proposer int, wait time.Duration) {
		if f.wants[hash] != nil {
			return
		}
		w := old[hash]
		if w == nil {
			if peer != Everyone {
				source = peer
			}
			w = &want{hash: hash, height: height, peer: source, holder: proposer, due: r.now.Add(wait)}
		}
		if f.wants == nil {
			f.wants = map[qc.Hash]*want{}
		}
		f.wants[hash], f.order = w, append(f.order, w)
	}
	for _, ref := range r.applier.Missing() {
		add(ref.Hash, ref.Height, r.leader(), r.leader(), blockWait)
	}
	var blocks chain.Blocks
	if !r.overdrawn() {
		blocks = r.applier.Committed()
	}
	if branch, whole := r.tree.Branch(r.core.State().HighQC.Hash); whole && !r.behind() {
		blocks = append(blocks, branch...)
	}
	if p := r.candidate(); p != nil && !r.behind() {
		blocks = append(blocks, p.Block)
	}
	for _, b := range blocks {
		for _, digest := range b.Batches {
			if r.pool.held[digest] == nil {
				add(digest, 0, r.sourceFor(b), b.Leader, batchWait)
			}
		}
	}
}

// sourceFor returns whom to ask first for a block's batches.
func (r *Replica) sourceFor(b *chain.Block) int {
	if r.withheld() {
		return r.fetcher.source
	}
	return b.Leader
}

// noteSource learns whether waiting for batches pays. It does not if their origin never sends them to us, and a
// liar could then add a wait to every view. One that comes from its origin after all was only slow.
func (r *Replica) noteSource(from int, batch *chain.Batch, wanted bool) {
	switch origin := &r.peers[batch.Origin]; {
	case from != batch.Origin && wanted && !r.behind():
		r.fetcher.source, origin.withholdsUntil = from, r.now.Add(withholdsFor)
	case from == batch.Origin && (r.pool.held[batch.Digest] != nil || r.pool.isRetired(batch.Digest)):
		origin.withholdsUntil = time.Time{}
	}
}

func (r *Replica) withheld() bool {
	return slices.ContainsFunc(r.peers, func(p peer) bool { return r.now.Before(p.withholdsUntil) })
}

// fetch asks for what is missing, peer after peer. It first waits a little, since
// what a vote or a proposal names is usually on its way.
func (r *Replica) fetch() {
	n, patience := r.Set.Size(), r.timer.Patience()
	if n == 1 && r.Votes() || r.lacksState() {
		return
	}
	r.shed()
	r.fetchRange()
	blockWait, batchWait := patience, patience
	if len(r.detector.Evidence()) > 0 {
		blockWait = 0 // a known liar may have shown us another block, and then none is on its way
	}
	if r.withheld() {
		batchWait = 0
	}
	r.updateWants(Everyone, blockWait, batchWait)
	var batches []chain.Hashes // by peer
	for _, w := range r.fetcher.order {
		if !r.due(w.due) {
			continue
		}
		peer := r.otherPeer(w.peer)
		if w.height > 0 {
			r.sendEarly(peer, &message.FetchBlock{Hash: w.hash, Height: w.height})
		} else {
			if batches == nil {
				batches = make([]chain.Hashes, n)
			}
			batches[peer] = append(batches[peer], w.hash)
		}
		w.peer, w.due = peer+1, r.now.Add(min(2*patience<<min(w.tries/max(n-1, 1), 8), longestRetry))
		if w.tries == 0 && w.height == 0 && peer != r.otherPeer(w.holder) {
			w.peer = w.holder
		}
		w.tries++
		r.wake(w.due)
	}
	for peer, digests := range batches {
		for part := range slices.Chunk(digests, chain.MaxBlockBatches) {
			r.sendEarly(peer, &message.FetchBatches{Batches: part})
		}
	}
}

// otherPeer returns the first validator from number i on, in a circle, that is not us.
func (r *Replica) otherPeer(i int) int {
	if i %= r.Set.Size(); i == r.Self {
		return (i + 1) % r.Set.Size()
	}
	return i
}

// fetchRange asks for the next final blocks while a commit certificate shows a long gap.
// Each range is asked of another peer, so that a slow one cannot set the pace.
func (r *Replica) fetchRange() {
	f := &r.fetcher
	if !r.applier.LongGap() || len(r.applier.Committed()) > 0 && !r.overdrawn() {
		return
	}
	from, due := r.tree.Final().Height+1, r.due(f.rangeDue)
	if due && !f.rangeDue.IsZero() {
		r.peers[f.rangePeer].final, f.overdue = 0, true
		r.peers[f.rangePeer].shunnedUntil = r.now.Add(shunnedFor)
	}
	// One commit certificate can end a long run of certified blocks that are final for nobody yet.
	// Then there is no range to be had, and the blocks must come by hash after all.
	if f.overdue && r.claimants(from) <= r.Set.Faulty() {
		r.applier.Reach(r.applier.HighCommit().Height)
	}
	if !due {
		return
	}
	f.rangePeer = r.otherPeer(f.rangePeer + 1)
	for range r.Set.Size() - 1 {
		if p := r.peers[f.rangePeer]; p.final >= from && p.pruned < from && r.now.After(p.shunnedUntil) {
			break
		}
		f.rangePeer = r.otherPeer(f.rangePeer + 1)
	}
	if r.overdrawn() {
		f.detours++
	}
	f.rangeDue = r.now.Add(rangeWait)
	r.wake(f.rangeDue)
	r.sendEarly(f.rangePeer, &message.FetchRange{From: from})
}

// claimants counts the validators that say that a height is final.
func (r *Replica) claimants(height uint64) (count int) {
	for _, p := range r.peers[:r.Set.Size()] {
		if p.final >= height {
			count++
		}
	}
	return count
}

func (r *Replica) onBlocks(from int, m *message.Blocks) error {
	if r.takeClosed(from, m.Blocks) {
		return nil
	}
	batchWait := time.Duration(0)
	if m.Commit != nil {
		batchWait = rangeWait // they follow unasked
		// A late range is welcome, but only the peer whose turn it is may send us far ahead.
		near := m.Commit.Height <= r.tree.Final().Height+MaxRangeBlocks
		if f := &r.fetcher; !f.rangeDue.IsZero() && (near || from == f.rangePeer) {
			r.applier.Reach(m.Commit.Height)
		}
	}
	if err := r.admit(from, m.Commit, qc.CommitVote); err != nil {
		return err
	}
	if r.supply(m.Blocks...) {
		r.updateWants(from, 0, batchWait)
		if m.Commit != nil {
			r.peers[from].shunnedUntil = time.Time{} // it was only late
		}
	}
	return nil
}

// supply offers blocks to the applier, and reports whether it took any.
func (r *Replica) supply(blocks ...*chain.Block) bool {
	took := r.applier.Supply(blocks...)
	if took {
		r.supplyProposals()
	}
	return took
}

// supplyProposals spares a fetch when a missing block came as a proposal that we did not vote for.
func (r *Replica) supplyProposals() {
	for _, ref := range r.applier.Missing() {
		if b := r.proposed(ref.Hash); b != nil && r.supply(b) {
			return
		}
	}
}

// proposed returns the block of a held proposal, or nil.
func (r *Replica) proposed(hash qc.Hash) *chain.Block {
	for sender := range r.Set.Size() {
		if p := r.core.Proposal(sender); p != nil && p.Block.Hash == hash {
			return p.Block
		}
	}
	return nil
}
