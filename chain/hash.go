package chain

import (
	"math"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// The first byte of each hashed layout, so that no hash can stand for two things.
// The Merkle trees use 0 and 1.
const (
	tagEpoch byte = iota + 0x10
	tagRequest
	tagBatch
	tagBlock
	tagOutcome
	tagHeight
	tagHandover
)

// Hashes is a list of hashes with a binary encoding.
type Hashes []qc.Hash

// MarshalBinary implements [encoding.BinaryMarshaler].
func (h Hashes) MarshalBinary() ([]byte, error) { return h.append(nil), nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (h *Hashes) UnmarshalBinary(data []byte) error {
	return wire.Decode("list of hashes", data, h.read)
}

func (h Hashes) append(b []byte) []byte {
	b = wire.AppendInt(b, len(h))
	for i := range h {
		b = append(b, h[i][:]...)
	}
	return b
}

func (h *Hashes) read(r *wire.Reader) {
	*h = make(Hashes, r.Count(MaxBlockBatches, len(qc.Hash{})))
	for i := range *h {
		r.Fill((*h)[i][:])
	}
}

func readHeader(r *wire.Reader, tag byte) {
	if got := r.Byte(); got != tag {
		r.Failf("it starts with byte %#x, not %#x", got, tag)
	}
	r.Version(Version)
}

// readTime reads nanoseconds since 1970.
func readTime(r *wire.Reader) int64 {
	t := r.Uint()
	if t > math.MaxInt64 {
		r.Failf("time %d is out of range", t)
		return 0
	}
	return int64(t)
}

func appendList[T ~[]byte](b []byte, list []T) []byte {
	b = wire.AppendInt(b, len(list))
	for _, item := range list {
		b = wire.AppendBytes(b, item)
	}
	return b
}

// listSize is at least what appendList adds.
func listSize[T ~[]byte](list []T) int {
	const prefix = 4
	size := prefix
	for _, item := range list {
		size += prefix + len(item)
	}
	return size
}

// readList reads the operations of a request, or their results.
func readList[T ~[]byte](r *wire.Reader) []T {
	list := make([]T, r.Count(MaxRequestOps, 1))
	for i := range list {
		list[i] = r.Bytes()
	}
	return list
}
