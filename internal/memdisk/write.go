package memdisk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// Write stores writes in order, all or nothing. An error means that they break the contract of [replica.Write].
func (d *Disk) Write(writes []replica.Write) error {
	saved, log := cloneSaved(d.saved), d.log
	for _, write := range writes {
		if err := d.apply(write); err != nil {
			d.saved, d.log, d.final = saved, log, nil
			d.count(1, log...)
			return err
		}
	}
	d.tidy()
	return nil
}

func (d *Disk) apply(write replica.Write) error {
	switch w := write.(type) {
	case *consensus.State:
		return d.replaceState(w)
	case *chain.Block:
		d.dropBlock(w.Hash)
		d.saved.Blocks = append(d.saved.Blocks, w)
	case *chain.Batch:
		if d.openBatch(w.Digest) < 0 {
			d.saved.Batches = append(d.saved.Batches, w)
		}
	case replica.Finalise:
		return d.finalise(w)
	case replica.DropBlock:
		d.dropBlock(qc.Hash(w))
	case replica.DropBatch:
		d.dropBatch(qc.Hash(w))
	case *equivocation.Evidence:
		d.saved.Evidence = append(d.saved.Evidence, w)
	case *equivocation.Fork:
		d.saved.Fork = w
	case replica.Lost:
		d.saved.Lost = bool(w)
	case replica.Snapshot:
		return d.keep(w)
	case *chain.Handover:
		return d.handOver(w)
	default:
		return fmt.Errorf("a record of type %T", write)
	}
	return nil
}

func (d *Disk) replaceState(s *consensus.State) error {
	if s == nil {
		return errors.New("a nil safety record")
	}
	if old := d.saved.State; old != nil && (s.Voted < old.Voted || s.TimedOut < old.TimedOut || highView(s) < highView(old)) {
		return fmt.Errorf("voted, timedOut and highQC go back from %d, %d and %d to %d, %d and %d",
			old.Voted, old.TimedOut, highView(old), s.Voted, s.TimedOut, highView(s))
	}
	d.saved.State = s
	return nil
}

func highView(s *consensus.State) uint64 {
	if s.HighQC == nil {
		return 0
	}
	return s.HighQC.View
}

func (d *Disk) dropBlock(hash qc.Hash) {
	d.saved.Blocks = slices.DeleteFunc(d.saved.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (d *Disk) dropBatch(digest qc.Hash) {
	if i := d.openBatch(digest); i >= 0 {
		d.saved.Batches = slices.Delete(d.saved.Batches, i, i+1)
	}
}

func (d *Disk) epoch() uint64 {
	if len(d.saved.Epochs) == 0 {
		return 0
	}
	return d.saved.Epochs.Latest().Epoch
}

func (d *Disk) finalise(f replica.Finalise) error {
	if len(f.Blocks) == 0 {
		return errors.New("no block is finalised")
	}
	if last := f.Blocks[len(f.Blocks)-1]; f.Commit == nil && last.Epoch >= d.epoch() {
		return fmt.Errorf("height %d is final without a commit certificate, and its epoch has not closed", last.Height)
	}
	for _, b := range f.Blocks {
		if b.Height != d.saved.Height+1 {
			return fmt.Errorf("height %d is appended to a log of %d", b.Height, d.saved.Height)
		}
		e := entry{block: b}
		for _, digest := range b.Batches {
			batch := d.batch(digest)
			if batch == nil {
				return fmt.Errorf("height %d is final, and its batch %s is not stored", b.Height, digest.Short())
			}
			e.batches = append(e.batches, batch)
		}
		for _, digest := range b.Batches {
			d.dropBatch(digest)
		}
		d.dropBlock(b.Hash)
		d.count(1, e)
		d.log, d.saved.Height = append(d.log, e), b.Height
	}
	d.log[len(d.log)-1].commit = f.Commit
	return nil
}

func (d *Disk) handOver(h *chain.Handover) error {
	epoch, start := h.Next.Epoch, h.Next.Start.Height
	switch kept := d.saved.Snapshots; {
	case d.saved.Epochs.Epoch(epoch) != nil:
		return nil
	case epoch < d.epoch():
		return fmt.Errorf("epoch %d starts after epoch %d", epoch, d.epoch())
	case len(kept) > 0 && start < kept[len(kept)-1].Height:
		return fmt.Errorf("epoch %d starts at height %d, below the snapshot of height %d", epoch, start, kept[len(kept)-1].Height)
	}
	if start < d.saved.Height {
		stay := start - d.pruned()
		d.count(-1, d.log[stay:]...)
		d.log, d.saved.Height = slices.Clip(d.log[:stay]), start // clipped, as Write may go back to the void ones
	}
	d.saved.State, d.saved.Blocks, d.saved.Batches = nil, nil, nil
	d.saved.Epochs = append(d.saved.Epochs, h)
	return nil
}

func (d *Disk) keep(s replica.Snapshot) error {
	kept := d.saved.Snapshots
	if i := slices.IndexFunc(kept, func(k replica.Snapshot) bool { return k.Height == s.Height }); i >= 0 {
		if kept[i].Digest != s.Digest {
			return fmt.Errorf("two snapshots of height %d are kept", s.Height)
		}
		kept[i] = s
		return nil
	}
	height, written := d.written[s.Digest]
	held := d.file(s.Digest) != nil
	switch {
	case !written || height != s.Height || !held && s.Height > d.saved.Height:
		return fmt.Errorf("the snapshot of height %d is kept, and has no file", s.Height)
	case !held || len(kept) > 0 && s.Height < kept[len(kept)-1].Height: // newer ones have overtaken it
	case s.Height > d.saved.Height:
		d.prune(s.Height)
		d.saved.Snapshots = []replica.Snapshot{s}
	case len(kept) == 0:
		d.saved.Snapshots = []replica.Snapshot{s}
	default:
		d.prune(kept[len(kept)-1].Height)
		d.saved.Snapshots = []replica.Snapshot{kept[len(kept)-1], s}
	}
	return nil
}

func (d *Disk) prune(height uint64) {
	var needed []*chain.Batch
	for _, b := range d.saved.Blocks {
		for _, digest := range b.Batches {
			if batch := d.batch(digest); batch != nil && b.Height > height {
				needed = append(needed, batch)
			}
		}
	}
	gone := min(height, d.saved.Height) - d.pruned()
	d.count(-1, d.log[:gone]...)
	d.log, d.saved.Height = slices.Clone(d.log[gone:]), max(height, d.saved.Height)
	for _, batch := range needed {
		if d.batch(batch.Digest) == nil {
			d.saved.Batches = append(d.saved.Batches, batch)
		}
	}
}
