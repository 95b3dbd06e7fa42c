package main

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/chain"
)

// A shelf is one party's copy of the data path's batches, on disk and in memory.
type shelf struct {
	db      *bolt.DB
	batches []shelved
}

// encoded is a batch of the data path, and the bytes that it travels as.
type encoded struct {
	*chain.Request
	bytes []byte
}

// Each batch has its own map, as each graph has in the engine. One map of all tasks
// would miss the cache on every insert, and so set the floor too low.
type shelved struct {
	encoded  []byte
	position map[uint64]uint32 // by task id
}

// openShelf opens bbolt with the options of package store.
func openShelf(path string) (*shelf, error) {
	options := bolt.Options{FreelistType: bolt.FreelistMapType, PageSize: 4096}
	if bits.UintSize == 64 && runtime.GOOS != "windows" {
		options.InitialMmapSize = 1 << 30
	}
	db, err := bolt.Open(path, 0o600, &options)
	if err != nil {
		return nil, fmt.Errorf("cannot open %q: %w", path, err)
	}
	return &shelf{db: db}, nil
}

// add returns once the batches are durable and their tasks are indexed.
func (s *shelf) add(group []encoded) error {
	key := func(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(len(s.batches)+i)) }
	err := s.db.Update(func(tx *bolt.Tx) error {
		// In an old bucket, bbolt would write the batches of its last leaf a second time.
		bucket, err := tx.CreateBucket(key(0))
		for i := 0; err == nil && i < len(group); i++ {
			err = bucket.Put(key(i), group[i].bytes)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot write to %q: %w", s.db.Path(), err)
	}
	for _, batch := range group {
		position := make(map[uint64]uint32, len(batch.Ops))
		for i, task := range batch.Ops {
			position[binary.LittleEndian.Uint64(task)] = uint32(i)
		}
		s.batches = append(s.batches, shelved{batch.bytes, position})
	}
	return nil
}

func (s *shelf) close() error { return s.db.Close() }
