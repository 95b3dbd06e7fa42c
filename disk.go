package hotgraph

import (
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/internal/replica"
)

const (
	effectQueue = 64
	// linger is how long writes that nothing waits for may wait for a transaction to share.
	linger = 50 * time.Millisecond
)

// effects are for the peers of one session.
type effects struct {
	replica.Effects
	session *session
}

// write is the one place that orders the disk before the network and the ledger.
// A failed write stops the validator, since it may no longer know what it has signed.
func (n *Node) write() error {
	var unsaved []replica.Write
	var due <-chan time.Time
	save := func() error {
		writes := unsaved
		if unsaved, due = nil, nil; len(writes) == 0 {
			return nil
		}
		defer n.metrics.Fsync.Since(time.Now())
		if err := n.store.Write(writes); err != nil {
			return fmt.Errorf("the validator stops, since it cannot store its state: %w", err)
		}
		return nil
	}
	for {
		var group []effects
		select {
		case fx := <-n.effects:
			group = append(group, fx)
		case <-due:
			if err := save(); err != nil {
				return err
			}
			continue
		case <-n.service.diskPulse:
			continue
		case <-n.life.Done():
			// A halt or evidence in the queue has been shown already, so a restart must find it.
			for range len(n.effects) {
				unsaved = append(unsaved, (<-n.effects).Save...)
			}
			return save()
		}
		if first := group[0]; first.Sync || len(first.Serve) > 0 && len(unsaved)+len(first.Save) > 0 {
			for range len(n.effects) { // group commit
				group = append(group, <-n.effects)
			}
			for _, fx := range group {
				unsaved = append(unsaved, fx.Save...)
			}
			if err := save(); err != nil {
				return err
			}
		} else if unsaved = append(unsaved, first.Save...); len(unsaved) > 0 && due == nil {
			due = time.After(linger)
		}
		for _, fx := range group {
			if err := n.release(fx); err != nil {
				return err
			}
		}
	}
}

// release carries out what waited for the disk.
func (n *Node) release(fx effects) error {
	fx.session.send(fx.Send)
	k := keeper{n, n.life}
	for _, final := range fx.Apply {
		queued := put(n, n.jobs, func() (event, error) {
			applied, err := k.Apply(final)
			return func(r *replica.Replica, now time.Time) { r.Applied(now, applied) }, err
		})
		if !queued {
			return nil // a later block must not be applied in its place
		}
	}
	for _, query := range fx.Serve {
		select {
		case fx.session.peers[query.From].fetches <- query:
		default: // it asks faster than we answer, and will ask again
		}
	}
	if err := n.storeChunks(fx.Chunks, fx.Restore != nil); err != nil {
		return fmt.Errorf("the validator stops, since it cannot store a snapshot: %w", err)
	}
	if fx.Restore != nil {
		put(n, n.jobs, func() (event, error) {
			restored, err := k.Restore(*fx.Restore)
			return func(r *replica.Replica, now time.Time) { r.Restored(now, restored) }, err
		})
	}
	return nil
}

func (n *Node) storeChunks(chunks []replica.Chunk, last bool) error {
	for _, chunk := range chunks {
		if err := n.store.PutChunk(chunk.Manifest, chunk.Index, chunk.Data); err != nil {
			return err
		}
	}
	if last {
		return n.store.SealSnapshot(chunks[len(chunks)-1].Manifest)
	}
	return nil
}
