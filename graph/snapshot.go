package graph

import (
	"errors"
	"io"
)

type capture struct{}

func (capture) WriteTo(io.Writer) (int64, error) { return 0, errors.ErrUnsupported }

// Snapshot returns a writer that fails with [errors.ErrUnsupported].
func (*Machine) Snapshot() io.WriterTo { return capture{} }

// Restore fails with [errors.ErrUnsupported].
func (*Machine) Restore(io.Reader) error { return errors.ErrUnsupported }

// Size returns what all organisations are charged.
func (m *Machine) Size() (size int64) {
	for _, o := range m.orgs {
		size += o.used
	}
	return size
}
