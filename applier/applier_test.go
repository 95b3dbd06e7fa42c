package applier

import (
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/buffer"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

func newApplier(open ...*chain.Block) *Applier {
	tree := consensus.NewTree(blocks[0])
	for _, b := range open {
		tree.Add(b)
	}
	return New(cluster.Set, tree, cluster.Set.Genesis(qc.CommitVote))
}

// drain finalises all that is committed, unless the applier halts first.
func drain(a *Applier) (final chain.Blocks) {
	for a.Fork() == nil && len(a.Committed()) > 0 {
		final = append(final, a.Committed()...)
		a.Finalise()
	}
	return final
}

func newestFirst(list chain.Blocks) chain.Blocks {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func TestOnlyACommitCertificateMakesBlocksFinal(t *testing.T) {
	loser := chaintest.Rival(blocks[2])
	a := newApplier(blocks[1], blocks[2], loser, blocks[3])
	for _, b := range blocks[1:4] {
		if got := a.Offer(cluster.QC(b), b.View); got != Apply || len(a.Committed()) > 0 {
			t.Fatalf("a QC gave %v and %d final blocks", got, len(a.Committed()))
		}
	}
	commit := cluster.Commit(blocks[2])
	a.Offer(commit, 4)
	a.Offer(cluster.Certify(commit.Statement, 1, 2, 3), 4)
	if !slices.Equal(a.Committed(), blocks[1:3]) || a.Held() != 1 {
		t.Fatalf("%d blocks are committed, by %d certificates", len(a.Committed()), a.Held())
	}
	if got, abandoned := a.Finalise(); got != commit || a.HighCommit() != commit || !slices.Equal(abandoned, chain.Blocks{loser}) {
		t.Fatalf("finalised by %+v, abandoning %d blocks", got, len(abandoned))
	}
	if a.Matters(commit, 4) || a.Offer(commit, 4) != OldNews || len(a.Committed()) > 0 {
		t.Fatal("a commit certificate counts twice")
	}
}

func TestExactlyTheMissingBlockIsFetchedAndTaken(t *testing.T) {
	a := newApplier()
	a.Offer(cluster.Commit(blocks[3]), 4)
	for height := 3; height > 0; height-- {
		if got := a.Missing(); !slices.Equal(got, []buffer.Ref{ref(blocks[height])}) || len(a.Committed()) > 0 {
			t.Fatalf("missing %v, want height %d", got, height)
		}
		if a.Supply(chaintest.Rival(blocks[height]), blocks[height-1], blocks[5]) {
			t.Fatal("took a block that no certificate leads to")
		}
		a.Supply(blocks[height], chaintest.Rival(blocks[height-1]))
	}
	if len(a.tree.Open()) != 3 || !slices.Equal(drain(a), blocks[1:4]) {
		t.Fatal("other blocks were kept, or these were not committed")
	}
}

func TestALongGapIsClosedByRanges(t *testing.T) {
	a := newApplier()
	a.Offer(cluster.Commit(blocks[60]), 1)
	var got chain.Blocks
	for _, end := range []int{25, 50} {
		commit := cluster.Commit(blocks[end])
		if !a.LongGap() || len(a.Missing()) > 0 || a.Matters(commit, 61) || a.Supply(blocks[60]) {
			t.Fatalf("before height %d, blocks are fetched from the far end", end)
		}
		a.Reach(commit.Height)
		a.Offer(commit, 61)
		a.Supply(newestFirst(blocks[1 : end+1])...)
		got = append(got, drain(a)...)
	}
	if a.LongGap() || !slices.Equal(a.Missing(), []buffer.Ref{ref(blocks[60])}) {
		t.Fatalf("near the tip, %v is missing", a.Missing())
	}
	a.Supply(newestFirst(blocks)...)
	if got = append(got, drain(a)...); !slices.Equal(got, blocks[1:]) || len(a.tree.Open()) > 0 {
		t.Fatalf("%d blocks are final and %d open", len(got), len(a.tree.Open()))
	}
}

func TestARivalOfTheSameKindNamesTheDoubleSigners(t *testing.T) {
	for _, kind := range []qc.Kind{qc.Vote, qc.CommitVote} {
		a, rival := newApplier(), cluster.Certify(chaintest.Rival(blocks[1]).Statement(kind), 1, 2, 3)
		a.Offer(cluster.QC(blocks[1]), 1)
		a.Offer(cluster.Commit(blocks[1]), 1)
		if !a.Matters(rival, 2) {
			t.Fatal("a rival would not be verified")
		}
		checkProof(t, Verdict{Disposition: a.Offer(rival, 2), Fork: a.Fork()})
		if got := a.Fork().DoubleSigners(); !slices.Equal(got, []int{1, 2}) || a.Known(kind, 1).Hash != blocks[1].Hash {
			t.Errorf("%v: double signers %v", kind, got)
		}
	}
}

func TestAForkShowsOnceOneSideIsFinal(t *testing.T) {
	other := cluster.Child(blocks[0], 2)
	a := newApplier(blocks[1], other)
	a.Offer(cluster.Commit(other), 3)
	a.Offer(cluster.Commit(blocks[1]), 3)
	if got := drain(a); len(got) != 1 {
		t.Fatalf("%d blocks of height 1 are final", len(got))
	}
	checkProof(t, Verdict{Disposition: Halt, Fork: a.Fork()})
}

func TestAnotherEpochCountsForNothing(t *testing.T) {
	a, c := newApplier(blocks[1]), cluster.Commit(blocks[1])
	c.Epoch++
	if a.Matters(c, 1) || a.Offer(c, 1) != Resync || a.Held() > 0 || a.Known(c.Kind, 1) != nil || a.HighCommit() == c {
		t.Fatal("it left a trace")
	}
}

func TestOrphansAreBoundedAndTheNewestStays(t *testing.T) {
	a := newApplier()
	var last *chain.Block
	for view := range uint64(4 * viewsKept) {
		last = cluster.Child(blocks[0], view+1)
		a.Offer(cluster.QC(last), view)
	}
	a.Offer(cluster.QC(cluster.Child(blocks[0], viewsKept)), last.View)
	if a.Held() > bufferBytes/192 || a.Known(qc.Vote, viewsKept) != nil || a.Known(qc.Vote, last.View) == nil || !a.Supply(last) {
		t.Fatalf("%d certificates are held, or not the newest", a.Held())
	}
}
