package store

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

var _ replica.Disk = (*Store)(nil)

// Saved returns all but the log. Open blocks come by height, and all else in the order of writing.
func (s *Store) Saved() (replica.Saved, error) {
	var saved replica.Saved
	err := s.view(func(r records) (err error) {
		saved, err = r.saved()
		return err
	})
	return saved, err
}

func (r records) saved() (replica.Saved, error) {
	h, err := r.head()
	if err != nil {
		return replica.Saved{}, err
	}
	slices.SortStableFunc(h.Blocks, func(a, b *chain.Block) int { return cmp.Compare(a.Height, b.Height) })
	saved := replica.Saved{
		State: h.State, Height: h.Height, Oldest: h.Pruned + 1, Blocks: h.Blocks, Fork: h.Fork, Snapshots: h.snapshots(), Lost: h.Lost != "",
	}
	if saved.Epochs, err = r.epochs(h); err != nil {
		return replica.Saved{}, err
	}
	for _, digest := range h.Batches {
		batch, err := r.neededBatch(digest)
		if err != nil {
			return replica.Saved{}, err
		}
		saved.Batches = append(saved.Batches, batch)
	}
	for number := range h.Evidence {
		evidence := new(equivocation.Evidence)
		if err := r.unpack("a piece of evidence", evidenceKey(number), evidence); err != nil {
			return replica.Saved{}, err
		}
		saved.Evidence = append(saved.Evidence, evidence)
	}
	return saved, nil
}

// Final returns the final block of a height, or nil, and its commit certificate if it has one of its own.
func (s *Store) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	var entry final
	err := s.view(func(r records) error {
		h, err := r.head()
		if err == nil && height > h.Pruned && height <= h.Height {
			entry, err = r.final(height)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return entry.Block, entry.Commit, nil
}

// Batch returns an open or a final batch, or nil.
func (s *Store) Batch(digest qc.Hash) (*chain.Batch, error) {
	var data []byte
	err := s.view(func(r records) error {
		p, err := r.locate(digest)
		if p == nil {
			return err
		}
		h, err := r.head()
		if err == nil && h.holds(digest, p) {
			data, err = r.get("a batch", batchKey(p.saved, digest))
		}
		return err
	})
	if err != nil || data == nil {
		return nil, err
	}
	// Parsing is the slow part, and an open transaction can hold up the writer.
	batch, err := parseBatch(digest, data)
	return batch, inFile(s.path, err)
}

// neededBatch returns a batch that must exist.
func (r records) neededBatch(digest qc.Hash) (*chain.Batch, error) {
	p, err := r.locate(digest)
	if p == nil {
		return nil, cmp.Or(err, missingBatch(digest))
	}
	data, err := r.get("a batch", batchKey(p.saved, digest))
	if err != nil {
		return nil, err
	}
	return parseBatch(digest, data)
}

func missingBatch(digest qc.Hash) error { return damaged("batch %s is missing", digest.Short()) }

func (r records) final(height uint64) (entry final, err error) {
	err = r.unpack("a final block", finalKey(height), &entry)
	return entry, err
}

func (r records) epochs(h *head) (lineage chain.Lineage, err error) {
	for number := range h.Epochs {
		data, err := r.get("an epoch", epochKey(number))
		if err != nil {
			return nil, err
		}
		handover := new(chain.Handover)
		if err := handover.UnmarshalBinary(data); err != nil {
			return nil, damaged("an epoch cannot be decoded: %v", err)
		}
		lineage = append(lineage, handover)
	}
	return lineage, nil
}

func parseBatch(digest qc.Hash, data []byte) (*chain.Batch, error) {
	batch, err := chain.ParseBatch(data)
	if err != nil {
		return nil, damaged("batch %s cannot be decoded: %v", digest.Short(), err)
	}
	if batch.Digest != digest {
		return nil, damaged("batch %s is stored in place of %s", batch.Digest.Short(), digest.Short())
	}
	return batch, nil
}
