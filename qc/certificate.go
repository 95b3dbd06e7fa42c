package qc

import (
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A Certificate is a quorum's signature of one statement. Over votes it is a QC,
// and over commit votes a commit certificate.
type Certificate struct {
	Statement
	Signers   Bitmap
	Signature []byte
}

// Genesis returns the certificate of the given kind for the block that the epoch
// starts from. It is true by definition, and has no signers.
func (s *Set) Genesis(kind Kind) *Certificate {
	return &Certificate{Statement: Statement{Kind: kind, Epoch: s.Epoch, Height: s.Height, Hash: s.Digest}}
}

// Verify checks that c is a certificate of this epoch and of the given kind.
func (s *Set) Verify(c *Certificate, kind Kind) error {
	if err := s.verify(c, kind); err != nil {
		return fmt.Errorf("%v certificate for height %d %w", kind, c.Height, err)
	}
	return nil
}

func (s *Set) verify(c *Certificate, kind Kind) error {
	if c.Kind != kind {
		return fmt.Errorf("%w: it certifies a %v", ErrInvalid, c.Kind)
	}
	if err := s.checkEpoch(c.Epoch); err != nil {
		return err
	}
	if (kind == Vote || kind == CommitVote) && c.Statement == s.Genesis(kind).Statement && len(c.Signers)+len(c.Signature) == 0 {
		return nil
	}
	signers, err := c.Signers.members(s.Size())
	if err != nil {
		return err
	}
	return s.checkQuorum([]Group{{s.Message(c.Statement), signers}}, c.Signature)
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (c *Certificate) MarshalBinary() ([]byte, error) { return c.append(nil), nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (c *Certificate) UnmarshalBinary(data []byte) error {
	return wire.Decode("certificate", data, c.read)
}

func (c *Certificate) append(b []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(c.Statement.append(b), c.Signers), c.Signature)
}

func (c *Certificate) read(r *wire.Reader) {
	c.Statement.read(r)
	c.Signers = readBitmap(r)
	c.Signature = readSignature(r)
}
