package applier

import (
	"github.com/hotgraph/hotgraph/buffer"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

// A Disposition is what to do with a certificate.
type Disposition uint8

// The dispositions.
const (
	// OldNews needs nothing done.
	OldNews Disposition = iota
	// Apply means that all blocks up to the certificate's are held: a QC extends the
	// certified chain, and a commit certificate makes it final.
	Apply
	// Buffer means that a block is missing, and should be fetched by its hash.
	Buffer
	// Resync means that this validator is behind in epoch or view.
	Resync
	// Halt means that more than f validators have lied.
	Halt
)

// String returns the disposition's name.
func (d Disposition) String() string {
	return [...]string{"OLD_NEWS", "APPLY", "BUFFER", "RESYNC", "HALT"}[d]
}

// Facts are what a validator knew before a certificate came.
type Facts struct {
	Epoch uint64
	View  uint64
	Tree  *consensus.Tree
	// Commit made the tree's last final block final. It is nil if that block came with a snapshot: it may then
	// be final only by a descendant, so that a rival of a later view is no fault.
	Commit *qc.Certificate
	// SameView are the certificates held for the new one's view.
	SameView []*qc.Certificate
}

// A Verdict is a disposition with what it takes to carry it out.
type Verdict struct {
	Disposition Disposition
	// Missing is the block to fetch. It is zero for a certificate of another epoch, which counts for nothing.
	Missing buffer.Ref
	// Fork is the proof behind Halt.
	Fork *equivocation.Fork
}

// Classify is a pure, total function of a QC or commit certificate, which it takes to be genuine.
func Classify(c *qc.Certificate, facts Facts) Verdict {
	if c.Epoch != facts.Epoch {
		return Verdict{Disposition: Resync}
	}
	if fork := contradiction(c, facts); fork != nil && fork.B != nil {
		return Verdict{Disposition: Halt, Fork: fork}
	}
	if c.View <= facts.Tree.Final().View {
		return Verdict{Disposition: OldNews} // perhaps of an abandoned branch, which is no fault
	}
	verdict := descend(c, facts)
	if verdict.Disposition == Buffer && c.View > facts.View {
		verdict.Disposition = Resync
	}
	return verdict
}

// contradiction finds the conflicts that show without c's blocks.
func contradiction(c *qc.Certificate, facts Facts) *equivocation.Fork {
	for _, held := range facts.SameView {
		if held.Hash != c.Hash || held.Height != c.Height {
			return &equivocation.Fork{A: held, B: c}
		}
	}
	final := facts.Tree.Final()
	if c.Kind != qc.CommitVote {
		return nil
	}
	if c.Height > final.Height && c.View <= final.View {
		return &equivocation.Fork{A: c, B: facts.Commit}
	}
	if ours := facts.Tree.FinalAt(c.Height); ours == nil || ours.Hash == c.Hash {
		return nil
	}
	fork := &equivocation.Fork{A: c, B: facts.Commit}
	for height := final.Height; height > c.Height; height-- {
		fork.Blocks = append(fork.Blocks, facts.Tree.FinalAt(height))
	}
	return fork
}

// descend follows c's block and its ancestors down to the final height.
func descend(c *qc.Certificate, facts Facts) Verdict {
	final := facts.Tree.Final()
	var passed chain.Blocks
	halt := func() Verdict {
		if facts.Commit == nil {
			return Verdict{Disposition: OldNews}
		}
		return Verdict{Disposition: Halt, Fork: &equivocation.Fork{A: facts.Commit, B: c, Blocks: passed}}
	}
	next := buffer.Ref{Hash: c.Hash, Height: c.Height}
	for next.Height > final.Height {
		block := facts.Tree.Block(next.Hash)
		if block == nil {
			return Verdict{Disposition: Buffer, Missing: next}
		}
		if block.View == 0 && block == facts.Tree.FinalAt(block.Height) {
			return halt() // genesis, at another height than its own
		}
		passed = append(passed, block)
		if block.Height != next.Height || len(passed) == 1 && block.View != c.View {
			return halt()
		}
		next = buffer.Ref{Hash: block.Parent, Height: next.Height - 1}
	}
	if len(passed) == 0 || next.Hash != final.Hash {
		return halt()
	}
	return Verdict{Disposition: Apply}
}
