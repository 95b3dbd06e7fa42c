package replica

import (
	"errors"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// An origin stays well within the quota that its peers give it, since they may lag a little.
	ownBytes   = originBytes / 3
	ownBatches = laneBatches / 4
	// batchBytes is the size at which a batch is full.
	batchBytes = 1 << 20
	// eagerBatches is how many of our batches may be pending before requests wait to fill one.
	eagerBatches = 12
	// staleAfter is how long another's batch is held against blocks that stay empty.
	staleAfter = 5 * time.Second
)

// Why a replica takes no request.
var (
	ErrBusy   = errors.New("the validator is busy or catching up")
	ErrHalted = errors.New("the validator has halted")
	// ErrOutside means that none of its keys is a member's in the newest epoch that it knows.
	ErrOutside = errors.New("it is not a member of the cluster")
)

// intake is the requests that wait to be sealed into a batch.
type intake struct {
	requests []*chain.Request
	bytes    int
	sealed   int64
}

// Submit takes a verified request.
func (r *Replica) Submit(request *chain.Request) error {
	switch {
	case r.halt != nil:
		return ErrHalted
	case r.Self < 0:
		return ErrOutside
	case r.behind() || r.ownLane().bytes+r.intake.bytes >= ownBytes || len(r.ownLane().batches) >= ownBatches:
		return ErrBusy
	}
	return r.take(request)
}

func (r *Replica) ownLane() *lane { return r.pool.lane(r.Self, r.Self) }

// take checks the size again, since the limits may have changed after the request was verified.
func (r *Replica) take(request *chain.Request) error {
	if r.Self < 0 {
		return ErrOutside
	}
	if err := r.Limits.CheckRequest(request.Size(), len(request.Ops)); err != nil {
		return err
	}
	r.intake.requests = append(r.intake.requests, request)
	r.intake.bytes += request.Size()
	return nil
}

// withdraw returns the requests that we have taken and that are not in a block up to a height, oldest first.
// The caller must discard our batches.
func (r *Replica) withdraw(height uint64) []*chain.Request {
	if r.Self < 0 {
		return nil
	}
	var requests []*chain.Request
	for _, final := range r.handed {
		for _, batch := range final.Batches {
			if batch.Origin == r.Self && final.Block.Height > height {
				requests = append(requests, batch.Requests...)
			}
		}
	}
	for _, entry := range r.ownLane().batches {
		requests = append(requests, entry.Requests...)
	}
	requests = append(requests, r.intake.requests...)
	r.intake.requests, r.intake.bytes = nil, 0
	return requests
}

// retake has requests sealed into new batches. Some may have run, and the ledger will not run those again.
func (r *Replica) retake(requests []*chain.Request) {
	for _, request := range requests {
		if r.take(request) != nil {
			r.fx.Refused = append(r.fx.Refused, request.Digest)
		}
	}
}

// seal turns waiting requests into batches and sends them to every peer.
func (r *Replica) seal() {
	in, own := &r.intake, r.ownLane()
	full := min(batchBytes, r.Limits.RequestBytes)
	for len(in.requests) > 0 && !own.full() && (in.bytes >= full || r.sealsEarly()) {
		var count, bytes, ops int
		for _, request := range in.requests {
			bytes, ops = bytes+request.Size()+chain.OpOverhead, ops+len(request.Ops)
			if count > 0 && (bytes > full || ops > r.Limits.RequestOps) {
				break
			}
			in.bytes -= request.Size()
			count++
		}
		in.sealed = max(r.now.UnixNano(), in.sealed+1)
		batch := chain.NewBatch(r.Set.Cluster, r.Key, r.Self, in.sealed, slices.Clone(in.requests[:count]))
		in.requests = slices.Delete(in.requests, 0, count)
		r.pool.add(r.now, r.Self, batch, false)
		r.sendEarly(Everyone, batch)
	}
}

// sealsEarly reports whether a batch that is not full should go now. Under load requests gather for a part
// of a round, since a batch costs every validator a signature of its own, and its requests less the more they are.
func (r *Replica) sealsEarly() bool {
	pending := len(r.ownLane().batches)
	return pending < 2 || pending < eagerBatches && r.due(time.Unix(0, r.intake.sealed).Add(r.timer.Round()/3))
}

func (r *Replica) onBatch(from int, batch *chain.Batch) {
	_, wanted := r.fetcher.wants[batch.Digest]
	r.noteSource(from, batch, wanted)
	r.pool.add(r.now, from, batch, wanted)
}

// announce names some pending batches to a peer. That is how a batch is sent
// again: the bytes follow only to those who lack them.
func (r *Replica) announce(to int, match func(*pooled) bool) {
	if r.applier.LongGap() {
		return // most of what we hold is final already
	}
	var digests chain.Hashes
	for i := range r.pool.lanes {
		const perLane = 64
		oldest := r.pool.lanes[i].batches
		for _, entry := range oldest[:min(len(oldest), perLane)] {
			if len(digests) < chain.MaxBlockBatches && match(entry) {
				digests = append(digests, entry.Digest)
			}
		}
	}
	if len(digests) > 0 {
		r.sendEarly(to, &message.Announce{Batches: digests})
	}
}

func (r *Replica) onAnnounce(from int, m *message.Announce) {
	lacking := slices.DeleteFunc(slices.Clone(m.Batches), func(digest qc.Hash) bool {
		return r.pool.held[digest] != nil || r.pool.isRetired(digest)
	})
	if len(lacking) > 0 && !r.pool.lane(from, from).full() && !r.applier.LongGap() {
		r.sendEarly(from, &message.FetchBatches{Batches: lacking})
	}
}

// saveBatches stores those of a block's batches that are held and not stored yet.
func (r *Replica) saveBatches(b *chain.Block) {
	for _, digest := range b.Batches {
		if entry := r.pool.held[digest]; entry != nil && !entry.stored {
			entry.stored = true
			r.save(entry.Batch)
		}
	}
}

// sweep drops the borrowed batches that no open block names any more.
func (r *Replica) sweep() {
	if len(r.pool.borrowed.batches) == 0 {
		return
	}
	blocks := r.tree.Open()
	if p := r.candidate(); p != nil {
		blocks = append(slices.Clip(blocks), p.Block)
	}
	keep := named(blocks)
	for _, entry := range slices.Clone(r.pool.borrowed.batches) {
		if !keep[entry.Digest] {
			r.drop(entry)
		}
	}
}

// dropStale forgets others' batches that have waited long while leaders had nothing to order. Those leaders may know
// them to be final, which a restart makes us forget, and we would count them as work. An origin announces what is still pending.
func (r *Replica) dropStale() {
	r.dropPendingIf(func(e *pooled) bool { return e.Origin != r.Self && r.now.Sub(e.since) > staleAfter })
}

// dropPendingIf spares the batches that open blocks name.
func (r *Replica) dropPendingIf(drop func(*pooled) bool) {
	keep := named(r.tree.Open())
	for i := range r.pool.lanes {
		for _, entry := range slices.Clone(r.pool.lanes[i].batches) {
			if drop(entry) && !keep[entry.Digest] {
				r.drop(entry)
			}
		}
	}
}

func (r *Replica) drop(entry *pooled) {
	r.pool.remove(entry)
	if entry.stored {
		r.save(DropBatch(entry.Digest))
	}
}
