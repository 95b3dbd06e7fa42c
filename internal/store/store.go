package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

// A Store is an open file. Reads may run beside each other and beside a write, and
// what they return is the caller's own.
type Store struct {
	path string
	db   *bolt.DB
	// committed is the last transaction that is known to be durable.
	committed atomic.Uint64

	writing sync.Mutex
	// failed is the first error of a commit. After a failed sync nobody knows what the disk holds.
	failed error

	beginning sync.Mutex
	// stuck is set if bbolt panicked on its meta pages, which leaves its locks held.
	stuck error
}

// Close waits for the calls under way and releases the file. Later calls fail.
func (s *Store) Close() error {
	s.beginning.Lock()
	defer s.beginning.Unlock()
	if s.stuck != nil {
		return inFile(s.path, s.stuck)
	}
	return inFile(s.path, s.db.Close())
}

func (s *Store) view(f func(records) error) error {
	return s.transact(false, func(_ *bolt.Tx, r records) error { return f(r) })
}

func (s *Store) update(f func(records) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failed != nil {
		return inFile(s.path, s.failed)
	}
	return s.transact(true, func(tx *bolt.Tx, r records) error {
		if err := f(r); err != nil {
			return err
		}
		if err := guard(tx.Commit); err != nil {
			s.failed = fmt.Errorf("cannot write: %w", err)
			return s.failed
		}
		s.committed.Store(r.transaction + 1)
		return nil
	})
}

func (s *Store) transact(writable bool, f func(*bolt.Tx, records) error) error {
	committed := s.committed.Load()
	tx, err := s.begin(writable)
	if err != nil {
		return inFile(s.path, err)
	}
	return inFile(s.path, guard(func() error {
		defer func() { _ = tx.Rollback() }() // fails only if the transaction is over
		r, err := openRecords(tx)
		if err != nil {
			return err
		}
		if r.transaction < committed {
			return damaged("a meta page has gone back from transaction %d to %d", committed, r.transaction)
		}
		return f(tx, r)
	}))
}

func (s *Store) begin(writable bool) (tx *bolt.Tx, err error) {
	s.beginning.Lock()
	defer s.beginning.Unlock()
	if s.stuck != nil {
		return nil, s.stuck
	}
	err = guard(func() error {
		tx, err = s.db.Begin(writable)
		return err
	})
	if errors.Is(err, ErrDamaged) {
		s.stuck = err
	}
	return tx, err
}
