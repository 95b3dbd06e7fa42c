package hotgraph

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// jobQueue holds a whole range, so that applying one does not hold up votes.
const jobQueue = replica.MaxRangeBlocks

// state is the ledger, behind the lock that lets reads run between blocks.
type state struct {
	sync.RWMutex
	ledger *ledger.Ledger // nil until a member that started in a later epoch has fetched a snapshot
	height watched[uint64]
}

func (s *state) registered(agent []byte) bool {
	s.RLock()
	defer s.RUnlock()
	return s.ledger != nil && s.ledger.Agent(agent) != nil
}

// A job is work for the ledger. It returns the answer for the replica.
type job func() (event, error)

func (n *Node) runJobs() error {
	for {
		select {
		case job := <-n.jobs:
			if n.ended() {
				return nil // blocks may have been dropped since
			}
			answer, err := job()
			if err != nil {
				return n.unlessStopped(err)
			}
			n.answers.put(answer)
		case <-n.life.Done():
			return nil
		}
	}
}

// keeper alone changes the ledger. It implements [replica.Ledger].
type keeper struct {
	*Node
	ctx context.Context
}

// Apply runs a final block, answers those who wait for it, and attests it.
func (k keeper) Apply(final replica.Final) (replica.Applied, error) {
	s, began := &k.state, time.Now()
	s.Lock()
	result, err := s.ledger.Apply(final.Block, final.Batches)
	s.Unlock()
	if err != nil {
		return replica.Applied{}, fmt.Errorf("cannot apply height %d: %w", final.Block.Height, err)
	}
	if result.Record != nil {
		k.metrics.Apply.Since(began)
		k.metrics.applied(final)
		k.calls.answer(result.Record)
		s.height.set(final.Block.Height)
	}
	if result.Snapshot {
		k.snapshot(final.Block.Height)
	}
	return final.Report(s.ledger, result), context.Cause(k.ctx)
}

// snapshot captures the ledger, and writes it while blocks go on. It waits only if the one before is still being written.
func (k keeper) snapshot(height uint64) {
	if !put(k.Node, k.snapshotting, struct{}{}) {
		return
	}
	k.state.Lock()
	captured := k.state.ledger.Snapshot()
	k.state.Unlock()
	k.tasks.Go(func() error {
		defer func() { <-k.snapshotting }()
		began := time.Now()
		written, err := k.store.WriteSnapshot(height, writerUntil{k.life, captured})
		if err != nil {
			return k.unlessStopped(fmt.Errorf("the validator stops, since it cannot store a snapshot: %w", err))
		}
		k.metrics.Snapshot.Since(began)
		k.log.Debug("wrote a snapshot", "height", height, "took", time.Since(began))
		k.answers.put(func(r *replica.Replica, now time.Time) { r.Snapshotted(now, written) })
		return nil
	})
}

// Restore replaces the ledger.
func (k keeper) Restore(restore replica.Restore) (replica.Restored, error) {
	l, err := k.load(restore)
	if err != nil {
		return replica.Restored{}, err
	}
	k.state.Lock()
	k.state.ledger = l
	k.state.Unlock()
	k.state.height.set(restore.Snapshot.Height)
	return restore.Report(l), nil
}

func (k keeper) load(restore replica.Restore) (*ledger.Ledger, error) {
	config := ledger.Config{Machine: k.machines.make}
	if restore.Snapshot.Height == 0 {
		return ledger.New(restore.Cluster, config)
	}
	file, err := k.store.ReadSnapshot(restore.Snapshot)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l, err := ledger.Restore(readerUntil{k.ctx, file}, restore.Cluster, config)
	if err != nil {
		return nil, fmt.Errorf("cannot restore the snapshot of height %d: %w", restore.Snapshot.Height, err)
	}
	return l, nil
}

// readerUntil and writerUntil let a long copy end with its context.
type readerUntil struct {
	ctx  context.Context
	from io.Reader
}

func (r readerUntil) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.from.Read(p)
}

type writerUntil struct {
	ctx  context.Context
	from io.WriterTo
}

func (w writerUntil) WriteTo(to io.Writer) (int64, error) {
	return w.from.WriteTo(writerFunc(func(p []byte) (int, error) {
		if err := context.Cause(w.ctx); err != nil {
			return 0, err
		}
		return to.Write(p)
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
