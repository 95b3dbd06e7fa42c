package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph/internal/journal"
)

// ErrCopying means that an earlier [Store.Copy] is still in use.
var ErrCopying = errors.New("another backup is under way: try again when it has ended")

// Copy hands use a checked copy of the data as it is now, open for reading, and the paths of its files.
// They share their room with the store's own, and stay until use returns, so use may be as slow as it likes.
func (s *Store) Copy(use func(copied *Store, paths []string) error) error {
	if !s.copying.TryLock() {
		return ErrCopying
	}
	defer s.copying.Unlock()
	scratch, err := os.MkdirTemp(s.files.folder, draftPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) // or else the next start removes it
	reached := s.last.Load().Transaction
	if err := s.files.work(func() error { return s.copyTo(scratch) }); err != nil {
		return s.explain(err)
	}
	copied, err := load(scratch, true)
	if err != nil {
		return err
	}
	paths, err := copied.paths()
	if ends := copied.last.Load().Transaction; ends < reached {
		err = s.explain(damaged("the journal ends at transaction %d, and had reached %d", ends, reached))
	}
	if err = cmp.Or(err, copied.verify()); err == nil {
		err = use(copied, paths)
	}
	return errors.Join(err, copied.Close())
}

// copyTo gives the files second names. None goes meanwhile.
func (s *Store) copyTo(folder string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for _, kept := range s.last.Load().snapshots() {
		if err := os.Link(s.files.path(kept), filepath.Join(folder, snapshotName(kept))); errors.Is(err, fs.ErrNotExist) {
			return damaged("%s is missing", snapshotName(kept))
		} else if err != nil {
			return err
		}
	}
	return s.journal.Clone(folder)
}

// paths returns those of the journal, its anchor first, and then those of the kept snapshots.
func (s *Store) paths() (paths []string, err error) {
	names, err := journal.Names(s.files.folder)
	for _, name := range names {
		paths = append(paths, filepath.Join(s.files.folder, name))
	}
	for _, kept := range s.last.Load().snapshots() {
		paths = append(paths, s.files.path(kept))
	}
	return paths, err
}

// verify reads all that a store at rest should hold, and that opening it has not read.
func (s *Store) verify() error {
	saved, err := s.Saved()
	if err != nil {
		return err
	}
	for _, kept := range saved.Snapshots {
		state, err := s.ReadSnapshot(kept)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, state)
		if err := errors.Join(err, state.Close()); err != nil {
			return err
		}
	}
	for digest := range s.named {
		if _, err := s.Batch(digest); err != nil {
			return err
		}
	}
	return nil
}
