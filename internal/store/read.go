package store

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

var _ replica.Disk = (*Store)(nil)

// Saved returns all but the log. Open blocks come by height, and all else in the order of writing.
func (s *Store) Saved() (replica.Saved, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	saved, err := s.records().saved()
	return saved, s.explain(err)
}

// Final returns the final block of a height, or nil, and its commit certificate if it has one of its own.
func (s *Store) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	var entry final
	if _, err := s.records().unpack(finalKey(height), &entry); err != nil {
		return nil, nil, s.explain(err)
	}
	return entry.Block, entry.Commit, nil
}

// Batch returns an open or a final batch, or nil.
func (s *Store) Batch(digest qc.Hash) (*chain.Batch, error) {
	batch, err := s.records().batch(digest)
	return batch, s.explain(err)
}

// A source returns a record's value, or nil.
type source func(journal.Key) ([]byte, error)

func (s *Store) records() source { return s.journal.Get }

func (get source) unpack(key journal.Key, v any) (found bool, err error) {
	value, err := get(key)
	if value == nil {
		return false, err
	}
	if err := pack.Unmarshal(value, v); err != nil {
		return false, damaged("%s cannot be decoded: %v", describe(key), err)
	}
	return true, nil
}

// need is unpack for a record that must exist.
func (get source) need(key journal.Key, v any) error {
	if found, err := get.unpack(key, v); !found {
		return cmp.Or(err, missing(key))
	}
	return nil
}

func missing(key journal.Key) error { return damaged("%s is missing", describe(key)) }

func (get source) saved() (saved replica.Saved, err error) {
	var h head
	if err := get.need(headKey, &h); err != nil {
		return replica.Saved{}, err
	}
	slices.SortStableFunc(h.Blocks, func(a, b *chain.Block) int { return cmp.Compare(a.Height, b.Height) })
	saved = replica.Saved{
		State: h.State, Height: h.Height, Oldest: h.Pruned + 1, Blocks: h.Blocks, Fork: h.Fork, Snapshots: h.snapshots(), Lost: h.Lost != "",
	}
	if saved.Epochs, err = get.epochs(&h); err != nil {
		return replica.Saved{}, err
	}
	for _, digest := range h.Batches {
		batch, err := get.batch(digest)
		if batch == nil {
			return replica.Saved{}, cmp.Or(err, missing(batchKey(digest)))
		}
		saved.Batches = append(saved.Batches, batch)
	}
	for number := range h.Evidence {
		evidence := new(equivocation.Evidence)
		if err := get.need(evidenceKey(number), evidence); err != nil {
			return replica.Saved{}, err
		}
		saved.Evidence = append(saved.Evidence, evidence)
	}
	return saved, nil
}

func (get source) epochs(h *head) (lineage chain.Lineage, err error) {
	for number := range h.Epochs {
		data, err := get(epochKey(number))
		if data == nil {
			return nil, cmp.Or(err, missing(epochKey(number)))
		}
		handover := new(chain.Handover)
		if err := handover.UnmarshalBinary(data); err != nil {
			return nil, damaged("an epoch cannot be decoded: %v", err)
		}
		lineage = append(lineage, handover)
	}
	return lineage, nil
}

func (get source) batch(digest qc.Hash) (*chain.Batch, error) {
	data, err := get(batchKey(digest))
	if data == nil {
		return nil, err
	}
	batch, err := chain.ParseBatch(data)
	if err != nil {
		return nil, damaged("batch %s cannot be decoded: %v", digest.Short(), err)
	}
	if batch.Digest != digest {
		return nil, damaged("batch %s is stored in place of %s", batch.Digest.Short(), digest.Short())
	}
	return batch, nil
}
