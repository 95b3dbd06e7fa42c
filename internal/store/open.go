package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockWait lets a process that is exiting release the file.
const lockWait = 250 * time.Millisecond

// Open opens the file at path, and first creates it and its folder if they do not exist.
// Its errors include [ErrLocked], [ErrDamaged], [ErrIdentity] and [ErrVersion].
func Open(path string, id Identity) (*Store, error) {
	db, err := openFile(path, id)
	if err != nil {
		return nil, inFile(path, err)
	}
	s := &Store{path: path, db: db}
	err = s.view(func(r records) error {
		record, err := r.get("the identity record", identityKey)
		if err != nil {
			return err
		}
		if err := id.check(record); err != nil {
			return err
		}
		s.committed.Store(r.transaction)
		_, err = r.head()
		return err
	})
	if err == nil {
		// A process that was killed may have left its last vote, or the file's name, in the kernel's cache only.
		err = inFile(path, errors.Join(db.Sync(), settleFolder(path)))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func openFile(path string, id Identity) (*bolt.DB, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := create(path, id); err != nil {
			return nil, fmt.Errorf("cannot create it: %w", err)
		}
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() < 4*pageSize: // bbolt would take an empty file for a new one
		return nil, damaged("it is cut short at %d bytes", info.Size())
	}
	if err := inspect(path); err != nil {
		return nil, err
	}
	// The free list is written with each transaction. Without it bbolt rebuilds the list
	// on a goroutine of its own, where a panic over a bad page cannot be caught.
	options := bolt.Options{FreelistType: bolt.FreelistMapType}
	if bits.UintSize == 64 && runtime.GOOS != "windows" {
		// Mapping anew waits for all readers. On Windows the mapping would size the file.
		options.InitialMmapSize = 1 << 30
	}
	return openBolt(path, options)
}

// inspect checks the file's pages. Opened for reading, bbolt follows none of them, and its lock keeps writers out.
func inspect(path string) error {
	var file *os.File
	db, err := openBolt(path, bolt.Options{ReadOnly: true, OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}})
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = checkPages(file, info.Size())
	}
	return errors.Join(err, db.Close())
}

func openBolt(path string, options bolt.Options) (db *bolt.DB, err error) {
	options.Timeout, options.PageSize = lockWait, pageSize
	err = guard(func() error {
		db, err = bolt.Open(path, 0o600, &options)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w: stop that one, or give this validator its own data folder", ErrLocked)
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, damaged("neither meta page is valid (%v)", err)
	}
	return db, err
}
