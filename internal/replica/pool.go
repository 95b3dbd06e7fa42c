package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A lane takes another batch while it holds less than its quota, so that the largest batch fits an empty one.
const (
	laneBatches = 1024
	originBytes = 48 << 20
	relayBytes  = 8 << 20
	// A final batch is known as such for retiredFor, or until retiredKept more are, in case a copy comes late.
	// Ordering an older one again is wasteful and no more: the ledger runs a request once.
	retiredFor  = time.Minute
	retiredKept = 1 << 15
)

// pool holds the batches that are not final.
//
// Each validator has one lane for its own batches and one for those that it
// relays, so nobody can use up another's quota, even by replaying its batches.
type pool struct {
	held  map[qc.Hash]*pooled
	lanes []lane
	// borrowed holds batches past any quota, for as long as an open block names them.
	borrowed     lane
	turn         int                 // the lane that goes first in our next block, if it has a batch
	retired      [2]map[qc.Hash]bool // the newer first
	retiredSince int64               // the block time at which the newer was begun
}

type lane struct {
	batches []*pooled // oldest first
	bytes   int
	quota   int
}

type pooled struct {
	*chain.Batch
	lane   *lane
	stored bool
	since  time.Time
}

func newPool(n int) *pool {
	p := &pool{held: map[qc.Hash]*pooled{}, lanes: make([]lane, 2*n), retired: [2]map[qc.Hash]bool{{}, {}}}
	for v := range n {
		p.lane(v, v).quota, p.lane(v, v+1).quota = originBytes, relayBytes
	}
	return p
}

// lane returns the lane of the batches that sender sends from origin.
func (p *pool) lane(sender, origin int) *lane {
	if sender == origin {
		return &p.lanes[2*sender]
	}
	return &p.lanes[2*sender+1]
}

func (l *lane) full() bool { return len(l.batches) >= laneBatches || l.bytes >= l.quota }

// add holds a batch that is within its sender's quota and not final, or that is needed whatever else.
func (p *pool) add(now time.Time, sender int, batch *chain.Batch, needed bool) {
	l := p.lane(sender, batch.Origin)
	if l.full() || p.isRetired(batch.Digest) {
		l = &p.borrowed
	}
	entry := p.held[batch.Digest]
	switch {
	case entry == nil && (l != &p.borrowed || needed):
		entry = &pooled{Batch: batch, since: now}
	case entry != nil && l != entry.lane && l == p.lane(batch.Origin, batch.Origin):
		p.remove(entry) // or a liar that relayed it first could keep it waiting behind others
	default:
		return
	}
	entry.lane, p.held[batch.Digest] = l, entry
	l.batches, l.bytes = append(l.batches, entry), l.bytes+entry.Size()
}

func (p *pool) remove(entry *pooled) {
	l := entry.lane
	i := slices.Index(l.batches, entry)
	l.batches, l.bytes = slices.Delete(l.batches, i, i+1), l.bytes-entry.Size()
	delete(p.held, entry.Digest)
}

// retire notes that a batch is final, in a block of the given time.
func (p *pool) retire(digest qc.Hash, at int64) {
	if entry := p.held[digest]; entry != nil {
		p.remove(entry)
	}
	if len(p.retired[0]) >= retiredKept || at-p.retiredSince > int64(retiredFor) {
		p.retired, p.retiredSince = [2]map[qc.Hash]bool{{}, p.retired[0]}, at
	}
	p.retired[0][digest] = true
}

func (p *pool) isRetired(digest qc.Hash) bool { return p.retired[0][digest] || p.retired[1][digest] }

// pending reports whether any batch waits to be ordered.
func (p *pool) pending() bool { return len(p.held) > len(p.borrowed.batches) }

// collect returns those of a block's batches that are held, and whether that is all of them.
func (p *pool) collect(b *chain.Block) ([]*chain.Batch, bool) {
	batches := make([]*chain.Batch, 0, len(b.Batches))
	for _, digest := range b.Batches {
		if entry := p.held[digest]; entry != nil {
			batches = append(batches, entry.Batch)
		}
	}
	return batches, len(batches) == len(b.Batches)
}

// pick fills a block with the oldest batch of each lane in turn, but for those to skip.
// The lanes take turns to go first, so that no batch is forever crowded out. The turn
// goes round all lanes, since liars can choose how many are in use.
func (p *pool) pick(limits chain.Limits, skip map[qc.Hash]bool) []*chain.Batch {
	var queues [][]*pooled
	first := p.turn
	for step := range p.lanes {
		i := (first + step) % len(p.lanes)
		queue := slices.DeleteFunc(slices.Clone(p.lanes[i].batches), func(e *pooled) bool { return skip[e.Digest] })
		if len(queue) == 0 {
			continue
		}
		if queues = append(queues, queue); len(queues) == 1 {
			p.turn = i + 1
		}
	}
	var picked []*chain.Batch
	var bytes, ops int
	for i := 0; len(queues) > 0 && len(picked) < chain.MaxBlockBatches; {
		i %= len(queues)
		queue := queues[i]
		if len(queue) == 0 || bytes+queue[0].Size() > limits.BlockBytes || ops+queue[0].Ops > limits.BlockOps {
			queues = slices.Delete(queues, i, i+1)
			continue
		}
		picked, bytes, ops = append(picked, queue[0].Batch), bytes+queue[0].Size(), ops+queue[0].Ops
		queues[i] = queue[1:]
		i++
	}
	return picked
}

func (p *pool) bytes() int {
	total := p.borrowed.bytes
	for i := range p.lanes {
		total += p.lanes[i].bytes
	}
	return total
}
