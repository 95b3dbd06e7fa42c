package equivocation

import (
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A Fork is two certificates that cannot both exist unless more than f validators have lied.
type Fork struct {
	A, B *qc.Certificate
	// Blocks leads from B's block towards A's height, newest first, where that is needed to show the conflict.
	Blocks chain.Blocks
}

// Verify checks the fork against the validators of its epoch.
func (f *Fork) Verify(set *qc.Set) error {
	for _, c := range []*qc.Certificate{f.A, f.B} {
		if c == nil || c.Kind != qc.Vote && c.Kind != qc.CommitVote {
			return fmt.Errorf("fork %w: it needs two QCs or commit certificates", ErrNoConflict)
		}
	}
	if !f.conflicts(set.Digest, set.Height) {
		return fmt.Errorf("fork %w: its certificates could be on one chain", ErrNoConflict)
	}
	if err := set.Verify(f.A, f.A.Kind); err != nil {
		return err
	}
	return set.Verify(f.B, f.B.Kind)
}

func (f *Fork) conflicts(genesis qc.Hash, start uint64) bool {
	a, b := f.A, f.B
	if a.View == b.View && (a.Hash != b.Hash || a.Height != b.Height) {
		return true
	}
	hash, height := b.Hash, b.Height
	for i, block := range f.Blocks {
		if block.Hash != hash || hash == genesis {
			return false
		}
		if block.Height != height || height <= start || i == 0 && block.View != b.View {
			return true // a quorum certified a chain that no honest validator would vote for
		}
		hash, height = block.Parent, height-1
	}
	switch {
	case hash == genesis && height != start:
		return true
	case a.Kind != qc.CommitVote:
		return false
	case b.View > a.View && b.Height <= a.Height:
		return true
	}
	// All that is certified after a's view, and all that is final, runs through a's block.
	return (b.View > a.View || b.Kind == qc.CommitVote) && height == a.Height && hash != a.Hash
}

// DoubleSigners returns the validators that signed both sides of a verified fork:
// at least f+1 if the two certificates are of one kind and view. Otherwise the
// certificates alone convict nobody, since honest validators may have signed both.
func (f *Fork) DoubleSigners() []int {
	var both []int
	if f.A.Kind == f.B.Kind && f.A.View == f.B.View && f.A.Statement != f.B.Statement {
		for _, signer := range f.A.Signers.List() {
			if f.B.Signers.Has(signer) {
				both = append(both, signer)
			}
		}
	}
	return both
}
