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
	if len(blocks) == 0 || r.ledgerLags() || r.lacksState() || r.closing != nil {
		return false
	}
	finals := make([]Final, len(blocks))
	tip := r.applier.HighCommit().Height
	for i, b := range blocks {
		batches, complete := r.pool.collect(b)
		if !complete {
			return false
		}
		finals[i] = Final{Block: b, Batches: batches}
		if r.attestsAll() && b.Height+ledgerWindow > tip || b.Height%attestEvery == 0 {
			finals[i].Attester = &r.epoch.Seat
		}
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
	for _, final := range finals {
		r.noteErrand(final)
		r.hand(final)
		r.fx.Sync = r.fx.Sync || mayClose(final)
	}
	r.fetcher.progress()
	r.sweep()
	if len(blocks[len(blocks)-1].Batches) == 0 {
		r.dropStale()
	}
	return true
}

// hand gives the ledger the block that was just added to the log.
func (r *Replica) hand(final Final) {
	r.logged, r.tip, r.loggedAt = final.Block.Height, final.Block.Hash, r.now
	r.handed, r.fx.Apply = append(r.handed, final), append(r.fx.Apply, final)
}

// noteFinal updates all that follows from the final headers, live and on a restart.
func (r *Replica) noteFinal(b *chain.Block) {
	r.leaders.Final(b)
	for _, digest := range b.Batches {
		r.pool.retire(digest, b.Time)
	}
}

func (r *Replica) ledgerLags() bool { return r.logged >= r.applied+ledgerWindow }

// lacksState reports whether the log has yet to reach the epoch's start, or is about to be replaced by a snapshot.
func (r *Replica) lacksState() bool { return r.logged < r.Set.Height || r.transfer != nil }

func (r *Replica) behind() bool { return r.ledgerLags() || r.lacksState() || r.applier.LongGap() }
