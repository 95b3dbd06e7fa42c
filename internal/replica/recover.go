package replica

import (
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// A Disk reads back what was saved. What it does not hold, or has pruned, is nil, and no error.
type Disk interface {
	Saved() (Saved, error)
	// Final returns the final block of a height, and its commit certificate if it has one of its own.
	Final(height uint64) (*chain.Block, *qc.Certificate, error)
	// Batch returns an open or a final batch.
	Batch(digest qc.Hash) (*chain.Batch, error)
	// Manifest and Chunk return the parts of a snapshot whose file is held, whether or not it is kept.
	Manifest(digest qc.Hash) (*snapshot.Manifest, error)
	Chunk(digest qc.Hash, index int) ([]byte, error)
}

// Saved is all on a disk but the log itself.
type Saved struct {
	State    *consensus.State         // nil until something is signed
	Height   uint64                   // of the log, or of the last snapshot if that is higher
	Oldest   uint64                   // the lowest height that is not pruned: Height+1 if the log is empty
	Blocks   chain.Blocks             // open
	Batches  []*chain.Batch           // open
	Evidence []*equivocation.Evidence // of all epochs
	Fork     *equivocation.Fork
	Epochs   chain.Lineage
	// Snapshots are those that are kept, oldest first: at most two.
	Snapshots []Snapshot
	// Lost says that State may lack something that was signed.
	Lost bool
}

// Recover starts a replica from a disk, which may be empty. It first runs the whole log through apply.
func Recover(config Config, disk Disk, now time.Time, apply func(Final) (Applied, error)) (*Replica, error) {
	saved, err := disk.Saved()
	if err != nil {
		return nil, err
	}
	set, n := config.Set, config.Set.Size()
	r := &Replica{
		Config: config, now: now,
		core:     consensus.New(set, config.Limits, config.Self, config.Key, saved.State),
		tree:     consensus.NewTree(&chain.Block{Epoch: set.Epoch, Hash: set.Digest}),
		leaders:  pacemaker.NewLeaders(n, set.Faulty()),
		timer:    pacemaker.NewTimer(config.TimeoutMin, config.TimeoutMax),
		detector: equivocation.NewDetector(set),
		holds:    equivocation.NewHolds(config.HoldWindow),
		pool:     newPool(n),
		attester: attester{tally: qc.NewTally(set, attestationsKept)},
		peers:    make([]peer, n),
	}
	if saved.Fork != nil {
		r.halt = &Halt{Fork: saved.Fork}
	}
	commit, err := r.replay(disk, saved.Height, apply)
	if err != nil {
		return nil, err
	}
	r.applier = applier.New(set, r.tree, commit)
	r.resume(saved, commit)
	return r, nil
}

// replay runs the log, and returns the commit certificate of its last block.
func (r *Replica) replay(disk Disk, tip uint64, apply func(Final) (Applied, error)) (*qc.Certificate, error) {
	commit := r.Set.Genesis(qc.CommitVote)
	for height := uint64(1); height <= tip; height++ {
		final := Final{Attest: height == tip && r.halt == nil}
		var err error
		if final.Block, commit, err = disk.Final(height); err != nil {
			return nil, err
		}
		if final.Block == nil || final.Block.Parent != r.tree.Final().Hash {
			return nil, fmt.Errorf("the stored log is damaged: it breaks off before height %d", height)
		}
		for _, digest := range final.Block.Batches {
			batch, err := disk.Batch(digest)
			if err != nil {
				return nil, err
			}
			if batch == nil {
				return nil, fmt.Errorf("the stored log is damaged: height %d lacks batch %s", height, digest.Short())
			}
			final.Batches = append(final.Batches, batch)
		}
		applied, err := apply(final)
		if err != nil {
			return nil, err
		}
		r.tree.Finalise(final.Block)
		r.noteFinal(final.Block)
		r.Applied(r.now, applied)
	}
	if commit == nil || commit.Statement != r.tree.Final().Statement(qc.CommitVote) {
		return nil, fmt.Errorf("the stored log is damaged: its last block, of height %d, has no commit certificate", tip)
	}
	return commit, nil
}

// resume takes up what was in flight.
func (r *Replica) resume(saved Saved, commit *qc.Certificate) {
	for _, b := range saved.Blocks {
		r.tree.Add(b)
	}
	for _, batch := range saved.Batches {
		r.pool.add(r.now, batch.Origin, batch, true)
		r.pool.held[batch.Digest].stored = true
	}
	state := r.core.State()
	r.view = state.View()
	r.detector.Enter(r.view)
	for _, evidence := range saved.Evidence {
		r.detector.Add(evidence)
	}
	r.holds.Settle(commit.View)
	r.core.Observe(commit)
	r.accept(state.HighQC)
	if vote := state.Vote; vote != nil && vote.View == r.view && r.halt == nil {
		r.broadcast(vote.Kind, vote)
		r.onShare(r.Self, vote)
	}
}
