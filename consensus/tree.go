package consensus

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// finalsKept is how many final blocks stay in memory, to recognise a rival's certificate by.
const finalsKept = 256

// A Tree holds the recent final blocks, and the open ones above them: those that
// this validator voted for, and those that a certificate leads to.
type Tree struct {
	byHash map[qc.Hash]*chain.Block
	finals chain.Blocks // consecutive heights, oldest first
	open   chain.Blocks // in order of arrival
}

// NewTree returns a tree in which only genesis is final.
func NewTree(genesis *chain.Block) *Tree {
	return &Tree{byHash: map[qc.Hash]*chain.Block{genesis.Hash: genesis}, finals: chain.Blocks{genesis}}
}

// Final returns the last final block.
func (t *Tree) Final() *chain.Block { return t.finals[len(t.finals)-1] }

// FinalAt returns the final block of a recent height, or nil.
func (t *Tree) FinalAt(height uint64) *chain.Block {
	if oldest := t.finals[0].Height; height >= oldest && height <= t.Final().Height {
		return t.finals[height-oldest]
	}
	return nil
}

// Block returns the block with this hash, or nil.
func (t *Tree) Block(hash qc.Hash) *chain.Block { return t.byHash[hash] }

// Open returns the blocks that are not final. The caller must not change the list.
func (t *Tree) Open() chain.Blocks { return t.open }

// Add holds a block, whether or not its parent is held.
func (t *Tree) Add(b *chain.Block) {
	if t.byHash[b.Hash] == nil {
		t.byHash[b.Hash] = b
		t.open = append(t.open, b)
	}
}

// Branch returns the held blocks from hash down to just above the final height,
// newest first, and whether they reach the final block.
func (t *Tree) Branch(hash qc.Hash) (branch chain.Blocks, whole bool) {
	final := t.Final()
	for b := t.byHash[hash]; b != nil && b.Height > final.Height; b = t.byHash[hash] {
		branch, hash = append(branch, b), b.Parent
	}
	return branch, hash == final.Hash
}

// Finalise makes blocks final, oldest first, and drops and returns the open
// blocks that can now never be.
func (t *Tree) Finalise(blocks ...*chain.Block) (abandoned chain.Blocks) {
	for _, b := range blocks {
		t.byHash[b.Hash] = b
	}
	t.finals = append(t.finals, blocks...)
	t.open = slices.DeleteFunc(t.open, func(b *chain.Block) bool {
		if b.View > t.Final().View {
			return false
		}
		if final := t.FinalAt(b.Height); final == nil || final.Hash != b.Hash {
			delete(t.byHash, b.Hash)
			abandoned = append(abandoned, b)
		}
		return true
	})
	for len(t.finals) > finalsKept {
		delete(t.byHash, t.finals[0].Hash)
		t.finals = t.finals[1:]
	}
	return abandoned
}
