package memory

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/durable"
)

// A file keeps records in one bucket, each behind a checksum of its key and value.
type file struct{ db *bolt.DB }

var bucket = []byte("hotgraph memory")

func openFile(path string) (*file, error) {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	f := new(file)
	err := catch(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: 250 * time.Millisecond, FreelistType: bolt.FreelistMapType})
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errors.New("it is open already, here or in another process: each replica needs a file of its own")
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, fmt.Errorf("it is %w, or not a replica's file (%w)", ErrDamaged, err)
	case err != nil:
		return nil, err
	}
	// A process that was killed may have left its last writes, or the file's name, in the kernel's cache only.
	if err := errors.Join(f.db.Sync(), durable.Sync(folder)); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// catch turns into errors the panics and faults with which bbolt meets a bad page.
func catch(use func() error) (err error) {
	before := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(before)
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is %w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

func checksum(r record) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(r.key), crc32.IEEETable, r.value)
}

// load returns nil for a file that has nothing in it yet.
func (f *file) load(self anchor.Key, writerBytes int64) (s *state, err error) {
	read := func(tx *bolt.Tx) error {
		b := tx.Bucket(bucket)
		if other, _ := tx.Cursor().First(); b == nil && other != nil {
			return fmt.Errorf("it is %w, or the bbolt file of something else", ErrDamaged)
		} else if b == nil {
			return nil
		}
		s, err = restore(func(yield func(record, error) bool) {
			c := b.Cursor()
			for key, stored := c.First(); key != nil && yield(unseal(key, stored)); {
				key, stored = c.Next()
			}
		}, self, writerBytes)
		return err
	}
	err = catch(func() error { return f.db.View(read) })
	return s, err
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
	write := func(tx *bolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		for _, r := range records {
			switch {
			case err != nil:
				return err
			case r.value == nil:
				err = b.Delete(r.key)
			default:
				err = b.Put(r.key, append(binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size+len(r.value)), checksum(r)), r.value...))
			}
		}
		return err
	}
	return catch(func() error { return f.db.Update(write) })
}

func (f *file) close() error { return f.db.Close() }
