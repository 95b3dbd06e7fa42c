package qc

import (
	"bytes"
	"sync"

	circl "github.com/cloudflare/circl/ecc/bls12381"
	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
)

// recentPoints keeps the points that the last few byte strings stand for. A validator checks the
// certificate for what it has just signed and added up, and need not find those points again.
// A point is kept just as it would be found, so it may lie outside the subgroup.
type recentPoints struct {
	mu     sync.Mutex
	keys   [8][]byte
	points [8]curve.G1Affine
	next   int
}

func (r *recentPoints) note(key []byte, p curve.G1Affine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys[r.next], r.points[r.next], r.next = bytes.Clone(key), p, (r.next+1)%len(r.keys)
}

func (r *recentPoints) find(key []byte) (p curve.G1Affine, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, held := range r.keys {
		if held != nil && bytes.Equal(held, key) {
			return r.points[i], true
		}
	}
	return p, false
}

func (v *verifier) hash(message []byte) curve.G1Affine {
	if p, found := v.hashes.find(message); found {
		return p
	}
	return hashToPoint(message, signatureTag)
}

// decompress returns a signature's point, which is not the identity. The subgroup check is left to the caller.
func (v *verifier) decompress(signature []byte) (p curve.G1Affine, err error) {
	p, found := v.signatures.find(signature)
	if !found {
		err = decompress(&p, signature, curve.SizeOfG1AffineCompressed)
	}
	return p, err
}

// compress returns the encoding of a point other than the identity, and keeps the point.
func (v *verifier) compress(p curve.G1Affine) []byte {
	encoded := p.Bytes()
	v.signatures.note(encoded[:], p)
	return encoded[:]
}

// signShare signs with the BLS key, and lets a real verifier keep the message's hash and the signature. Both are public.
func (s *Set) signShare(key Signer, message []byte) []byte {
	secret, realKey := key.(*SecretKey)
	v, realVerifier := s.Verifier.(*verifier)
	if !realKey || !realVerifier {
		return key.SignShare(message)
	}
	hash := hashForSigning(message, signatureTag)
	signature := secret.signPoint(hash)
	v.hashes.note(message, forVerifier(hash))
	return v.compress(forVerifier(signature))
}

// forVerifier takes a point from the signer's library to the verifier's.
func forVerifier(point circl.G1) (p curve.G1Affine) {
	if err := curve.NewDecoder(bytes.NewReader(point.Bytes()), curve.NoSubgroupChecks()).Decode(&p); err != nil {
		panic(err) // the two share the standard encoding
	}
	return p
}
