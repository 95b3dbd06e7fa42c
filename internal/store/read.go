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
	saved := replica.Saved{State: h.State, Height: h.Height, Blocks: h.Blocks, Fork: h.Fork}
	for _, digest := range h.Batches {
		data, err := r.openBatch(digest)
		if err != nil {
			return replica.Saved{}, err
		}
		batch, err := parseBatch(digest, data)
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
		missing := r.unpack("a final block", finalKey(height), &entry)
		if missing == nil {
			return nil
		}
		h, err := r.head()
		if err != nil || height == 0 || height > h.Height {
			return err
		}
		return missing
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
		key, err := r.locate(digest)
		if key != nil {
			data, err = r.get("a batch", key)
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

// locateOpen returns the key of a batch that the head lists.
func (r records) locateOpen(digest qc.Hash) ([]byte, error) {
	key, err := r.locate(digest)
	if key == nil && err == nil {
		err = damaged("open batch %s is missing", digest.Short())
	}
	return key, err
}

func (r records) openBatch(digest qc.Hash) ([]byte, error) {
	key, err := r.locateOpen(digest)
	if err != nil {
		return nil, err
	}
	return r.get("an open batch", key)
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
