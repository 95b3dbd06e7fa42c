package boltfile

import (
	"errors"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// A File is an open bbolt file. Only transactions that go through [File.Transact] are guarded.
type File struct {
	*bolt.DB
	kind Kind

	beginning sync.Mutex
	// stuck is set if bbolt panicked on its meta pages, which leaves its locks held.
	stuck error
}

// Transact runs use in a transaction, and rolls that back unless use has committed it.
func (f *File) Transact(writable bool, use func(*bolt.Tx) error) error {
	tx, err := f.begin(writable)
	if err != nil {
		return err
	}
	return f.kind.guard(func() error {
		defer func() { _ = tx.Rollback() }() // fails only if the transaction is over
		return use(tx)
	})
}

// Commit is tx.Commit, with a bad page as its error.
func (f *File) Commit(tx *bolt.Tx) error { return f.kind.guard(tx.Commit) }

func (f *File) begin(writable bool) (tx *bolt.Tx, err error) {
	f.beginning.Lock()
	defer f.beginning.Unlock()
	if f.stuck != nil {
		return nil, f.stuck
	}
	err = f.kind.guard(func() error {
		tx, err = f.Begin(writable)
		return err
	})
	if errors.Is(err, ErrDamaged) {
		f.stuck = err
	}
	return tx, err
}

// Close waits for the transactions under way, and releases the file.
func (f *File) Close() error {
	f.beginning.Lock()
	defer f.beginning.Unlock()
	if f.stuck != nil {
		return f.stuck
	}
	return f.DB.Close()
}
