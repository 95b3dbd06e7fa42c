package qctest

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// A modelled signature is a 64-bit hash of message and signer, padded with zeros
// to the real size so that messages weigh what they would.
const (
	shareSize    = 48
	identitySize = 64
)

// Model returns n validators whose signatures cost nanoseconds and are the same
// in every run. Anyone could forge one, but none verifies by accident for
// another message or other signers.
func Model(n int) (qc.Verifier, []qc.Signer) {
	signers := make([]qc.Signer, n)
	for i := range signers {
		signers[i] = ModelKey(i)
	}
	return ModelOver(n, signers), slices.Clone(signers)
}

// ModelKey returns the modelled key that validator i has in every [Model].
func ModelKey(i int) qc.Signer { return modelSigner(i) }

// ModelOver returns the verifier of members with modelled keys. The first are validators, and the rest followers.
func ModelOver(validators int, keys []qc.Signer) qc.Verifier { return &modelVerifier{validators, keys} }

type modelSigner int

func (s modelSigner) SignShare(message []byte) []byte {
	return encode(s.sign(digest(message)), shareSize)
}

func (s modelSigner) SignIdentity(message []byte) []byte {
	return encode(s.sign(^digest(message)), identitySize)
}

func (s modelSigner) sign(digest uint64) uint64 { return mix(digest + mix(uint64(s))) }

type modelVerifier struct {
	size int
	keys []qc.Signer
}

func (v *modelVerifier) Size() int { return v.size }

func (v *modelVerifier) key(member int) modelSigner { return v.keys[member].(modelSigner) }

func (v *modelVerifier) Aggregate(signatures [][]byte) ([]byte, error) {
	if len(signatures) == 0 {
		return nil, fmt.Errorf("a sum of no signatures %w", qc.ErrInvalid)
	}
	var sum uint64
	for i, signature := range signatures {
		value, ok := decode(signature, shareSize)
		if !ok {
			return nil, fmt.Errorf("signature %d %w: it is malformed", i, qc.ErrInvalid)
		}
		sum += value
	}
	return encode(sum, shareSize), nil
}

func (v *modelVerifier) VerifyAggregate(groups []qc.Group, signature []byte) bool {
	rest, ok := decode(signature, shareSize)
	for _, group := range groups {
		ok = ok && len(group.Signers) > 0
		d := digest(group.Message)
		for _, signer := range group.Signers {
			rest -= v.key(signer).sign(d)
		}
	}
	return ok && len(groups) > 0 && rest == 0
}

func (v *modelVerifier) VerifyIdentity(signer int, message, signature []byte) bool {
	value, ok := decode(signature, identitySize)
	return ok && signer >= 0 && signer < len(v.keys) && value == v.key(signer).sign(^digest(message))
}

func encode(value uint64, size int) []byte {
	signature := make([]byte, size)
	binary.LittleEndian.PutUint64(signature, value)
	return signature
}

func decode(signature []byte, size int) (uint64, bool) {
	var zeros [identitySize]byte
	if len(signature) != size || string(signature[8:]) != string(zeros[8:size]) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(signature), true
}

func digest(message []byte) uint64 {
	h := mix(uint64(len(message)))
	for ; len(message) >= 8; message = message[8:] {
		h = mix(h ^ binary.LittleEndian.Uint64(message))
	}
	var tail [8]byte
	copy(tail[:], message)
	return mix(h ^ binary.LittleEndian.Uint64(tail[:]))
}

// mix is a step of SplitMix64: a bijection in which every bit of x reaches every bit of the result.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
