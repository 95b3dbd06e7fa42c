package chain

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Batch is requests that one validator took, and sends to all under its signature. It is immutable.
type Batch struct {
	Origin int
	// Sealed is the origin's clock. It only tells apart batches of the same requests.
	Sealed   int64
	Requests []*Request
	// Ops counts the operations of all requests: at most MaxRequestOps.
	Ops int
	// Digest is how blocks name the batch.
	Digest qc.Hash

	encoded []byte
}

// NewBatch signs requests as validator origin.
func NewBatch(cluster qc.Hash, key qc.Signer, origin int, sealed int64, requests []*Request) *Batch {
	batch := &Batch{Origin: origin, Sealed: sealed, Requests: requests}
	batch.summarise()
	const ownFields = 100
	size := ownFields
	for _, request := range requests {
		size += OpOverhead + request.size
	}
	b := wire.AppendInt(batch.appendHeader(make([]byte, 0, size)), len(requests))
	for _, request := range requests {
		b = request.append(wire.AppendInt(b, request.size))
	}
	b = append(b, key.SignIdentity(batch.message(cluster))...)
	batch.encoded = b
	return batch
}

// ParseBatch decodes a batch without verifying it. The batch keeps data.
func ParseBatch(data []byte) (*Batch, error) {
	batch := &Batch{encoded: data}
	var parts [][]byte
	err := wire.Decode("batch", data, func(r *wire.Reader) {
		readHeader(r, tagBatch)
		batch.Origin, batch.Sealed = r.Int(qc.MaxValidators-1), readTime(r)
		if parts = readList[[]byte](r); len(parts) == 0 {
			r.Failf("it has no requests")
		}
		r.Take(ed25519.SignatureSize)
	})
	if err != nil {
		return nil, err
	}
	ops := 0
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
}

// Bytes returns the batch as it is sent and stored.
func (b *Batch) Bytes() []byte { return b.encoded }

// Size returns the length of Bytes.
func (b *Batch) Size() int { return len(b.encoded) }

// Verify checks that the batch fits a block, and every signature in it. keys may be nil.
func (b *Batch) Verify(set *qc.Set, limits Limits, keys *KeyCache) error {
	if err := limits.CheckBlock(b); err != nil {
		return err
	}
	// An empty operation takes a byte to send and 24 to hold, so a quota of bytes alone would not bound memory.
	if b.Ops > limits.RequestOps {
		return fmt.Errorf("%w: a batch has %d operations, and the cluster allows %d", ErrLimit, b.Ops, limits.RequestOps)
	}
	signature := b.encoded[len(b.encoded)-ed25519.SignatureSize:]
	if b.Origin >= set.Members() || !set.VerifyIdentity(b.Origin, b.message(set.Cluster), signature) {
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
