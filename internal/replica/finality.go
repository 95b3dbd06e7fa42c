package replica

import (
	"github.com/hotgraph/hotgraph/chain"
)

// attestEvery makes validators that are far apart still attest some of the same heights.
const attestEvery = 16

// finalise hands the next committed blocks to the ledger, once all their batches are held.
func (r *Replica) finalise() bool {
	if fork := r.applier.Fork(); fork != nil {
		r.haltOnFork(fork)
		return true
	}
	blocks := r.applier.Committed()
	if len(blocks) == 0 || r.ledgerLags() {
		return false
	}
	finals := make([]Final, len(blocks))
	tip := r.applier.HighCommit().Height
	for i, b := range blocks {
		batches, complete := r.pool.collect(b)
		if !complete {
			return false
		}
		finals[i] = Final{b, batches, b.Height+ledgerWindow > tip || b.Height%attestEvery == 0}
	}
	commit, abandoned := r.applier.Finalise()
	for _, b := range blocks {
		r.saveBatches(b)
		r.noteFinal(b)
	}
	r.save(Finalise{blocks, commit})
	for _, b := range abandoned {
		r.save(DropBlock(b.Hash))
	}
	r.fx.Apply = append(r.fx.Apply, finals...)
	r.fetcher.progress()
	r.sweep()
	return true
}

// noteFinal updates all that follows from the final headers, live and on a restart.
func (r *Replica) noteFinal(b *chain.Block) {
	r.leaders.Final(b)
	for _, digest := range b.Batches {
		r.pool.retire(digest)
	}
}

func (r *Replica) ledgerLags() bool { return r.tree.Final().Height >= r.applied+ledgerWindow }

func (r *Replica) behind() bool { return r.ledgerLags() || r.applier.LongGap() }
