package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// ErrCopying means that an earlier [Store.Copy] is still in use.
var ErrCopying = errors.New("another backup is under way: try again when it has ended")

// Copy hands use a checked copy of the data as it is now, open for reading, and the paths of its files.
// The copy lies in the data folder until use returns, so use may be as slow as it likes.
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
	if err := s.files.work(func() error { return s.copyTo(scratch) }); err != nil {
		return err
	}
	copied, err := load(filepath.Join(scratch, databaseFile), true)
	if err != nil {
		return err
	}
	if err = copied.verify(); err == nil {
		err = use(copied, copied.paths())
	}
	return errors.Join(err, copied.Close())
}

func (s *Store) copyTo(folder string) error {
	// No snapshot's file goes between the start of the transaction and its second name.
	s.writing.Lock()
	unlock := sync.OnceFunc(s.writing.Unlock)
	defer unlock()
	return s.transact(false, func(tx *bolt.Tx, r records) error {
		h, err := r.head()
		if err != nil {
			return err
		}
		for _, kept := range h.snapshots() {
			if err := os.Link(s.files.path(kept), filepath.Join(folder, snapshotName(kept))); errors.Is(err, fs.ErrNotExist) {
				return damaged("%s is missing", snapshotName(kept))
			} else if err != nil {
				return err
			}
		}
		unlock()
		return writeFile(filepath.Join(folder, databaseFile), tx.WriteTo, s.files.alive)
	})
}

// writeFile makes a new, durable file of what content writes, unless alive fails meanwhile.
func writeFile(path string, content func(io.Writer) (int64, error), alive func() error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = content(appender{&draft{file: file}, alive}); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

type appender struct {
	*draft
	alive func() error
}

func (a appender) Write(p []byte) (int, error) {
	if err := cmp.Or(a.alive(), a.writeAt(p, a.size)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// paths returns that of the database, and then those of the kept snapshots.
func (s *Store) paths() []string {
	paths := []string{s.path}
	for _, kept := range s.last.Load().snapshots() {
		paths = append(paths, s.files.path(kept))
	}
	return paths
}

// verify reads all that a store at rest should hold.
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
	return s.view(func(r records) error {
		for height := saved.Oldest; height <= saved.Height; height++ {
			entry, err := r.final(height)
			if err != nil {
				return err
			}
			for _, digest := range entry.Block.Batches {
				if _, err := r.neededBatch(digest); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
