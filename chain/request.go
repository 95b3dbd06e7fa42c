package chain

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Request is a list of operations under one agent's signature. It is immutable.
// It holds no encoding of itself, so that a machine can keep an operation that was never copied.
type Request struct {
	Signer [ed25519.PublicKeySize]byte
	// ID tells a repeat from a new request of the same signer.
	ID [16]byte
	// Expires is the block time, in nanoseconds since 1970, after which it is not run.
	Expires int64
	Ops     [][]byte
	// Digest covers all of the above. Outcomes are bound to it.
	Digest qc.Hash

	signature [ed25519.SignatureSize]byte
	size      int
}

// RequestOverhead is at least what a request takes beyond its operations, and OpOverhead what each adds to its own size.
const (
	RequestOverhead = 160
	OpOverhead      = 4
)

// separateOpBytes is the size from which an operation of a request has memory of its own. Smaller ones may share theirs.
const separateOpBytes = 128

// Keepable reports whether keeping an operation of a [Request] holds on to little more memory than its length.
func Keepable(op []byte) bool { return len(op) >= separateOpBytes && cap(op)-len(op) <= len(op)/4 }

// NewRequest signs ops for a cluster. The request keeps ops, and is encoded from them each time that it
// is sent or stored, so nobody may change them afterwards. None may be a part of something larger.
func NewRequest(cluster qc.Hash, key ed25519.PrivateKey, id [16]byte, expires int64, ops [][]byte) *Request {
	r := &Request{Signer: signerKey(key[ed25519.SeedSize:]), ID: id, Expires: expires, Ops: ops, size: ed25519.SignatureSize}
	var scratch pieceScratch
	h := sha256.New()
	for i := range r.pieces() - 1 {
		n, _ := h.Write(r.piece(i, &scratch)) // it never fails
		r.size += n
	}
	h.Sum(r.Digest[:0])
	copy(r.signature[:], r.sign(cluster, key))
	return r
}

// ParseRequest decodes a request without verifying it. It keeps no reference to data.
func ParseRequest(data []byte) (*Request, error) {
	req := &Request{size: len(data)}
	err := wire.Decode("request", data, func(r *wire.Reader) {
		readHeader(r, tagRequest)
		r.Fill(req.Signer[:])
		r.Fill(req.ID[:])
		req.Expires = readTime(r)
		if req.Ops = readList[[]byte](r); len(req.Ops) == 0 {
			r.Failf("it has no operations")
		}
		r.Fill(req.signature[:])
	})
	if err != nil {
		return nil, err
	}
	req.Digest = sha256.Sum256(data[:len(data)-ed25519.SignatureSize])
	detach(req.Ops)
	return req, nil
}

// detach replaces operations with copies. The small ones take one allocation together.
func detach(ops [][]byte) {
	size := 0
	for _, op := range ops {
		if len(op) < separateOpBytes {
			size += len(op)
		}
	}
	shared := make([]byte, size)
	for i, op := range ops {
		if len(op) < separateOpBytes {
			ops[i], shared = shared[:copy(shared, op):len(op)], shared[len(op):]
		} else {
			ops[i] = bytes.Clone(op)
		}
	}
}

// Size returns the length of the request as it is sent.
func (r *Request) Size() int { return r.size }

// Encode returns the request as it is sent, in new memory.
func (r *Request) Encode() []byte {
	b := make([]byte, 0, r.size)
	var scratch pieceScratch
	for i := range r.pieces() {
		b = append(b, r.piece(i, &scratch)...)
	}
	return b
}

// Reader returns the request as it is sent, without a copy of it.
func (r *Request) Reader() io.Reader { return &requestReader{request: r} }

type pieceScratch [RequestOverhead - ed25519.SignatureSize]byte

func (r *Request) pieces() int { return 2*len(r.Ops) + 2 }

// piece returns a part of the encoding, which is a header, each operation behind its length, and the signature.
func (r *Request) piece(i int, scratch *pieceScratch) []byte {
	switch {
	case i == 0:
		b := append(append(append(scratch[:0], tagRequest, Version), r.Signer[:]...), r.ID[:]...)
		return wire.AppendInt(wire.AppendUint(b, uint64(r.Expires)), len(r.Ops))
	case i == r.pieces()-1:
		return r.signature[:]
	case i%2 == 1:
		return wire.AppendInt(scratch[:0], len(r.Ops[i/2]))
	}
	return r.Ops[i/2-1]
}

type requestReader struct {
	request *Request
	next    int    // piece
	unread  []byte // of the piece before
	scratch pieceScratch
}

func (r *requestReader) Read(p []byte) (n int, err error) {
	for {
		copied := copy(p[n:], r.unread)
		if n, r.unread = n+copied, r.unread[copied:]; len(r.unread) > 0 {
			return n, nil
		}
		if r.next == r.request.pieces() {
			return n, io.EOF
		}
		r.unread = r.request.piece(r.next, &r.scratch)
		r.next++
	}
}

// Verify checks the request's size and signature. Whether its signer is
// registered, and whether it is timely, is for the ledger to say. keys may be nil.
func (r *Request) Verify(cluster qc.Hash, limits Limits, keys *KeyCache) error {
	if err := limits.CheckRequest(r.size, len(r.Ops)); err != nil {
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
