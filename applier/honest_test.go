package applier

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

// A history is all that can be certified while at most f lie: at most one block a
// view, which extends any certified block that descends from the last committed one.
type history struct {
	blocks       map[qc.Hash]*chain.Block
	certificates []*qc.Certificate
	committed    *chain.Block
}

func honestHistory(rng *rand.Rand, views uint64) history {
	genesis := blocks[0]
	h := history{map[qc.Hash]*chain.Block{genesis.Hash: genesis}, []*qc.Certificate{cluster.Set.Genesis(qc.Vote), cluster.Set.Genesis(qc.CommitVote)}, genesis}
	parents := chain.Blocks{genesis}
	for view := uint64(1); view <= views; view += 1 + rng.Uint64N(4)/3 {
		b := cluster.Child(pick(rng, parents), view)
		h.blocks[b.Hash], parents = b, append(parents, b)
		h.certificates = append(h.certificates, cluster.QC(b))
		if rng.IntN(4) == 0 {
			h.committed, parents = b, chain.Blocks{b}
			h.certificates = append(h.certificates, cluster.Commit(b))
		}
	}
	return h
}

// ancestry returns the block with this hash and its ancestors down to genesis.
func (h history) ancestry(hash qc.Hash) (list chain.Blocks) {
	for b := h.blocks[hash]; b != nil; b = h.blocks[b.Parent] {
		list = append(list, b)
	}
	return list
}

func TestNoForkCanBeMadeOfAnHonestHistory(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		h := honestHistory(rng, 20)
		for _, a := range h.certificates {
			for _, b := range h.certificates {
				ancestry := h.ancestry(b.Hash)
				for depth := range len(ancestry) + 1 {
					spliced := slices.Concat(ancestry[:depth], h.ancestry(pick(rng, h.certificates).Hash))
					for _, list := range []chain.Blocks{ancestry[:depth], spliced} {
						fork := equivocation.Fork{A: a, B: b, Blocks: list}
						if err := fork.Verify(cluster.Set); !errors.Is(err, equivocation.ErrNoConflict) {
							t.Fatalf("seed %d: %+v against %+v, with %d blocks: %v", seed, a.Statement, b.Statement, len(list), err)
						}
					}
				}
			}
		}
	}
}

func TestAnHonestHistoryIsAppliedOnceInAnyOrder(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		h, a := honestHistory(rng, 24), newApplier()
		var got chain.Blocks
		for _, i := range rng.Perm(3 * len(h.certificates)) {
			c := h.certificates[i/3]
			if a.Matters(c, 0) {
				a.Offer(c, 0)
			}
			switch rng.IntN(3) {
			case 0:
				a.Supply(h.ancestry(pick(rng, h.certificates).Hash)...)
			case 1:
				got = append(got, drain(a)...)
			}
		}
		for got = append(got, drain(a)...); len(a.Missing()) > 0; got = append(got, drain(a)...) {
			if !a.Supply(h.blocks[pick(rng, a.Missing()).Hash]) {
				t.Fatalf("seed %d: a missing block was refused", seed)
			}
		}
		slices.Reverse(got)
		if want := h.ancestry(h.committed.Hash); a.Fork() != nil || a.Held() > 0 || !slices.Equal(got, want[:len(want)-1]) {
			t.Fatalf("seed %d: %d of %d blocks applied, %d certificates held, fork %+v", seed, len(got), len(want)-1, a.Held(), a.Fork())
		}
	}
}
