package qc

import (
	"encoding/hex"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// Version is the format version in all signed bytes.
const Version = 1

// A Hash is a SHA-256 digest. As text it is hexadecimal.
type Hash [32]byte

// String returns the hash in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns enough of the hash for a log line.
func (h Hash) Short() string { return hex.EncodeToString(h[:6]) }

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return fmt.Errorf("a hash has %d hex digits, not %d", 2*len(h), len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Kind is the first byte of all that is signed, so that no signature can be
// taken for one of another kind. All kinds are below 0x20, where the bytes that
// TLS and X.509 sign with the same keys begin.
type Kind uint8

// The kinds. Their values are part of the signed formats.
const (
	Proposal Kind = iota + 1
	Vote
	CommitVote
	Timeout
	Attestation
	Request
	Batch
	AgentKey // an agent's proof that it holds its key
	Closing  // of an epoch: it names the next epoch's digest
	Snapshot
	Card        // by which a member introduces itself, before there may be a cluster
	MemoryEntry // of a writer's log in a shard of shared memory
)

var kindNames = [...]string{
	"", "proposal", "vote", "commit vote", "timeout", "attestation", "request", "batch", "agent key", "closing attestation", "snapshot attestation",
	"card", "memory entry",
}

// String returns the kind's name.
func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// Prefix returns the start of all bytes of this kind that are signed for a cluster.
func (k Kind) Prefix(cluster Hash) []byte {
	const room = 160 // holds every kind's whole message
	b := append(make([]byte, 0, room), byte(k))
	return append(append(b, cluster[:]...), Version)
}

// A Statement is what a validator signs. Fields that its kind does not use are zero.
type Statement struct {
	Kind     Kind
	Epoch    uint64
	View     uint64
	Height   uint64
	HighView uint64 // of a timeout: the view of the signer's highest QC
	Hash     Hash   // the block; or the root of the history, the next epoch's digest or a snapshot's
}

func (s Statement) append(b []byte) []byte {
	b = append(b, byte(s.Kind))
	for _, v := range [...]uint64{s.Epoch, s.View, s.Height, s.HighView} {
		b = wire.AppendUint(b, v)
	}
	return append(b, s.Hash[:]...)
}

func (s *Statement) read(r *wire.Reader) {
	s.Kind = Kind(r.Byte())
	s.Epoch, s.View, s.Height, s.HighView = r.Uint(), r.Uint(), r.Uint(), r.Uint()
	r.Fill(s.Hash[:])
}

// A Share is one validator's signature of a statement: Ed25519 for a proposal,
// BLS for all else.
type Share struct {
	Statement
	Signer    int
	Signature []byte
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s *Share) MarshalBinary() ([]byte, error) {
	return wire.AppendBytes(wire.AppendInt(s.append(nil), s.Signer), s.Signature), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (s *Share) UnmarshalBinary(data []byte) error {
	return wire.Decode("share", data, func(r *wire.Reader) {
		s.read(r)
		s.Signer = r.Int(MaxValidators - 1)
		s.Signature = readSignature(r)
	})
}

// readSignature copies, so that a kept signature does not pin the frame it came in.
func readSignature(r *wire.Reader) []byte {
	const longest = 64
	return append([]byte(nil), r.Take(r.Int(longest))...)
}
