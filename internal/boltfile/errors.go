package boltfile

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
)

// A Kind of file knows what its user should do about each error.
type Kind struct{ IfLocked, IfDamaged string }

// Damaged returns an [ErrDamaged] with its cause and its cure.
func (k Kind) Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; %s", ErrDamaged, fmt.Sprintf(format, args...), k.IfDamaged)
}

// guard reports as damage the panics and memory faults that bad pages cause in bbolt.
func (k Kind) guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = k.Damaged("a page cannot be read (%v)", cause)
		}
	}()
	return f()
}
