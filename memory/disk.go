package memory

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/boltfile"
	"github.com/hotgraph/hotgraph/internal/durable"
)

// A file keeps records in one bucket, each behind a checksum of its key and value.
type file struct {
	db   *boltfile.File
	last int // the transaction that was loaded or stored last
}

var bucket = []byte("hotgraph memory")

var replicaFile = boltfile.Kind{
	IfLocked:  "it is open already, and each replica needs a file of its own",
	IfDamaged: "move it aside, re-key the agent if it has written, and merge from a peer",
}

func openFile(path string) (*file, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err := replicaFile.Create(path, filepath.Base(path)+".draft-", func(tx *bolt.Tx) error {
			_, err := tx.CreateBucket(bucket)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	db, err := replicaFile.Open(path)
	if err != nil {
		return nil, err
	}
	// A process that was killed may have left its last writes, or the file's name, in the kernel's cache only.
	if err := errors.Join(db.Sync(), durable.Sync(filepath.Dir(path))); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &file{db: db}, nil
}

func checksum(r record) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(r.key), crc32.IEEETable, r.value)
}

// load returns nil for a file that has nothing in it yet.
func (f *file) load(self anchor.Key, writerBytes int64) (s *state, err error) {
	err = f.db.Transact(false, func(tx *bolt.Tx) error {
		f.last = tx.ID()
		b := tx.Bucket(bucket)
		if b == nil {
			return errors.New("it is the bbolt file of something else: choose another Path")
		}
		c := b.Cursor()
		key, stored := c.First()
		if key == nil {
			return nil
		}
		s, err = restore(func(yield func(record, error) bool) {
			for key != nil && yield(unseal(key, stored)) {
				key, stored = c.Next()
			}
		}, self, writerBytes)
		if err != nil {
			return replicaFile.Damaged("%v", err)
		}
		return nil
	})
	return s, err
}

func seal(r record) []byte {
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size+len(r.value)), checksum(r)), r.value...)
}

func unseal(key, stored []byte) (record, error) {
	r := record{key, stored[min(crc32.Size, len(stored)):]}
	if len(key) == 0 || len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != checksum(r) {
		return r, errors.New("its checksum is wrong")
	}
	return r, nil
}

// store writes all records or none, and syncs.
func (f *file) store(records []record) error {
	return f.db.Transact(true, func(tx *bolt.Tx) (err error) {
		if f.last++; tx.ID() != f.last {
			return replicaFile.Damaged("a meta page has gone back from transaction %d to %d", f.last-1, tx.ID()-1)
		}
		b := tx.Bucket(bucket)
		for _, r := range records {
			if r.value == nil {
				err = b.Delete(r.key)
			} else {
				err = b.Put(r.key, seal(r))
			}
			if err != nil {
				return err
			}
		}
		return f.db.Commit(tx)
	})
}

func (f *file) close() error { return f.db.Close() }
