package chain

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Request is a list of operations under one agent's signature. It is immutable.
type Request struct {
	Signer [ed25519.PublicKeySize]byte
	// ID tells a repeat from a new request of the same signer.
	ID [16]byte
	// Expires is the block time, in nanoseconds since 1970, after which it is not run.
	Expires int64
	Ops     [][]byte
	// Digest covers all of the above. Outcomes are bound to it.
	Digest qc.Hash

	encoded []byte
}

// RequestOverhead is at least what a request takes beyond its operations, and OpOverhead what each adds to its own size.
const (
	RequestOverhead = 160
	OpOverhead      = 4
)

// NewRequest signs ops for a cluster.
func NewRequest(cluster qc.Hash, key ed25519.PrivateKey, id [16]byte, expires int64, ops [][]byte) *Request {
	b := append(make([]byte, 0, RequestOverhead+listSize(ops)), tagRequest, Version)
	b = append(append(b, key.Public().(ed25519.PublicKey)...), id[:]...)
	b = appendList(wire.AppendUint(b, uint64(expires)), ops)
	r := &Request{ID: id, Expires: expires, Ops: ops, Digest: sha256.Sum256(b)}
	copy(r.Signer[:], key.Public().(ed25519.PublicKey))
	b = append(b, r.sign(cluster, key)...)
	r.encoded = b
	return r
}

// ParseRequest decodes a request without verifying it. The request keeps data.
func ParseRequest(data []byte) (*Request, error) {
	req := &Request{encoded: data}
	err := wire.Decode("request", data, func(r *wire.Reader) {
		readHeader(r, tagRequest)
		r.Fill(req.Signer[:])
		r.Fill(req.ID[:])
		req.Expires = readTime(r)
		if req.Ops = readList[[]byte](r); len(req.Ops) == 0 {
			r.Failf("it has no operations")
		}
		r.Take(ed25519.SignatureSize)
	})
	if err != nil {
		return nil, err
	}
	req.Digest = sha256.Sum256(data[:len(data)-ed25519.SignatureSize])
	return req, nil
}

// Bytes returns the request as it is sent.
func (r *Request) Bytes() []byte { return r.encoded }

// Verify checks the request's size and signature. Whether its signer is
// registered, and whether it is timely, is for the ledger to say. keys may be nil.
func (r *Request) Verify(cluster qc.Hash, limits Limits, keys *KeyCache) error {
	if err := limits.CheckRequest(len(r.encoded), len(r.Ops)); err != nil {
		return err
	}
	if !r.signed(cluster, keys) {
		return fmt.Errorf("request %w: it is damaged, or was signed for another cluster", qc.ErrInvalid)
	}
	return nil
}

func (r *Request) message(cluster qc.Hash) []byte {
	return append(qc.Request.Prefix(cluster), r.Digest[:]...)
}

func trailingSignature(encoded []byte) []byte { return encoded[len(encoded)-ed25519.SignatureSize:] }
