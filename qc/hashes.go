package qc

import (
	"bytes"
	"sync"

	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
)

// recentHashes keeps the points that the last few messages hash to. A validator
// checks the certificate for what it has just signed, and hashing is a tenth of that check.
type recentHashes struct {
	mu       sync.Mutex
	messages [8][]byte
	points   [8]curve.G1Affine
	next     int
}

// note takes the uncompressed point that the signer has hashed a message to. It is public.
func (h *recentHashes) note(message, encoded []byte) {
	var p curve.G1Affine
	if curve.NewDecoder(bytes.NewReader(encoded), curve.NoSubgroupChecks()).Decode(&p) != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages[h.next], h.points[h.next], h.next = message, p, (h.next+1)%len(h.messages)
}

func (h *recentHashes) of(message []byte) curve.G1Affine {
	if p, found := h.find(message); found {
		return p
	}
	return hashToPoint(message, signatureTag)
}

func (h *recentHashes) find(message []byte) (p curve.G1Affine, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, held := range h.messages {
		if held != nil && bytes.Equal(held, message) {
			return h.points[i], true
		}
	}
	return p, false
}

// signShare signs with the BLS key, and lets a real verifier keep the message's hash.
func (s *Set) signShare(key Signer, kind Kind, message []byte) []byte {
	secret, realKey := key.(*SecretKey)
	v, realVerifier := s.Verifier.(*verifier)
	if !realKey || !realVerifier || kind != Vote && kind != CommitVote {
		return key.SignShare(message)
	}
	point := hashForSigning(message, signatureTag)
	v.hashes.note(message, point.Bytes())
	return secret.signPoint(point)
}
