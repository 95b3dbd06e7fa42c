package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/internal/durable"
)

// draftMark follows the file's name in the name of a file that is being created.
const draftMark = ".draft-"

// create gives path to a file only once that is complete and durable.
func create(path string, id Identity) error {
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, filepath.Base(path)+draftMark)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // or else the next start removes it
	if err := errors.Join(draft.Close(), initialise(draft.Name(), id)); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a process that started at the same moment.
	err = os.Link(draft.Name(), path)
	if _, missing := os.Stat(path); missing == nil {
		return nil
	}
	return err
}

func initialise(path string, id Identity) error {
	db, err := openBolt(path, bolt.Options{})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{logBucket, indexBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		r, err := openRecords(tx)
		if err != nil {
			return err
		}
		return errors.Join(r.put(identityKey, id.encode(version)), r.putHead(new(head)))
	})
	return errors.Join(err, db.Close())
}

// makeFolder is [os.MkdirAll], made durable.
func makeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.Sync(parent)
}

// settleFolder removes the drafts of interrupted starts, and makes the file's name durable.
func settleFolder(path string) error {
	folder := filepath.Dir(path)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(path)+draftMark) {
			_ = os.Remove(filepath.Join(folder, entry.Name())) // one that stays does no harm
		}
	}
	return durable.Sync(folder)
}
