package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/qc"
)

// draftPrefix starts the name of whatever is not complete yet, or is being deleted.
const draftPrefix = "draft-"

// create gives path to a file only once that is complete and durable.
func create(path string, cluster qc.Hash, h *head) error {
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // or else the next start removes it
	if err := errors.Join(draft.Close(), initialise(draft.Name(), cluster, h, nil)); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a process that started at the same moment.
	err = os.Link(draft.Name(), path)
	if _, missing := os.Stat(path); missing == nil {
		return nil
	}
	return err
}

// firstTransaction is the number of the one that initialises a file. bbolt's empty meta pages take 0 and 1.
const firstTransaction = 2

// initialise gives an empty file its head, and its first epoch unless that is nil.
func initialise(path string, cluster qc.Hash, h *head, first *chain.Handover) error {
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
		if err == nil && first != nil {
			err = r.addEpoch(h, first)
		}
		if err != nil {
			return err
		}
		return errors.Join(r.put(identityKey, encodeIdentity(version, cluster)), r.putHead(h))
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

// removeDrafts removes what interrupted work has left in a folder.
func removeDrafts(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name())) // one that stays does no harm
		}
	}
	return err
}
