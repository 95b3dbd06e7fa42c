package store

import (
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
	return s.update(func(r records) error {
		h, err := r.head()
		if err != nil {
			return err
		}
		w := writer{r, h, map[qc.Hash]bool{}}
		for _, write := range writes {
			if err := w.apply(write); err != nil {
				return err
			}
		}
		for digest := range w.dropped {
			if err := r.index.Delete(digest[:]); err != nil {
				return err
			}
		}
		return r.putHead(h)
	})
}

// A writer applies writes to the records, and to the head that will follow them.
type writer struct {
	records
	next *head
	// dropped batches leave the index after the last search of it: a bbolt cursor
	// can loop for ever over leaves that its own transaction has emptied.
	dropped map[qc.Hash]bool
}

func (w writer) holds(digest qc.Hash) (bool, error) {
	key, err := w.locate(digest)
	return key != nil && !w.dropped[digest], err
}

func (w writer) apply(write replica.Write) error {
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
		return w.addBatch(write)
	case replica.Finalise:
		return w.finalise(write)
	case replica.DropBlock:
		w.dropBlock(qc.Hash(write))
	case replica.DropBatch:
		return w.dropBatch(qc.Hash(write))
	case *equivocation.Evidence:
		w.next.Evidence++
		return w.put(evidenceKey(w.next.Evidence-1), pack.Marshal(write))
	case *equivocation.Fork:
		w.next.Fork = write
	default:
		return fmt.Errorf("cannot store a %T", write)
	}
	return nil
}

func (w writer) dropBlock(hash qc.Hash) {
	w.next.Blocks = slices.DeleteFunc(w.next.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (w writer) addBatch(batch *chain.Batch) error {
	if held, err := w.holds(batch.Digest); held || err != nil {
		return err
	}
	delete(w.dropped, batch.Digest)
	w.next.Batches = append(w.next.Batches, batch.Digest)
	height := binary.BigEndian.AppendUint64(nil, w.next.Height)
	if err := w.index.Put(batch.Digest[:], seal(batch.Digest[:], height)); err != nil {
		return err
	}
	return w.put(batchKey(height, batch.Digest), batch.Bytes())
}

// closeBatch takes a batch off the open list, and reports whether it was there.
func (w writer) closeBatch(digest qc.Hash) bool {
	i := slices.Index(w.next.Batches, digest)
	if i >= 0 {
		w.next.Batches = slices.Delete(w.next.Batches, i, i+1)
	}
	return i >= 0
}

func (w writer) dropBatch(digest qc.Hash) error {
	if !w.closeBatch(digest) {
		return nil
	}
	key, err := w.locateOpen(digest)
	if err != nil {
		return err
	}
	w.dropped[digest] = true
	return w.remove(key)
}

func (w writer) finalise(f replica.Finalise) error {
	if len(f.Blocks) == 0 || f.Commit == nil {
		return fmt.Errorf("cannot finalise after height %d without a block and a commit certificate", w.next.Height)
	}
	for i, block := range f.Blocks {
		if block.Height != w.next.Height+1 {
			return fmt.Errorf("cannot finalise height %d: the log ends at height %d", block.Height, w.next.Height)
		}
		if err := w.finaliseBatches(block); err != nil {
			return err
		}
		entry := final{Block: block}
		if i == len(f.Blocks)-1 {
			entry.Commit = f.Commit
		}
		if err := w.put(finalKey(block.Height), pack.Marshal(&entry)); err != nil {
			return err
		}
		w.dropBlock(block.Hash)
		w.next.Height++
	}
	return nil
}

func (w writer) finaliseBatches(block *chain.Block) error {
	for _, digest := range block.Batches {
		if w.closeBatch(digest) {
			continue
		}
		held, err := w.holds(digest)
		if err != nil {
			return err
		}
		if !held {
			return fmt.Errorf("cannot finalise height %d: its batch %s is not stored", block.Height, digest.Short())
		}
	}
	return nil
}
