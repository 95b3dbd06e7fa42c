package chain

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Batch is requests that one validator took, and sends to all under its signature. It is immutable.
// Like a request, it holds no encoding of itself.
type Batch struct {
	Origin int
	// Sealed is the origin's clock. It only tells apart batches of the same requests.
	Sealed   int64
	Requests []*Request
	// Ops counts the operations of all requests: at most MaxRequestOps.
	Ops int
	// Digest is how blocks name the batch.
	Digest qc.Hash

	signature [ed25519.SignatureSize]byte
	size      int
}

// NewBatch signs requests as validator origin.
func NewBatch(cluster qc.Hash, key qc.Signer, origin int, sealed int64, requests []*Request) *Batch {
	batch := &Batch{Origin: origin, Sealed: sealed, Requests: requests}
	batch.summarise()
	copy(batch.signature[:], key.SignIdentity(batch.message(cluster)))
	return batch
}

// ParseBatch decodes a batch without verifying it. It keeps no reference to data.
func ParseBatch(data []byte) (*Batch, error) {
	batch := new(Batch)
	var parts [][]byte
	err := wire.Decode("batch", data, func(r *wire.Reader) {
		readHeader(r, tagBatch)
		batch.Origin, batch.Sealed = r.Int(qc.MaxValidators-1), readTime(r)
		if parts = readList[[]byte](r); len(parts) == 0 {
			r.Failf("it has no requests")
		}
		r.Fill(batch.signature[:])
	})
	if err != nil {
		return nil, err
	}
	ops := 0
	batch.Requests = make([]*Request, 0, min(len(parts), len(data)/ed25519.SignatureSize))
	for _, part := range parts {
		request, err := ParseRequest(part)
		if err != nil {
			return nil, fmt.Errorf("in a batch, a %w", err)
		}
		// An empty operation takes one byte to send and 24 to hold.
		if ops += len(request.Ops); ops > MaxRequestOps {
			return nil, fmt.Errorf("batch is %w: it has over %d operations", wire.ErrMalformed, MaxRequestOps)
		}
		batch.Requests = append(batch.Requests, request)
	}
	batch.summarise()
	return batch, nil
}

func (b *Batch) appendHeader(dst []byte) []byte {
	return wire.AppendUint(wire.AppendInt(append(dst, tagBatch, Version), b.Origin), uint64(b.Sealed))
}

// summarise hashes the requests' digests, not their bytes, so that a payload is hashed once.
func (b *Batch) summarise() {
	h := sha256.New()
	h.Write(b.appendHeader(nil))
	for _, request := range b.Requests {
		h.Write(request.Digest[:])
		h.Write(request.signature[:])
		b.Ops += len(request.Ops)
	}
	h.Sum(b.Digest[:0])
	for piece := range b.pieces {
		b.size += len(piece)
	}
}

// pieces yields the encoding. Each piece is valid until the next.
func (b *Batch) pieces(yield func([]byte) bool) {
	var scratch pieceScratch
	more := yield(wire.AppendInt(b.appendHeader(scratch[:0]), len(b.Requests)))
	for _, request := range b.Requests {
		more = more && yield(wire.AppendInt(scratch[:0], request.size))
		for i := 0; more && i < request.pieces(); i++ {
			more = yield(request.piece(i, &scratch))
		}
	}
	if more {
		yield(b.signature[:])
	}
}

// Size returns the length of the batch as it is sent and stored.
func (b *Batch) Size() int { return b.size }

// Append appends the batch as it is sent and stored.
func (b *Batch) Append(dst []byte) []byte {
	dst = slices.Grow(dst, b.size)
	for piece := range b.pieces {
		dst = append(dst, piece...)
	}
	return dst
}

// WriteTo writes what Append would, in many small pieces.
func (b *Batch) WriteTo(w io.Writer) (written int64, err error) {
	for piece := range b.pieces {
		n, err := w.Write(piece)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// Verify checks that the batch fits a block, and every signature in it. keys may be nil.
func (b *Batch) Verify(set *qc.Set, limits Limits, keys *KeyCache) error {
	if err := limits.CheckBlock(b); err != nil {
		return err
	}
	// An empty operation takes a byte to send and 24 to hold, so a quota of bytes alone would not bound memory.
	if b.Ops > limits.RequestOps {
		return fmt.Errorf("%w: a batch has %d operations, and the cluster allows %d", ErrLimit, b.Ops, limits.RequestOps)
	}
	if b.Origin >= set.Members() || !set.VerifyIdentity(b.Origin, b.message(set.Cluster), b.signature[:]) {
		return fmt.Errorf("batch of validator %d %w: bad signature", b.Origin, qc.ErrInvalid)
	}
	for _, request := range b.Requests {
		if err := limits.CheckRequest(request.size, len(request.Ops)); err != nil {
			return fmt.Errorf("in a batch of validator %d: %w", b.Origin, err)
		}
	}
	if !b.allSigned(set.Cluster, keys) {
		return fmt.Errorf("in a batch of validator %d: a request %w: it is damaged, or was signed for another cluster", b.Origin, qc.ErrInvalid)
	}
	return nil
}

func (b *Batch) message(cluster qc.Hash) []byte {
	return append(qc.Batch.Prefix(cluster), b.Digest[:]...)
}
