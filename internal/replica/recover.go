package replica

import (
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/snapshot"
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

// A Ledger is what a start runs the disk's state through.
type Ledger interface {
	Restore(Restore) (Restored, error)
	Apply(Final) (Applied, error)
}

// Recover starts a replica from a disk, which may be empty. It first restores the last snapshot, and applies the log
// above that. With neither a snapshot nor the cluster's first epoch, there is no ledger until [Effects.Restore].
func Recover(config Config, disk Disk, now time.Time, ledger Ledger) (*Replica, error) {
	saved, err := disk.Saved()
	if err != nil {
		return nil, err
	}
	r := &Replica{config: config, now: now, loggedAt: now, evidence: saved.Evidence, memory: memory{lost: saved.Lost}}
	if saved.Fork != nil {
		r.halt = &Halt{Fork: saved.Fork}
	}
	if err := r.reconcile(&saved); err != nil {
		return nil, err
	}
	epoch, err := r.newEpoch(saved.Epochs)
	if err != nil {
		return nil, err
	}
	r.begin(epoch, saved.State)
	commit, err := r.replay(disk, saved, ledger)
	if err != nil {
		return nil, err
	}
	r.applier = applier.New(r.Set, r.tree, commit)
	r.resume(saved)
	return r, nil
}

// reconcile holds the cluster file against the epochs on the disk. One that is newer than all is taken on trust, as the first was.
func (r *Replica) reconcile(saved *Saved) error {
	file := r.config.Cluster
	if known := saved.Epochs.Epoch(file.Epoch); known != nil && known.Digest() != file.Digest() {
		return fmt.Errorf("the cluster file was edited, and its digest went from %s to %s: put the original back, and make changes with hsnode member",
			known.Digest().Short(), file.Digest().Short())
	}
	if len(saved.Epochs) > 0 && (file.Epoch <= saved.Epochs.Latest().Epoch || r.halt != nil) {
		return nil
	}
	trusted := &chain.Handover{Next: file}
	r.save(trusted)
	r.fx.Sync = true
	saved.Epochs, saved.Height = append(saved.Epochs, trusted), min(saved.Height, file.Start.Height)
	saved.State, saved.Blocks, saved.Batches = nil, nil, nil
	return nil
}

// replay brings the ledger to the end of the log. It returns the commit certificate of the tree's final block, if that has one.
func (r *Replica) replay(disk Disk, saved Saved, ledger Ledger) (commit *qc.Certificate, err error) {
	var from Snapshot
	if r.snapshots.kept = saved.Snapshots; len(saved.Snapshots) > 0 {
		from = saved.Snapshots[len(saved.Snapshots)-1]
	}
	r.snapshots.pruned, commit = saved.Oldest-1, r.Set.Genesis(qc.CommitVote)
	cluster := saved.Epochs.At(from.Height)
	if cluster == nil {
		return commit, nil
	}
	restored, err := ledger.Restore(Restore{cluster, from})
	if err != nil {
		return nil, err
	}
	r.noteApplied(r.now, restored.Applied)
	if r.logged, r.tip = from.Height, restored.Block.Hash; from.Height > r.Set.Height {
		r.standOn(restored)
		if _, commit, err = disk.Final(from.Height); err != nil {
			return nil, err
		}
	}
	for height := from.Height + 1; height <= saved.Height; height++ {
		final, own, err := r.load(disk, height)
		if err != nil {
			return nil, err
		}
		applied, err := ledger.Apply(final)
		if err != nil {
			return nil, err
		}
		if applied.Height == 0 && final.Block.Epoch < r.Set.Epoch {
			break // a newer cluster file has skipped this epoch's end, so no handover has cut its void blocks off
		}
		if r.logged, r.tip = height, final.Block.Hash; height > r.Set.Height {
			r.tree.Finalise(final.Block)
			r.noteFinal(final.Block)
			commit = own
		}
		r.Applied(r.now, applied)
	}
	if final := r.tree.Final(); final.Height > max(from.Height, r.Set.Height) && (commit == nil || commit.Statement != final.Statement(qc.CommitVote)) {
		return nil, fmt.Errorf("the stored log is damaged: its last block, of height %d, has no commit certificate", final.Height)
	}
	return commit, nil
}

// load reads the log's next block.
func (r *Replica) load(disk Disk, height uint64) (final Final, commit *qc.Certificate, err error) {
	if final.Block, commit, err = disk.Final(height); err != nil {
		return final, nil, err
	}
	if final.Block == nil || !r.extendsLog(final.Block.Parent) {
		return final, nil, fmt.Errorf("the stored log is damaged: it breaks off before height %d", height)
	}
	for _, digest := range final.Block.Batches {
		batch, err := disk.Batch(digest)
		if err != nil {
			return final, nil, err
		}
		if batch == nil {
			return final, nil, fmt.Errorf("the stored log is damaged: height %d lacks batch %s", height, digest.Short())
		}
		final.Batches = append(final.Batches, batch)
	}
	return final, commit, nil
}

// extendsLog reports whether a block with this parent is the log's next.
func (r *Replica) extendsLog(parent qc.Hash) bool {
	if own := r.epoch.Lineage.At(r.logged); own.Start.Height == r.logged {
		return parent == own.Digest()
	}
	return parent == r.tip
}

// resume takes up what was in flight.
func (r *Replica) resume(saved Saved) {
	r.reopen(saved.Blocks)
	for _, batch := range saved.Batches {
		r.pool.add(r.now, batch.Origin, batch, true)
		r.pool.held[batch.Digest].stored = true
	}
	state, commit := r.core.State(), r.applier.HighCommit()
	for _, evidence := range saved.Evidence {
		if evidence.A.Epoch == r.Set.Epoch {
			r.detector.Add(evidence)
		}
	}
	r.holds.Settle(commit.View)
	r.core.Observe(commit)
	r.accept(state.HighQC)
	if vote := state.Vote; vote != nil && vote.View == r.view && vote.Signer == r.Self && r.halt == nil { // a backup may be another's
		r.broadcast(vote.Kind, vote)
		r.onShare(r.Self, vote)
	}
}
