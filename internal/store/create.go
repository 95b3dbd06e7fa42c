package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// draftPrefix starts the name of whatever is not complete yet, or is being deleted.
const draftPrefix = "draft-"

// firstTransaction is the number of the one that initialises a file. bbolt's empty meta pages take 0 and 1.
const firstTransaction = 2

// firstRecords gives an empty file its head, and its first epoch unless that is nil.
func firstRecords(cluster qc.Hash, h *head, first *chain.Handover) func(*bolt.Tx) error {
	return func(tx *bolt.Tx) error {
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
	}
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
