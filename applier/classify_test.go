package applier

import (
	"math/rand/v2"
	"testing"

	"github.com/hotgraph/hotgraph/buffer"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	cluster = chaintest.Model(4)
	blocks  = cluster.Chain(60)
)

// factsAt describes a validator in view 9 whose final blocks, from genesis on, are given.
func factsAt(final chain.Blocks, open ...*chain.Block) Facts {
	tree := consensus.NewTree(final[0])
	tree.Finalise(final[1:]...)
	for _, b := range open {
		tree.Add(b)
	}
	return Facts{Epoch: 1, View: 9, Tree: tree, Commit: cluster.Commit(tree.Final())}
}

func ref(b *chain.Block) buffer.Ref { return buffer.Ref{Hash: b.Hash, Height: b.Height} }

func checkProof(t *testing.T, v Verdict) {
	t.Helper()
	if (v.Disposition == Halt) != (v.Fork != nil) {
		t.Fatalf("%v with the fork %+v", v.Disposition, v.Fork)
	}
	if v.Fork != nil {
		if err := v.Fork.Verify(cluster.Set); err != nil {
			t.Fatalf("%+v against %+v: %v", v.Fork.A.Statement, v.Fork.B.Statement, err)
		}
	}
}

func TestClassifyRowByRow(t *testing.T) {
	var (
		qcOf, commitOf = cluster.QC, cluster.Commit
		abandoned      = cluster.Child(blocks[1], 3) // the final chain has views 1, 2 and 5
		final          = cluster.Child(blocks[2], 5)
		overtaken      = cluster.Child(blocks[3], 4)
		next           = cluster.Child(final, 6)
		after          = cluster.Child(next, 7)
		lacking        = cluster.Child(after, 8)
		orphan         = cluster.Child(lacking, 9)
		ahead          = cluster.Child(orphan, 10)
		stray          = cluster.Child(blocks[3], 8)
		tall           = chaintest.Altered(next, func(b *chain.Block) { b.Height++; b.View = 8 })
		rootless       = chain.Block{Epoch: 1}.Seal()
	)
	restated := func(b *chain.Block, change func(*qc.Statement)) *qc.Certificate {
		st := b.Statement(qc.Vote)
		change(&st)
		return cluster.Certify(st)
	}
	inEpoch := func(epoch uint64) *qc.Certificate {
		c := commitOf(chaintest.Rival(final))
		c.Epoch = epoch
		return c
	}
	asNext := func(st *qc.Statement) { st.View, st.Height = 8, 4 }
	for name, c := range map[string]struct {
		certificate *qc.Certificate
		want        Disposition
		missing     buffer.Ref
	}{
		"a later epoch":                       {certificate: inEpoch(2), want: Resync},
		"an earlier epoch":                    {certificate: inEpoch(0), want: Resync},
		"a rival QC of one view":              {certificate: qcOf(chaintest.Rival(after)), want: Halt},
		"a commit against a QC of its view":   {certificate: commitOf(chaintest.Rival(after)), want: Halt},
		"a rival commit at the final height":  {certificate: commitOf(blocks[3]), want: Halt},
		"a rival commit at an earlier height": {certificate: commitOf(abandoned), want: Halt},
		"a higher commit of an earlier view":  {certificate: commitOf(overtaken), want: Halt},
		"a later view on another branch":      {certificate: qcOf(stray), want: Halt},
		"a later view at a final height":      {certificate: qcOf(cluster.Child(blocks[1], 8)), want: Halt},
		"the final block's commit":            {certificate: commitOf(final), want: OldNews},
		"an earlier commit":                   {certificate: commitOf(blocks[1]), want: OldNews},
		"the genesis QC":                      {certificate: cluster.Set.Genesis(qc.Vote), want: OldNews},
		"an abandoned QC":                     {certificate: qcOf(abandoned), want: OldNews},
		"an abandoned QC of a greater height": {certificate: qcOf(overtaken), want: OldNews},
		"no block, in a view ahead":           {qcOf(ahead), Resync, ref(ahead)},
		"no block":                            {qcOf(lacking), Buffer, ref(lacking)},
		"no ancestor":                         {commitOf(orphan), Buffer, ref(lacking)},
		"a QC with its parent":                {certificate: qcOf(next), want: Apply},
		"a commit with its ancestors":         {certificate: commitOf(after), want: Apply},
		"a parent at another height":          {certificate: qcOf(tall), want: Halt},
		"a block at another height":           {certificate: restated(next, func(st *qc.Statement) { st.Height++ }), want: Halt},
		"a block of another view":             {certificate: restated(next, func(st *qc.Statement) { st.View = 8 }), want: Halt},
		"genesis at another height":           {certificate: restated(blocks[0], asNext), want: Halt},
		"a block that poses as genesis":       {certificate: restated(rootless, asNext), want: Halt},
	} {
		t.Run(name, func(t *testing.T) {
			facts := factsAt(chain.Blocks{blocks[0], blocks[1], blocks[2], final}, next, after, orphan, stray, tall, rootless)
			if c.certificate.View == after.View {
				facts.SameView = []*qc.Certificate{qcOf(after)}
			}
			v := Classify(c.certificate, facts)
			if v.Disposition != c.want || v.Missing != c.missing {
				t.Fatalf("got %v, missing height %d", v.Disposition, v.Missing.Height)
			}
			checkProof(t, v)
		})
	}
}

func pick[T any](rng *rand.Rand, list []T) T { return list[rng.IntN(len(list))] }

// Here a quorum signs anything at all.
func TestClassifyIsTotalAndEveryHaltIsProved(t *testing.T) {
	seen := map[Disposition]bool{}
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		garble := func(v *uint64) {
			if rng.IntN(6) == 0 {
				*v = pick(rng, []uint64{0, 0, *v - 1, *v + 1, rng.Uint64N(12), 1<<64 - 1})
			}
		}
		final := chain.Blocks{blocks[0]}
		for i := range rng.IntN(4) {
			final = append(final, cluster.Child(final[i], final[i].View+1+rng.Uint64N(2)))
		}
		facts, all := factsAt(final), final
		for range 12 {
			parent := pick(rng, all)
			b := chaintest.Altered(cluster.Child(parent, parent.View+1+rng.Uint64N(3)), func(b *chain.Block) { garble(&b.View); garble(&b.Height) })
			if all = append(all, b); rng.IntN(5) > 0 {
				facts.Tree.Add(b)
			}
		}
		byView := map[uint64][]*qc.Certificate{}
		for range 40 {
			st := pick(rng, all).Statement(pick(rng, []qc.Kind{qc.Vote, qc.CommitVote}))
			garble(&st.View)
			garble(&st.Height)
			c := cluster.Certify(st)
			facts.SameView = byView[c.View]
			v := Classify(c, facts)
			checkProof(t, v)
			branch, whole := facts.Tree.Branch(c.Hash)
			if v.Disposition == Apply && (!whole || len(branch) == 0 || branch[0].Statement(c.Kind) != c.Statement) {
				t.Fatalf("seed %d: %+v applies without its blocks", seed, st)
			}
			if waits := v.Disposition == Buffer || v.Disposition == Resync; waits && facts.Tree.Block(v.Missing.Hash) != nil {
				t.Fatalf("seed %d: %+v waits for a block that is held", seed, st)
			}
			if seen[v.Disposition] = true; rng.IntN(4) == 0 {
				byView[c.View] = []*qc.Certificate{c}
			}
		}
	}
	if len(seen) != int(Halt)+1 {
		t.Fatalf("only %v were reached", seen)
	}
}
