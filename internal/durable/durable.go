// Package durable makes files and their names survive a power loss.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Create writes a new file. If one exists, it is left alone and the error wraps [fs.ErrExist].
func Create(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return Sync(filepath.Dir(path))
}

// Sync flushes a file, or the names in a folder.
func Sync(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it syncs only files that are open for writing
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// MakeFolder is [os.MkdirAll], made durable.
func MakeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := MakeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Replace gives a file new content, all or nothing.
func Replace(path string, data []byte, mode fs.FileMode) error {
	next := path + ".new"
	_ = os.Remove(next) // left by a crash; Create reports one that stays
	if err := Create(next, data, mode); err != nil {
		return err
	}
	return errors.Join(os.Rename(next, path), Sync(filepath.Dir(path)))
}
