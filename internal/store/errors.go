package store

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/hotgraph/hotgraph/internal/journal"
)

var (
	// ErrLocked means that the data is open already.
	ErrLocked = journal.ErrLocked
	// ErrDamaged means that a file does not hold what was written to it.
	ErrDamaged = journal.ErrDamaged
	// ErrIdentity means that the data was made for another cluster.
	ErrIdentity = errors.New("not this cluster's data")
	// ErrVersion means that the data has a format that this program does not read.
	ErrVersion = journal.ErrVersion
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// inFile names the file or folder in an error, if there is one, and says what to do.
func inFile(path string, err error) error {
	cure := ""
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrLocked):
		cure = ": stop that one, or give this validator its own data folder"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		cure = ": make room on that disk, without deleting anything in the data folder, and try again"
	case errors.Is(err, ErrDamaged):
		cure = "; the validator must not sign from this data, which may have lost a vote: " +
			"move the data folder aside and start again, and it fetches its state from its peers and signs again once that is safe; or use hsnode restore"
	}
	return fmt.Errorf("store %q: %w%s", path, err, cure)
}
