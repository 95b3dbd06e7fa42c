package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/internal/boltfile"
	"github.com/hotgraph/hotgraph/qc"
)

// A Store is a validator's open data. Reads may run beside each other and beside a write, and
// what they return is the caller's own.
type Store struct {
	path    string
	cluster qc.Hash
	db      *boltfile.File
	files   files
	// committed is the last transaction that is known to be durable.
	committed atomic.Uint64
	// last is the head that it wrote.
	last atomic.Pointer[head]

	copying sync.Mutex

	fetching sync.Mutex
	fetched  *fetch

	// writing is also held while a snapshot's file comes or goes, so that none goes while a write keeps it.
	writing sync.Mutex
	// failed is the first error of a commit. After a failed sync nobody knows what the disk holds.
	failed error
	mark   *markWriter // nil unless Open made the store
}

// Cluster returns the id of the cluster that the data belongs to.
func (s *Store) Cluster() qc.Hash { return s.cluster }

// Close aborts the snapshots that are being written, waits for the calls under way and releases the data. Later calls fail.
func (s *Store) Close() error {
	s.files.close()
	s.fetching.Lock()
	s.abandonFetch()
	s.fetching.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	s.files.deleting.Wait()
	var err error
	if s.mark != nil {
		err, s.mark = s.mark.close(), nil
	}
	return errors.Join(err, inFile(s.path, s.db.Close()))
}

func (s *Store) view(f func(records) error) error {
	return s.transact(false, func(_ *bolt.Tx, r records) error { return f(r) })
}

// update commits what f does to the records and to the head.
func (s *Store) update(f func(records, *head) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failed != nil {
		return inFile(s.path, s.failed)
	}
	return s.transact(true, func(tx *bolt.Tx, r records) error {
		h, err := r.head()
		if err != nil {
			return err
		}
		if err := f(r, h); err != nil {
			return err
		}
		if err := r.putHead(h); err != nil {
			return err
		}
		if err = s.db.Commit(tx); err == nil && s.mark != nil {
			err = s.mark.note(h.Transaction)
		}
		if err != nil {
			s.failed = fmt.Errorf("cannot write: %w", err)
			return s.failed
		}
		s.committed.Store(h.Transaction)
		s.last.Store(h)
		s.files.tidy(h.snapshots())
		return nil
	})
}

func (s *Store) transact(writable bool, f func(*bolt.Tx, records) error) error {
	committed := s.committed.Load()
	return inFile(s.path, s.db.Transact(writable, func(tx *bolt.Tx) error {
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
