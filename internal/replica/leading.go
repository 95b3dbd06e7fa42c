package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// ledgerWindow is how many blocks the ledger may lag before the validator takes on no more content.
	ledgerWindow = 8
	// borrowedBlocks caps, in full blocks, the batches held past their origins' quotas.
	borrowedBlocks = 4
	// ownProposed is how many bytes of its own batches a leader takes to have reached the others.
	ownProposed = 128 << 10
	// A congested leader waits for at most one part in fillShare of its timeout, and looks again each fillPoll.
	fillShare, fillPoll = 20, time.Millisecond
)

// work is the reasons not to be idle. The view timer runs, and a leader proposes, only while there is one.
type work struct {
	batch    bool // a batch is pending, and does not wait for the ledger
	content  bool // a certified block with content is not committed
	proposal bool // the expected leader has proposed in this view
	timeout  bool // somebody has timed out in this view
	hold     bool // a hold is open
	tick     bool // the lease clock needs a block
}

func (w work) any() bool { return w != work{} }

func (r *Replica) work() work {
	state := r.core.State()
	return work{
		batch:    r.pool.pending() && !r.waitsForLedger(state.HighQC),
		content:  r.uncommittedContent(state.HighQC),
		proposal: r.proposal() != nil || state.Voted == r.view && state.TimedOut < r.view,
		timeout:  r.core.Timeouts() > 0 || state.TimedOut == r.view,
		hold:     len(r.holds.List()) > 0,
		tick:     !r.tickAt.IsZero() && r.applied == r.tree.Final().Height && r.due(r.tickAt),
	}
}

// waitsForLedger keeps pending batches from causing empty blocks without end, which
// would put a slow ledger further behind. While others still order content, a leader
// that lags passes its turn with an empty block, which is cheaper than a timeout.
func (r *Replica) waitsForLedger(highQC *qc.Certificate) bool {
	if !r.ledgerLags() {
		return false
	}
	tip := r.tree.Block(highQC.Hash)
	return tip == nil || len(tip.Batches) == 0
}

func (r *Replica) uncommittedContent(highQC *qc.Certificate) bool {
	committed := r.applier.HighCommit().View
	if highQC.View <= committed {
		return false
	}
	branch, whole := r.tree.Branch(highQC.Hash)
	return !whole || slices.ContainsFunc(branch, func(b *chain.Block) bool { return b.View > committed && len(b.Batches) > 0 })
}

// mayCarryContent is the backpressure on a child of parent. Empty blocks are always
// allowed, since it may take one to commit what fills the window.
func (r *Replica) mayCarryContent(parent *chain.Block) bool {
	return parent.Height < r.applied+ledgerWindow && r.pool.borrowed.bytes <= borrowedBlocks*r.Limits.BlockBytes
}

// propose proposes, if we lead the view and there is a reason to.
func (r *Replica) propose(w work) bool {
	state := r.core.State()
	if r.remembered() >= r.view || r.leader() != r.Self || !w.any() && state.TC == nil {
		return false
	}
	parent := r.certified(state.HighQC.Statement)
	if parent == nil {
		return false
	}
	var batches []*chain.Batch
	if w.batch && r.mayCarryContent(parent) {
		if state.TC == nil && !w.timeout && r.letsBlockFill(parent) {
			return false
		}
		branch, _ := r.tree.Branch(parent.Hash)
		batches = r.choose(named(branch))
	}
	// Commit votes usually finish what is in flight, and an empty block would only get in the next write's way.
	// They take one message delay, which is what Patience is over long links, so it needs a margin.
	urgent := len(batches) > 0 || state.TC != nil || w.timeout || w.tick && parent.Height == r.applied
	if !urgent && !r.due(r.timer.Started().Add(2*r.timer.Patience())) {
		return false
	}
	p, vote, err := r.core.Propose(r.now, r.Self, parent, batches)
	if err != nil {
		// Our clock is too far behind the parent's time, so far.
		r.wake(time.Unix(0, parent.Time+1).Add(-time.Duration(r.Limits.Drift)))
		return false
	}
	r.broadcast(qc.Proposal, p)
	r.observe(r.Self, p.Signature)
	r.cast(p.Block, vote)
	return true
}

// letsBlockFill reports whether a leader under load should wait a little. A block costs every validator the same
// pairings whatever it holds, so while the cores are short, fewer and fuller blocks finish the same work sooner.
func (r *Replica) letsBlockFill(parent *chain.Block) bool {
	until := r.timer.Started().Add(r.timer.Timeout() / fillShare)
	if len(parent.Batches) <= 1 || r.config.Congested == nil || r.due(until) || !r.config.Congested() {
		return false
	}
	r.wake(r.now.Add(fillPoll))
	return true
}

// choose fills a block. Our own large batches may still be crossing a slow uplink, and voters would wait for them, or
// fetch them twice. So we leave those to the next leaders, who have had them, and order one only if there is nothing else.
func (r *Replica) choose(skip map[qc.Hash]bool) []*chain.Batch {
	var left []*chain.Batch
	bytes := 0
	for _, entry := range r.ownLane().batches {
		if skip[entry.Digest] {
			continue
		}
		if bytes += entry.Size(); bytes > ownProposed && r.Set.Faulty() > 0 {
			skip[entry.Digest], left = true, append(left, entry.Batch)
		}
	}
	if picked := r.pool.pick(r.Limits, skip); len(picked) > 0 || len(left) == 0 {
		return picked
	}
	return left[:1]
}

// named returns the batches that blocks name.
func named(blocks chain.Blocks) map[qc.Hash]bool {
	set := map[qc.Hash]bool{}
	for _, b := range blocks {
		for _, digest := range b.Batches {
			set[digest] = true
		}
	}
	return set
}
