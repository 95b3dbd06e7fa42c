package store

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrLocked means that the file is open already.
	ErrLocked = errors.New("in use by another process")
	// ErrDamaged means that the file does not hold what was written to it.
	ErrDamaged = errors.New("damaged")
	// ErrIdentity means that the file was made for another cluster.
	ErrIdentity = errors.New("not this cluster's data")
	// ErrVersion means that the file has a format that this program does not read.
	ErrVersion = errors.New("unknown format")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; the validator must not sign from this file, which may have lost a vote: "+
		"move the data folder aside and start again, and it fetches its state from its peers and signs again once that is safe; or use hsnode restore",
		ErrDamaged, fmt.Sprintf(format, args...))
}

// inFile names the file in an error, if there is one.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %q: %w", path, err)
}

// guard reports as damage the panics and memory faults that bad pages cause in bbolt.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("a page cannot be read (%v)", cause)
		}
	}()
	return f()
}
