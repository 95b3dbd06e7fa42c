package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// Write stores writes in order, all or nothing, and returns once they are durable.
// After the disk has failed one call, all later ones fail too.
func (s *Store) Write(writes []replica.Write) error {
	if len(writes) == 0 {
		return nil
	}
	return s.update(func(w *writer) error {
		for _, write := range writes {
			if err := w.apply(write); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) apply(write replica.Write) error {
	switch write := write.(type) {
	case *consensus.State:
		if write == nil {
			return fmt.Errorf("cannot store a nil %T: it would erase the safety record", write)
		}
		w.next.State = write
	case *chain.Block:
		w.dropBlock(write.Hash)
		w.next.Blocks = append(w.next.Blocks, write)
	case *chain.Batch:
		w.addBatch(write)
	case replica.Finalise:
		return w.finalise(write)
	case replica.DropBlock:
		w.dropBlock(qc.Hash(write))
	case replica.DropBatch:
		w.dropBatch(qc.Hash(write))
	case *equivocation.Evidence:
		w.put(evidenceKey(w.next.Evidence), pack.Marshal(write))
		w.next.Evidence++
	case *equivocation.Fork:
		w.next.Fork = write
	case replica.Lost:
		if write {
			w.next.Lost = cmp.Or(w.next.Lost, "the validator found that it may have signed more than its data shows")
		} else {
			w.next.Lost = ""
		}
	case replica.Snapshot:
		return w.keep(write)
	case *chain.Handover:
		return w.handOver(write)
	default:
		return fmt.Errorf("cannot store a %T", write)
	}
	return nil
}

func (w *writer) dropBlock(hash qc.Hash) {
	w.next.Blocks = slices.DeleteFunc(w.next.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (w *writer) finalise(f replica.Finalise) error {
	if len(f.Blocks) == 0 || f.Commit == nil && f.Blocks[len(f.Blocks)-1].Epoch >= w.next.Epoch {
		return fmt.Errorf("cannot finalise after height %d without a block and a commit certificate", w.next.Height)
	}
	for i, block := range f.Blocks {
		if block.Height != w.next.Height+1 {
			return fmt.Errorf("cannot finalise height %d: the log ends at height %d", block.Height, w.next.Height)
		}
		entry := final{Block: block}
		if i == len(f.Blocks)-1 {
			entry.Commit = f.Commit
		}
		for _, digest := range block.Batches {
			if !w.holds(digest) {
				return fmt.Errorf("cannot finalise height %d: its batch %s is not stored", block.Height, digest.Short())
			}
			w.closeBatch(digest)
			entry.Before = binary.AppendUvarint(entry.Before, w.named(digest))
			w.renamed[digest] = block.Height
		}
		w.put(finalKey(block.Height), pack.Marshal(&entry))
		w.dropBlock(block.Hash)
		w.next.Height++
	}
	return nil
}

func (w *writer) handOver(handover *chain.Handover) error {
	h, epoch, start := w.next, handover.Next.Epoch, handover.Next.Start.Height
	if h.Epochs > 0 && epoch <= h.Epoch {
		lineage, err := source(w.get).epochs(h)
		if err == nil && lineage.Epoch(epoch) == nil {
			err = fmt.Errorf("cannot start epoch %d after epoch %d", epoch, h.Epoch)
		}
		return err
	}
	if h.Newer != nil && start < h.Newer.Height {
		return fmt.Errorf("cannot start epoch %d at height %d, below the snapshot of height %d", epoch, start, h.Newer.Height)
	}
	for _, digest := range slices.Clone(h.Batches) {
		w.dropBatch(digest)
	}
	for h.Height > start {
		if err := w.dropLast(); err != nil {
			return err
		}
	}
	h.State, h.Blocks = nil, nil
	return w.addEpoch(handover)
}

func (w *writer) addEpoch(handover *chain.Handover) error {
	data, err := handover.MarshalBinary()
	if err != nil {
		return err
	}
	w.put(epochKey(w.next.Epochs), data)
	w.next.Epochs, w.next.Epoch = w.next.Epochs+1, handover.Next.Epoch
	return nil
}

// dropLast undoes the finalising of the last block.
func (w *writer) dropLast() error {
	height := w.next.Height
	var entry final
	if err := source(w.get).need(finalKey(height), &entry); err != nil {
		return err
	}
	for _, digest := range entry.Block.Batches {
		before, size := binary.Uvarint(entry.Before)
		entry.Before = entry.Before[size:]
		if w.named(digest) == height { // or else the block names it twice
			w.renamed[digest] = before
			w.release(digest)
		}
	}
	w.next.Height--
	w.remove(finalKey(height))
	return nil
}
