package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A place is what the index says of a batch.
type place struct {
	saved uint64 // the height in its key
	named uint64 // the last final block that names it, or 0
	size  uint64
}

const placeSize = 3 * 8

func (p *place) encode() (b []byte) {
	for _, field := range []uint64{p.saved, p.named, p.size} {
		b = binary.BigEndian.AppendUint64(b, field)
	}
	return b
}

// holds reports whether a batch is open or in the log. Any other that has a place waits to be swept.
func (h *head) holds(digest qc.Hash, p *place) bool {
	return p != nil && (p.named > h.Pruned || slices.Contains(h.Batches, digest))
}

// locate returns the place of a batch, or nil.
//
// A search that a damaged key has misled ends beside that key, or between two that
// do not enclose the digest. So a miss counts only if both neighbours are in order.
func (r records) locate(digest qc.Hash) (*place, error) {
	cursor := r.index.Cursor()
	key, sealed := cursor.Seek(digest[:])
	value, intact := unseal(key, sealed)
	if intact && bytes.Equal(key, digest[:]) && len(value) == placeSize {
		number := binary.BigEndian.Uint64
		return &place{number(value), number(value[8:]), number(value[16:])}, nil
	}
	if key == nil || intact && bytes.Compare(key, digest[:]) > 0 {
		if key == nil {
			key, sealed = cursor.Last()
		} else {
			key, sealed = cursor.Prev()
		}
		if _, intact := unseal(key, sealed); key == nil || intact && bytes.Compare(key, digest[:]) < 0 {
			return nil, nil
		}
	}
	return nil, damaged("the index is unreadable near batch %s", digest.Short())
}

// find is locate with the changes of this transaction.
func (w *writer) find(digest qc.Hash) (*place, error) {
	if p, moved := w.moved[digest]; moved {
		return p, nil
	}
	return w.locate(digest)
}

func (w *writer) updateIndex() (err error) {
	for digest, p := range w.moved {
		if p == nil {
			err = w.index.Delete(digest[:])
		} else {
			err = w.index.Put(digest[:], seal(digest[:], p.encode()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) addBatch(batch *chain.Batch) error {
	if slices.Contains(w.next.Batches, batch.Digest) {
		return nil
	}
	w.next.Batches = append(w.next.Batches, batch.Digest)
	p, err := w.find(batch.Digest)
	if p != nil {
		// A final copy may bear the signature of an earlier epoch, which peers would refuse.
		err = w.remove(batchKey(p.saved, batch.Digest))
	} else {
		p = &place{saved: w.next.Height, size: uint64(batch.Size())}
	}
	if err != nil {
		return err
	}
	w.moved[batch.Digest] = p
	return w.put(batchKey(p.saved, batch.Digest), batch.Bytes())
}

// closeBatch takes a batch off the open list, and reports whether it was there.
func (w *writer) closeBatch(digest qc.Hash) bool {
	i := slices.Index(w.next.Batches, digest)
	if i >= 0 {
		w.next.Batches = slices.Delete(w.next.Batches, i, i+1)
	}
	return i >= 0
}

func (w *writer) dropBatch(digest qc.Hash) error {
	if !w.closeBatch(digest) {
		return nil
	}
	p, err := w.find(digest)
	if p == nil {
		return cmp.Or(err, missingBatch(digest))
	}
	return w.release(digest, p)
}

// release deletes a batch unless it is open or in the log.
func (w *writer) release(digest qc.Hash, p *place) error {
	if w.next.holds(digest, p) {
		return nil
	}
	w.moved[digest] = nil
	return w.remove(batchKey(p.saved, digest))
}
