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

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/qc"
)

// DataFolder is the folder, in a validator's own, that holds all its state but the mark.
const DataFolder = "data"

const databaseFile = "state.db"

// Open opens the state in a validator's folder, and first creates it if there is none. If the
// state may lack something that the key has signed, it is marked as lost: see [Store.LostBecause].
// Its errors include [ErrLocked], [ErrDamaged], [ErrIdentity] and [ErrVersion].
func Open(dir string, cluster qc.Hash) (*Store, error) {
	path, markPath := filepath.Join(dir, DataFolder, databaseFile), filepath.Join(dir, MarkFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		m, err := readMark(markPath)
		if err == nil {
			err = database.Create(path, draftPrefix, firstRecords(cluster, m.firstHead(cluster), nil))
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
	db, err := database.Open(path, readOnly, firstMapping())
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

// firstMapping is large, since mapping anew waits for all readers, such as a backup. On Windows the mapping would size the file.
func firstMapping() int {
	if bits.UintSize == 64 && runtime.GOOS != "windows" {
		return min(16<<30, math.MaxInt)
	}
	return 0
}
