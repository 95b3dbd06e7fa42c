package main

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/journal"
)

// A shelf is one party's copy of the data path's batches, on disk and in memory.
type shelf struct {
	journal *journal.Journal
	batches []shelved
}

// Each batch has its own map, as each graph has in the engine. One map of all tasks
// would miss the cache on every insert, and so set the floor too low.
type shelved struct {
	*chain.Request
	position map[uint64]uint32 // by task id
}

// openShelf makes a journal in a new folder, as package store does.
func openShelf(folder string) (*shelf, error) {
	if err := journal.Create(folder, nil); err != nil {
		return nil, fmt.Errorf("cannot create %q: %w", folder, err)
	}
	j, err := journal.Open(folder, true)
	if err != nil {
		return nil, fmt.Errorf("cannot open %q: %w", folder, err)
	}
	if err := j.Resume(journal.SegmentBytes); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return &shelf{journal: j}, nil
}

// add returns once the batches are durable and their tasks are indexed.
func (s *shelf) add(group []*chain.Request) error {
	records := make([]journal.Record, len(group))
	for i, batch := range group {
		records[i] = journal.Record{Key: journal.Key{ID: batch.Digest}, Value: batch.Ops[0]}
	}
	if err := s.journal.Commit(records, nil); err != nil {
		return err
	}
	for _, batch := range group {
		position := make(map[uint64]uint32, batchTasks)
		for i := range len(batch.Ops[0]) / taskBytes {
			position[binary.LittleEndian.Uint64(batch.Ops[0][i*taskBytes:])] = uint32(i)
		}
		s.batches = append(s.batches, shelved{batch, position})
	}
	return nil
}

func (s *shelf) close() error { return s.journal.Close() }
