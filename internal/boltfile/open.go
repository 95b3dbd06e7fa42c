package boltfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hotgraph/hotgraph/internal/durable"
)

// lockWait lets a process that is exiting release the file.
const lockWait = 250 * time.Millisecond

// Create makes a file, with its folder, unless one appears meanwhile. It gives path to the file only once fill
// is committed: until then its name starts with draftPrefix. The caller syncs the folder.
func (k Kind) Create(path, draftPrefix string, fill func(*bolt.Tx) error) error {
	folder := filepath.Dir(path)
	if err := durable.MakeFolder(folder); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // one that stays does no harm
	if err := errors.Join(draft.Close(), k.initialise(draft.Name(), fill)); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a process that started at the same moment.
	err = os.Link(draft.Name(), path)
	if _, missing := os.Stat(path); missing == nil {
		return nil
	}
	return err
}

// initialise commits the first transaction of an empty file.
func (k Kind) initialise(path string, fill func(*bolt.Tx) error) error {
	db, err := k.openBolt(path, bolt.Options{})
	if err != nil {
		return err
	}
	return errors.Join(db.Update(fill), db.Close())
}

// Open opens a file that exists, once it has checked its pages.
func (k Kind) Open(path string) (*File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() < 4*PageSize: // bbolt would take an empty file for a new one
		return nil, k.Damaged("it is cut short at %d bytes", info.Size())
	}
	if err := k.inspect(path); err != nil {
		return nil, err
	}
	// The free list is written with each transaction. Without it bbolt rebuilds the list
	// on a goroutine of its own, where a panic over a bad page cannot be caught.
	db, err := k.openBolt(path, bolt.Options{FreelistType: bolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	return &File{DB: db, kind: k}, nil
}

// inspect checks the file's pages. Opened for reading, bbolt follows none of them, and its lock keeps writers out.
func (k Kind) inspect(path string) error {
	var file *os.File
	db, err := k.openBolt(path, bolt.Options{ReadOnly: true, OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}})
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = k.checkPages(file, info.Size())
	}
	return errors.Join(err, db.Close())
}

func (k Kind) openBolt(path string, options bolt.Options) (db *bolt.DB, err error) {
	options.Timeout, options.PageSize = lockWait, PageSize
	err = k.guard(func() error {
		db, err = bolt.Open(path, 0o600, &options)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w: %s", ErrLocked, k.IfLocked)
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, k.Damaged("neither meta page is valid (%v)", err)
	}
	return db, err
}
