package consensus

import (
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

func TestBranchSaysWhetherItReachesTheFinalBlock(t *testing.T) {
	tree := NewTree(blocks[0])
	tree.Finalise(blocks[1])
	stray := cluster.Child(chaintest.Rival(blocks[1]), 9)
	for _, b := range []*chain.Block{blocks[5], blocks[3], blocks[2], blocks[2], stray} {
		tree.Add(b)
	}
	if len(tree.Open()) != 4 {
		t.Errorf("%d blocks are open", len(tree.Open()))
	}
	for _, c := range []struct {
		tip   *chain.Block
		want  chain.Blocks
		whole bool
	}{
		{blocks[0], nil, false},
		{blocks[1], nil, true},
		{blocks[3], chain.Blocks{blocks[3], blocks[2]}, true},
		{blocks[4], nil, false},
		{blocks[5], chain.Blocks{blocks[5]}, false},
		{stray, chain.Blocks{stray}, false},
	} {
		if got, whole := tree.Branch(c.tip.Hash); !slices.Equal(got, c.want) || whole != c.whole {
			t.Errorf("view %d: %d blocks, whole is %v", c.tip.View, len(got), whole)
		}
	}
}

func TestFinaliseAbandonsWhatCanNeverBeFinal(t *testing.T) {
	tree, winner := NewTree(blocks[0]), cluster.Child(blocks[1], 4)
	next := cluster.Child(winner, 5)
	for _, b := range []*chain.Block{blocks[1], blocks[2], blocks[3], winner, next} {
		tree.Add(b)
	}
	abandoned := tree.Finalise(blocks[1], winner)
	if !slices.Equal(abandoned, blocks[2:4]) || tree.Block(blocks[2].Hash) != nil || !slices.Equal(tree.Open(), chain.Blocks{next}) {
		t.Errorf("%d blocks are abandoned and %d open", len(abandoned), len(tree.Open()))
	}
	if tree.Final() != winner || tree.FinalAt(1) != blocks[1] || tree.FinalAt(3) != nil {
		t.Error("the wrong blocks are final")
	}
}

func TestOnlyRecentFinalBlocksAreKept(t *testing.T) {
	long := cluster.Chain(2 * finalsKept)
	tree := NewTree(long[0])
	for _, b := range long {
		tree.Add(b)
	}
	if abandoned := tree.Finalise(long[1:]...); len(abandoned) > 0 || len(tree.byHash) != finalsKept {
		t.Errorf("%d blocks are abandoned and %d kept", len(abandoned), len(tree.byHash))
	}
	if tree.FinalAt(finalsKept) != nil || tree.FinalAt(finalsKept+1) != long[finalsKept+1] {
		t.Error("the wrong blocks are kept")
	}
}
