package sim

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A disk holds what outlasts a crash. It implements [replica.Disk].
type disk struct {
	memdisk.Disk // for snapshots

	saved   replica.Saved
	log     []logEntry
	batches map[qc.Hash]*chain.Batch // the final ones
}

type logEntry struct {
	block  *chain.Block
	commit *qc.Certificate
}

func (d *disk) Saved() (replica.Saved, error) {
	saved := d.saved
	saved.Height, saved.Oldest = uint64(len(d.log)), 1
	saved.Blocks, saved.Batches = slices.Clone(saved.Blocks), slices.Clone(saved.Batches)
	return saved, nil
}

func (d *disk) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	if height == 0 || height > uint64(len(d.log)) {
		return nil, nil, nil
	}
	return d.log[height-1].block, d.log[height-1].commit, nil
}

func (d *disk) Batch(digest qc.Hash) (*chain.Batch, error) { return d.batch(digest), nil }

func (d *disk) batch(digest qc.Hash) *chain.Batch {
	for _, batch := range d.saved.Batches {
		if batch.Digest == digest {
			return batch
		}
	}
	return d.batches[digest]
}

func (d *disk) holdsOpen(hash qc.Hash) bool {
	return slices.ContainsFunc(d.saved.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (d *disk) finalView() uint64 {
	if len(d.log) == 0 {
		return 0
	}
	return d.log[len(d.log)-1].block.View
}

// write stores a record. An error means that the replica broke the contract of [replica.Write].
func (d *disk) write(record replica.Write) error {
	switch r := record.(type) {
	case *consensus.State:
		old := d.saved.State
		d.saved.State = r
		if old != nil && (r.Voted < old.Voted || r.TimedOut < old.TimedOut || r.HighQC.View < old.HighQC.View) {
			return fmt.Errorf("voted, timedOut and highQC go back from %d, %d and %d to %d, %d and %d",
				old.Voted, old.TimedOut, old.HighQC.View, r.Voted, r.TimedOut, r.HighQC.View)
		}
	case *chain.Block:
		if !d.holdsOpen(r.Hash) {
			d.saved.Blocks = append(d.saved.Blocks, r)
		}
	case *chain.Batch:
		if d.batch(r.Digest) == nil {
			d.saved.Batches = append(d.saved.Batches, r)
		}
	case replica.Finalise:
		return d.finalise(r)
	case replica.DropBlock:
		d.dropBlock(qc.Hash(r))
	case replica.DropBatch:
		d.dropBatch(qc.Hash(r))
	case *equivocation.Evidence:
		d.saved.Evidence = append(d.saved.Evidence, r)
	case *chain.Handover:
		d.saved.Epochs = append(d.saved.Epochs, r)
	case *equivocation.Fork:
		d.saved.Fork = r
	default:
		return fmt.Errorf("a record of type %T", record)
	}
	return nil
}

func (d *disk) finalise(f replica.Finalise) error {
	for _, b := range f.Blocks {
		if b.Height != uint64(len(d.log))+1 {
			return fmt.Errorf("height %d is appended to a log of %d", b.Height, len(d.log))
		}
		for _, digest := range b.Batches {
			batch := d.batch(digest)
			if batch == nil {
				return fmt.Errorf("height %d is final, and its batch %s is not stored", b.Height, digest.Short())
			}
			d.dropBatch(digest)
			d.batches[digest] = batch
		}
		d.dropBlock(b.Hash)
		d.log = append(d.log, logEntry{block: b})
	}
	d.log[len(d.log)-1].commit = f.Commit
	return nil
}

func (d *disk) dropBlock(hash qc.Hash) {
	d.saved.Blocks = slices.DeleteFunc(d.saved.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (d *disk) dropBatch(digest qc.Hash) {
	d.saved.Batches = slices.DeleteFunc(d.saved.Batches, func(b *chain.Batch) bool { return b.Digest == digest })
}
