package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// WriteSnapshot durably stores a state as a candidate, which a [replica.Snapshot] write may keep.
// It runs beside all other calls. An error from state aborts it, and so does [Store.Close].
func (s *Store) WriteSnapshot(height uint64, state io.WriterTo) (written replica.Snapshot, err error) {
	err = s.changeFiles(height, func() error {
		d, m, err := s.files.cut(height, state)
		if err != nil {
			return err
		}
		defer d.discard()
		written, err = s.publish(d, m)
		return err
	})
	return written, err
}

func (s *Store) changeFiles(height uint64, change func() error) error {
	err := errors.New("the store is open for reading only")
	if !s.readOnly {
		err = s.files.work(change)
	}
	if err != nil {
		return inFile(s.files.folder, fmt.Errorf("cannot store the snapshot of height %d: %w", height, err))
	}
	return nil
}

// cut writes the chunks of a state to a new draft.
func (f *files) cut(height uint64, state io.WriterTo) (*draft, *snapshot.Manifest, error) {
	d, err := newDraft(f.folder)
	if err != nil {
		return nil, nil, err
	}
	index := -1
	var failed error // kept, in case state goes on after it
	m, err := snapshot.Cut(height, state, func(chunk []byte) error {
		if index++; failed == nil {
			failed = errors.Join(f.alive(), d.putChunk(index, chunk))
		}
		return failed
	})
	if err == nil {
		err = failed
	}
	if err != nil {
		d.discard()
		return nil, nil, err
	}
	return d, m, nil
}

// install durably gives a finished draft its name.
func (f *files) install(d *draft, m *snapshot.Manifest) (replica.Snapshot, error) {
	s := replica.Snapshot{Height: m.Height, Digest: m.Digest()}
	if err := os.Rename(d.file.Name(), f.path(s)); err != nil {
		return s, err
	}
	return s, durable.Sync(f.folder)
}

func (s *Store) publish(d *draft, m *snapshot.Manifest) (replica.Snapshot, error) {
	if err := d.finish(m); err != nil {
		return replica.Snapshot{}, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.failed != nil { // nobody knows which snapshots the disk keeps
		return replica.Snapshot{}, s.failed
	}
	installed, err := s.files.install(d, m)
	if err != nil {
		return replica.Snapshot{}, err
	}
	s.files.add(&heldFile{Snapshot: installed})
	s.files.tidy(s.last.Load().snapshots())
	return installed, nil
}

// A fetch is the chunks of one snapshot that have come so far.
type fetch struct {
	*draft
	manifest *snapshot.Manifest
	has      []bool
}

func (f *fetch) isOf(m *snapshot.Manifest) bool {
	return f != nil && (f.manifest == m || f.manifest.Height == m.Height && slices.Equal(f.manifest.Chunks, m.Chunks))
}

func (s *Store) abandonFetch() {
	if s.fetched != nil {
		s.fetched.discard()
		s.fetched = nil
	}
}

// PutChunk stores a chunk of a snapshot that is being fetched, in any order. One of another
// manifest abandons those before, and so do a failure of the disk and a restart.
func (s *Store) PutChunk(m *snapshot.Manifest, index int, data []byte) error {
	return s.changeFiles(m.Height, func() error {
		if err := m.Check(index, data); err != nil {
			return err
		}
		s.fetching.Lock()
		defer s.fetching.Unlock()
		if !s.fetched.isOf(m) {
			s.abandonFetch()
			d, err := newDraft(s.files.folder)
			if err != nil {
				return err
			}
			s.fetched = &fetch{d, m, make([]bool, len(m.Chunks))}
		}
		if err := s.fetched.putChunk(index, data); err != nil {
			s.abandonFetch()
			return err
		}
		s.fetched.has[index] = true
		return nil
	})
}

// SealSnapshot makes a durable candidate of the chunks that were put, which must be all.
func (s *Store) SealSnapshot(m *snapshot.Manifest) error {
	return s.changeFiles(m.Height, func() error {
		s.fetching.Lock()
		defer s.fetching.Unlock()
		if !s.fetched.isOf(m) || slices.Contains(s.fetched.has, false) {
			return errors.New("it lacks chunks")
		}
		defer s.abandonFetch()
		_, err := s.publish(s.fetched.draft, m)
		return err
	})
}

// ReadSnapshot returns the state in a kept snapshot or a candidate. The reader yields only bytes
// that the digest vouches for, and otherwise fails with [ErrDamaged].
func (s *Store) ReadSnapshot(snap replica.Snapshot) (io.ReadCloser, error) {
	r, err := s.files.open(snap.Digest)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, inFile(s.files.path(snap), damaged("the file is missing"))
	}
	if r.manifest.Height != snap.Height {
		return nil, errors.Join(fmt.Errorf("snapshot %s is not of height %d", snap.Digest.Short(), snap.Height), r.Close())
	}
	return r, nil
}

// Manifest returns that of a kept snapshot or a candidate, or nil.
func (s *Store) Manifest(digest qc.Hash) (*snapshot.Manifest, error) {
	r, err := s.files.open(digest)
	if r == nil {
		return nil, err
	}
	defer r.Close()
	return r.manifest, nil
}

// Chunk returns a checked chunk of a kept snapshot or a candidate, or nil.
func (s *Store) Chunk(digest qc.Hash, index int) ([]byte, error) {
	r, err := s.files.open(digest)
	if r == nil {
		return nil, err
	}
	defer r.Close()
	if index < 0 || index >= len(r.manifest.Chunks) {
		return nil, nil
	}
	chunk, err := r.chunk(r.file, index, nil)
	return chunk, inFile(r.file.Name(), err)
}
