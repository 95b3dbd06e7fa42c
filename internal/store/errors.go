package store

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/boltfile"
)

var (
	// ErrLocked means that the file is open already.
	ErrLocked = boltfile.ErrLocked
	// ErrDamaged means that the file does not hold what was written to it.
	ErrDamaged = boltfile.ErrDamaged
	// ErrIdentity means that the file was made for another cluster.
	ErrIdentity = errors.New("not this cluster's data")
	// ErrVersion means that the file has a format that this program does not read.
	ErrVersion = errors.New("unknown format")
)

var database = boltfile.Kind{
	IfLocked: "stop that one, or give this validator its own data folder",
	IfDamaged: "the validator must not sign from this file, which may have lost a vote: " +
		"move the data folder aside and start again, and it fetches its state from its peers and signs again once that is safe; or use hsnode restore",
}

func damaged(format string, args ...any) error { return database.Damaged(format, args...) }

// inFile names the file in an error, if there is one.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %q: %w", path, err)
}
