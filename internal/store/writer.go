package store

import (
	"maps"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/qc"
)

// A writer gathers one transaction, and changes nothing of its store.
type writer struct {
	store   *Store
	next    *head
	records []journal.Record
	removed map[journal.Key]bool
	renamed map[qc.Hash]uint64 // changes to [Store.named], with 0 for a deletion
	batches *[]byte            // in which they are encoded
}

// batchBuffers spares a transaction fresh memory, which costs more than writing it out.
var batchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// maxBatchBuffer is where a buffer stops growing. A busy pool never lets go of one.
const maxBatchBuffer = 64 << 20

// newWriter returns one that must be closed.
func (s *Store) newWriter() *writer {
	next := *s.last.Load()
	next.Blocks, next.Batches = slices.Clone(next.Blocks), slices.Clone(next.Batches)
	return &writer{store: s, next: &next, removed: map[journal.Key]bool{}, renamed: map[qc.Hash]uint64{}, batches: batchBuffers.Get().(*[]byte)}
}

func (w *writer) close() {
	*w.batches = (*w.batches)[:0]
	batchBuffers.Put(w.batches)
}

// encode returns bytes that last until the writer is closed. A full buffer is
// replaced and not grown: its records would keep each copy alive.
func (w *writer) encode(batch *chain.Batch) []byte {
	buffer := *w.batches
	if batch.Size() > cap(buffer)-len(buffer) {
		buffer = make([]byte, 0, max(batch.Size(), min(2*cap(buffer), maxBatchBuffer)))
	}
	*w.batches = batch.Append(buffer)
	return (*w.batches)[len(buffer):]
}

// put keeps value until the transaction ends.
func (w *writer) put(key journal.Key, value []byte) {
	delete(w.removed, key)
	w.records = append(w.records, journal.Record{Key: key, Value: value})
}

func (w *writer) remove(key journal.Key) { w.removed[key] = true }

// get is a [source] that has the records of this transaction too.
func (w *writer) get(key journal.Key) ([]byte, error) {
	for _, record := range slices.Backward(w.records) {
		if record.Key == key {
			return record.Value, nil
		}
	}
	return w.store.journal.Get(key)
}

func (w *writer) finish() (records []journal.Record, removed []journal.Key) {
	w.put(headKey, pack.Marshal(w.next))
	return w.records, slices.Collect(maps.Keys(w.removed))
}
