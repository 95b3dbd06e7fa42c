package snapshot

import (
	"crypto/sha256"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// tag is the first byte of a manifest. No other hashed layout starts with it.
	tag     = 0x1f
	version = 1
	// ChunkBytes is the size of every chunk but the last.
	ChunkBytes = 1 << 20
	// MaxChunks makes the largest snapshot 512 GiB.
	MaxChunks = 1 << 19
)

// A Manifest lists a snapshot's chunks. It is immutable.
type Manifest struct {
	// Height is that of the last block that the state includes.
	Height uint64
	Chunks []qc.Hash
}

// Digest names the snapshot. It covers every byte.
func (m *Manifest) Digest() qc.Hash { return sha256.Sum256(m.encode()) }

// Sum returns the hash under which a manifest lists a chunk.
func Sum(chunk []byte) qc.Hash { return sha256.Sum256(chunk) }

// Check returns an error unless chunk is the one that m lists at index, and has the size that its place demands.
func (m *Manifest) Check(index int, chunk []byte) error {
	switch size := len(chunk); {
	case index < 0 || index >= len(m.Chunks):
		return fmt.Errorf("a snapshot of %d chunks has no chunk %d", len(m.Chunks), index)
	case size == 0 || size > ChunkBytes || size < ChunkBytes && index < len(m.Chunks)-1:
		return fmt.Errorf("chunk %d of %d cannot have %d bytes", index, len(m.Chunks), size)
	case Sum(chunk) != m.Chunks[index]:
		return fmt.Errorf("chunk %d is not the one that the manifest lists", index)
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (m *Manifest) MarshalBinary() ([]byte, error) { return m.encode(), nil }

func (m *Manifest) encode() []byte {
	b := wire.AppendInt(wire.AppendUint([]byte{tag, version}, m.Height), len(m.Chunks))
	for i := range m.Chunks {
		b = append(b, m.Chunks[i][:]...)
	}
	return b
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (m *Manifest) UnmarshalBinary(data []byte) error {
	return wire.Decode("snapshot manifest", data, func(r *wire.Reader) {
		if r.Byte() != tag {
			r.Failf("it starts with the wrong byte")
		}
		r.Version(version)
		m.Height = r.Uint()
		if m.Chunks = make([]qc.Hash, r.Count(MaxChunks, len(qc.Hash{}))); len(m.Chunks) == 0 {
			r.Failf("it has no chunks")
		}
		for i := range m.Chunks {
			r.Fill(m.Chunks[i][:])
		}
	})
}
