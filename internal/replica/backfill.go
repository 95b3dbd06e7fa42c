package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// backfill fetches the last blocks of a closed epoch. Its certificates count for nothing any more,
// and its closing block may have none of its own: the next epoch names that block, and hashes lead back from it.
type backfill struct {
	blocks chain.Blocks // the next for the log, oldest first
	asked  map[qc.Hash]bool
	held   map[qc.Hash]*chain.Batch
	bytes  int
	peer   int
	due    time.Time
}

// closedEnd returns the start of the epoch that follows the log's. It is nil if the log has reached
// the current epoch, or if only a snapshot can take it there.
func (r *Replica) closedEnd() *chain.Start {
	lineage := r.epoch.Lineage
	own := lineage.At(r.logged)
	if own == nil || r.transfer != nil {
		return nil
	}
	if next := lineage.Epoch(own.Epoch + 1); next != nil && next.Start.Height-r.logged <= MaxRangeBlocks {
		return &next.Start
	}
	return nil
}

// fillLog takes the log towards the start of the epoch.
func (r *Replica) fillLog() {
	if r.logged >= r.Set.Height {
		return
	}
	f := &r.backfill
	for r.closedEnd() != nil && len(f.blocks) > 0 && !r.ledgerLags() {
		if !r.finaliseClosed() {
			break
		}
	}
	end := r.closedEnd()
	if end == nil || r.ledgerLags() || !r.due(f.due) {
		return
	}
	f.peer, f.due = r.otherPeer(f.peer+1), r.now.Add(rangeWait)
	r.wake(f.due)
	if len(f.blocks) == 0 {
		r.sendEarly(f.peer, &message.FetchClosed{From: r.logged + 1, To: end.Height})
		return
	}
	r.sendEarly(f.peer, &message.FetchBatches{Batches: f.ask(), Closed: true})
}

// ask lists the next batches that are missing. Once enough are held, that is only the first block's.
func (f *backfill) ask() (digests chain.Hashes) {
	f.asked = map[qc.Hash]bool{}
	for i := 0; i < len(f.blocks) && (i == 0 || f.bytes < answerBytes); i++ {
		for _, digest := range f.blocks[i].Batches {
			if f.held[digest] == nil && !f.asked[digest] && len(digests) < chain.MaxBlockBatches {
				f.asked[digest], digests = true, append(digests, digest)
			}
		}
	}
	return digests
}

// takeClosed reports whether blocks, newest first, are of a closed epoch, and keeps them if they are those that we lack.
func (r *Replica) takeClosed(from int, blocks chain.Blocks) bool {
	if len(blocks) == 0 || blocks[0].Epoch >= r.Set.Epoch {
		return false
	}
	end, f := r.closedEnd(), &r.backfill
	if end == nil || len(f.blocks) > 0 || uint64(len(blocks)) < end.Height-r.logged {
		return true
	}
	blocks, hash := slices.Clone(blocks[:end.Height-r.logged]), end.Block
	for _, b := range blocks {
		if b.Hash != hash {
			return true
		}
		hash = b.Parent
	}
	if !r.extendsLog(hash) {
		r.diverge(r.logged)
		return true
	}
	slices.Reverse(blocks)
	*f = backfill{blocks: blocks, held: map[qc.Hash]*chain.Batch{}, peer: from + r.Set.Size() - 1}
	return true
}

func (r *Replica) onArchived(batch *chain.Batch) {
	f := &r.backfill
	if !f.asked[batch.Digest] || f.bytes >= 2*answerBytes && !slices.Contains(f.blocks[0].Batches, batch.Digest) {
		return
	}
	f.held[batch.Digest], f.bytes = batch, f.bytes+batch.Size()
	if delete(f.asked, batch.Digest); len(f.asked) == 0 {
		f.due = time.Time{}
	}
}

// finaliseClosed adds the next block to the log, if its batches are held.
func (r *Replica) finaliseClosed() bool {
	f := &r.backfill
	final := Final{Block: f.blocks[0]}
	for _, digest := range final.Block.Batches {
		if f.held[digest] == nil {
			return false
		}
		final.Batches = append(final.Batches, f.held[digest])
	}
	for _, batch := range final.Batches {
		if f.held[batch.Digest] != nil { // a block may name it twice
			r.save(batch)
			f.bytes -= batch.Size()
			delete(f.held, batch.Digest)
			if entry := r.pool.held[batch.Digest]; entry != nil {
				entry.stored = false // this epoch's copy is open no more, and only its signature was checked
			}
		}
	}
	r.save(Finalise{Blocks: f.blocks[:1]})
	r.hand(final)
	if f.blocks = f.blocks[1:]; len(f.blocks) == 0 {
		*f = backfill{peer: f.peer}
	}
	return true
}
