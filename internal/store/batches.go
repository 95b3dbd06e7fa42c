package store

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// named returns the last height that names a batch, which may have been pruned, or 0.
func (w *writer) named(digest qc.Hash) uint64 {
	if height, changed := w.renamed[digest]; changed {
		return height
	}
	return w.store.named[digest]
}

// holds reports whether a batch is in the log or open.
func (w *writer) holds(digest qc.Hash) bool {
	return w.named(digest) > w.next.Pruned || slices.Contains(w.next.Batches, digest)
}

// addBatch replaces a final copy, which may bear the signature of an earlier epoch: peers would refuse that.
func (w *writer) addBatch(batch *chain.Batch) {
	if !slices.Contains(w.next.Batches, batch.Digest) {
		w.next.Batches = append(w.next.Batches, batch.Digest)
		w.put(batchKey(batch.Digest), w.encode(batch))
	}
}

// closeBatch takes a batch off the open list, and reports whether it was there.
func (w *writer) closeBatch(digest qc.Hash) bool {
	i := slices.Index(w.next.Batches, digest)
	if i >= 0 {
		w.next.Batches = slices.Delete(w.next.Batches, i, i+1)
	}
	return i >= 0
}

func (w *writer) dropBatch(digest qc.Hash) {
	if w.closeBatch(digest) {
		w.release(digest)
	}
}

// release deletes a batch unless it is open or in the log.
func (w *writer) release(digest qc.Hash) {
	if !w.holds(digest) {
		w.renamed[digest] = 0
		w.remove(batchKey(digest))
	}
}
