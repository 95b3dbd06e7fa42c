package store

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

// A Store is a validator's open data. Reads may run beside each other and beside a write, and
// what they return is the caller's own.
type Store struct {
	cluster  qc.Hash
	readOnly bool
	journal  *journal.Journal
	files    files
	// last is the head of the last transaction that is known to be durable.
	last atomic.Pointer[head]

	copying sync.Mutex

	fetching sync.Mutex
	fetched  *fetch

	// writing is also held while a snapshot's file comes or goes, so that none goes while a write keeps it.
	writing sync.Mutex
	// named has, for each batch in the log, the last height that names it.
	named map[qc.Hash]uint64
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
	return errors.Join(err, s.explain(s.journal.Close()))
}

func (s *Store) explain(err error) error { return inFile(s.files.folder, err) }

// update commits what change does to the records and to the head, unless it fails.
func (s *Store) update(change func(*writer) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failed != nil {
		return s.explain(s.failed)
	}
	w := s.newWriter()
	defer w.close()
	if err := change(w); err != nil {
		return s.explain(err)
	}
	w.next.Transaction++
	s.failed = s.journal.Commit(w.finish())
	if s.failed == nil && s.mark != nil {
		s.failed = s.mark.note(w.next.Transaction)
	}
	if s.failed != nil {
		return s.explain(s.failed)
	}
	for digest, height := range w.renamed {
		if s.named[digest] = height; height == 0 {
			delete(s.named, digest)
		}
	}
	s.last.Store(w.next)
	s.files.tidy(w.next.snapshots())
	return nil
}
