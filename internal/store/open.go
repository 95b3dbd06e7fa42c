package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/qc"
)

// DataFolder is the folder, in a validator's own, that holds all its state but the mark.
const DataFolder = "data"

const (
	databaseFile = "state.db"
	// lockWait lets a process that is exiting release the file.
	lockWait = 250 * time.Millisecond
)

// Open opens the state in a validator's folder, and first creates it if there is none. If the
// state may lack something that the key has signed, it is marked as lost: see [Store.LostBecause].
// Its errors include [ErrLocked], [ErrDamaged], [ErrIdentity] and [ErrVersion].
func Open(dir string, cluster qc.Hash) (*Store, error) {
	path, markPath := filepath.Join(dir, DataFolder, databaseFile), filepath.Join(dir, MarkFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		m, err := readMark(markPath)
		if err == nil {
			err = create(path, cluster, m.firstHead(cluster))
		}
		if err != nil {
			return nil, inFile(path, fmt.Errorf("cannot create it: %w", err))
		}
	}
	s, err := load(path, false)
	if err != nil {
		return nil, err
	}
	if err := s.start(cluster, markPath); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenReadOnly opens the state of a validator that is stopped, whatever its cluster.
// It changes no file, and does not look at the mark.
func OpenReadOnly(dir string) (*Store, error) {
	return load(filepath.Join(dir, DataFolder, databaseFile), true)
}

func (s *Store) start(cluster qc.Hash, markPath string) error {
	if err := s.belongsTo(cluster); err != nil {
		return err
	}
	// A process that was killed may have left its last vote, or a file's name, in the kernel's cache only.
	folder := s.files.folder
	if err := errors.Join(s.db.Sync(), removeDrafts(folder), durable.Sync(folder), durable.Sync(filepath.Dir(folder))); err != nil {
		return inFile(s.path, err)
	}
	if err := s.meetMark(markPath); err != nil {
		return err
	}
	s.files.tidy(s.last.Load().snapshots())
	return nil
}

// load opens a file that exists, and writes nothing.
func load(path string, readOnly bool) (*Store, error) {
	db, err := openFile(path, readOnly)
	if err != nil {
		return nil, inFile(path, err)
	}
	s := &Store{path: path, db: db, files: files{folder: filepath.Dir(path)}}
	err = s.view(func(r records) error {
		record, err := r.get("the identity record", identityKey)
		if err != nil {
			return err
		}
		if s.cluster, err = decodeIdentity(record); err != nil {
			return err
		}
		s.committed.Store(r.transaction)
		h, err := r.head()
		s.last.Store(h)
		return err
	})
	if err == nil {
		err = s.files.scan()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func openFile(path string, readOnly bool) (*bolt.DB, error) {
	info, err := os.Stat(path)
	switch {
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
	options := bolt.Options{FreelistType: bolt.FreelistMapType, ReadOnly: readOnly}
	if bits.UintSize == 64 && runtime.GOOS != "windows" {
		// Mapping anew waits for all readers, such as a backup. On Windows the mapping would size the file.
		options.InitialMmapSize = min(16<<30, math.MaxInt)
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
