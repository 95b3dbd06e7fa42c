package applier

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/buffer"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// viewsKept is for how many views verified certificates are remembered.
	viewsKept   = 512
	bufferBytes = 128 << 10
	// shortGap is how many final blocks a validator may lack and still fetch them
	// one by one. Beyond it they come in ranges, oldest first, so memory stays bounded.
	shortGap = 16
)

// An Applier keeps the certificates that lead to finality.
type Applier struct {
	set     *qc.Set
	tree    *consensus.Tree
	orphans *buffer.Buffer
	known   [viewsKept][]*qc.Certificate // by view, modulo
	commit  *qc.Certificate              // of the last final block, or nil
	ready   []*qc.Certificate            // commit certificates whose blocks are all held, by height
	// The highest of each kind may be out of reach or crowded out, so they are offered again whenever the tree changes.
	highQC, highCommit *qc.Certificate
	rangeEnd           uint64
	fork               *equivocation.Fork
}

// New returns an applier over tree, whose last final block commit certifies, unless it is nil.
func New(set *qc.Set, tree *consensus.Tree, commit *qc.Certificate) *Applier {
	a := &Applier{
		set: set, tree: tree, orphans: buffer.New(2*set.Quorum(), bufferBytes),
		commit: commit, highCommit: cmp.Or(commit, set.Genesis(qc.CommitVote)), highQC: set.Genesis(qc.Vote),
	}
	a.remember(a.highCommit)
	return a
}

// Known returns the verified certificate of a kind and view, or nil.
func (a *Applier) Known(kind qc.Kind, view uint64) *qc.Certificate {
	for _, c := range a.ofView(view) {
		if c.Kind == kind {
			return c
		}
	}
	return nil
}

func (a *Applier) ofView(view uint64) []*qc.Certificate {
	if held := a.known[view%viewsKept]; len(held) > 0 && held[0].View == view {
		return held
	}
	return nil
}

func (a *Applier) remember(c *qc.Certificate) {
	if !a.tooOldToRemember(c) && a.Known(c.Kind, c.View) == nil {
		a.known[c.View%viewsKept] = append(a.ofView(c.View), c)
	}
}

func (a *Applier) tooOldToRemember(c *qc.Certificate) bool {
	held := a.known[c.View%viewsKept]
	return len(held) > 0 && held[0].View > c.View
}

func (a *Applier) waits(c *qc.Certificate) bool {
	return a.orphans.Has(c.Statement) || slices.ContainsFunc(a.ready, func(held *qc.Certificate) bool { return held.Statement == c.Statement })
}

// Classify is [Classify] on what the applier knows, for a validator in the given view.
func (a *Applier) Classify(c *qc.Certificate, view uint64) Verdict {
	// A rival of the same kind comes first: only that pair names the double signers.
	sameView := a.ofView(c.View)
	if len(sameView) == 2 && sameView[1].Kind == c.Kind {
		sameView = []*qc.Certificate{sameView[1], sameView[0]}
	}
	return Classify(c, Facts{Epoch: a.set.Epoch, View: view, Tree: a.tree, Commit: a.commit, SameView: sameView})
}

// Matters reports whether c, if genuine, would change anything. What does not is never verified.
func (a *Applier) Matters(c *qc.Certificate, view uint64) bool {
	switch verdict := a.Classify(c, view); {
	case c.Epoch != a.set.Epoch:
		return false
	case verdict.Disposition == Halt || c.View > (*a.highest(c.Kind)).View:
		return true
	case a.tooOldToRemember(c) && (c.Kind != qc.CommitVote || a.waits(c)):
		return false // or each replay would cost a validator that is far behind another check
	default:
		return verdict.Disposition != OldNews && !a.beyondReach(c)
	}
}

func (a *Applier) highest(kind qc.Kind) **qc.Certificate {
	if kind == qc.CommitVote {
		return &a.highCommit
	}
	return &a.highQC
}

// Offer takes a verified QC or commit certificate, for a validator that was in the given view.
func (a *Applier) Offer(c *qc.Certificate, view uint64) Disposition {
	verdict := a.Classify(c, view)
	if c.Epoch != a.set.Epoch {
		return verdict.Disposition
	}
	if verdict.Disposition == Halt {
		a.fork = cmp.Or(a.fork, verdict.Fork)
		return Halt
	}
	a.remember(c)
	if highest := a.highest(c.Kind); c.View > (*highest).View {
		*highest = c
	}
	switch {
	case verdict.Disposition == OldNews || verdict.Disposition != Apply && a.beyondReach(c):
	case verdict.Disposition != Apply:
		a.orphans.Hold(verdict.Missing, c)
	case c.Kind == qc.CommitVote:
		at, found := slices.BinarySearchFunc(a.ready, c, func(a, b *qc.Certificate) int {
			return cmp.Or(cmp.Compare(a.Height, b.Height), cmp.Compare(a.View, b.View))
		})
		if !found {
			a.ready = slices.Insert(a.ready, at, c)
		}
	}
	return verdict.Disposition
}

// LongGap reports whether the validator should catch up by ranges.
func (a *Applier) LongGap() bool { return a.highCommit.Height > a.tree.Final().Height+shortGap }

func (a *Applier) beyondReach(c *qc.Certificate) bool {
	return a.LongGap() && c.Height > max(a.tree.Final().Height+shortGap, a.rangeEnd)
}

// Reach lets certificates up to a height, usually the end of a fetched range, wait for their blocks.
func (a *Applier) Reach(height uint64) {
	if height != a.rangeEnd {
		a.rangeEnd = height
		a.offerAgain(nil)
	}
}

// Missing returns the blocks to fetch.
func (a *Applier) Missing() []buffer.Ref { return a.orphans.Missing() }

// Supply takes blocks, newest first, for as long as each is one that a certificate
// leads to, and reports whether it took any. Anything else that a peer sends is ignored.
func (a *Applier) Supply(blocks ...*chain.Block) (took bool) {
	var child *chain.Block
	for _, b := range blocks {
		linked := child != nil && child.Parent == b.Hash && child.Height > a.tree.Final().Height+1
		if !linked && !a.orphans.Waits(b.Hash) {
			continue
		}
		took = true
		a.tree.Add(b)
		child = b
	}
	if took {
		released := a.orphans.Release(func(ref buffer.Ref) bool { return a.tree.Block(ref.Hash) != nil })
		a.offerAgain(released)
	}
	return took
}

func (a *Applier) offerAgain(certificates []*qc.Certificate) {
	for _, c := range append(certificates, a.highQC, a.highCommit) {
		a.Offer(c, c.View)
	}
}

// Committed returns the blocks that are final but for their batches, oldest first.
func (a *Applier) Committed() chain.Blocks {
	if len(a.ready) == 0 {
		return nil
	}
	return a.blocksUpTo(a.ready[0])
}

func (a *Applier) blocksUpTo(c *qc.Certificate) chain.Blocks {
	blocks, _ := a.tree.Branch(c.Hash)
	slices.Reverse(blocks)
	return blocks
}

// Finalise makes the blocks of [Applier.Committed] final. It returns their commit
// certificate, and the blocks that are abandoned with that.
func (a *Applier) Finalise() (commit *qc.Certificate, abandoned chain.Blocks) {
	abandoned = a.tree.Finalise(a.Committed()...)
	a.commit = a.ready[0]
	// Whatever waited may now be old news, within reach, or in conflict.
	waiting := slices.Concat(a.ready[1:], a.orphans.Release(func(buffer.Ref) bool { return true }))
	a.ready = nil
	a.offerAgain(waiting)
	return a.commit, abandoned
}

// HighCommit returns the highest commit certificate seen, whether or not its blocks are held.
func (a *Applier) HighCommit() *qc.Certificate { return a.highCommit }

// Fork returns the proof that a certificate was classified as Halt, or nil.
func (a *Applier) Fork() *equivocation.Fork { return a.fork }

// Held returns the number of certificates that wait.
func (a *Applier) Held() int { return a.orphans.Len() + len(a.ready) }
