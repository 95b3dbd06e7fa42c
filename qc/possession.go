package qc

import (
	"crypto/sha256"
	"fmt"
	"math/big"

	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A claim is a decoded BLS key with its proof of possession.
type claim struct {
	key           curve.G2Affine
	hashed, proof curve.G1Affine
}

func decodeClaim(key PublicKey) (claim, error) {
	var c claim
	if err := decodePoint(&c.key, key.BLS, curve.SizeOfG2AffineCompressed); err != nil {
		return c, fmt.Errorf("bad BLS key: %w", err)
	}
	if err := decodePoint(&c.proof, key.Possession, curve.SizeOfG1AffineCompressed); err != nil {
		return c, fmt.Errorf("bad proof of possession: %w", err)
	}
	c.hashed = hashToPoint(key.BLS, possessionTag)
	return c, nil
}

// firstUnproven returns the index of the first claim whose proof is wrong, or -1.
func firstUnproven(claims []claim) int {
	if allProven(claims) {
		return -1
	}
	last := len(claims) - 1
	for i := range last {
		if !allProven(claims[i : i+1]) {
			return i
		}
	}
	return last
}

// allProven checks a weighted sum of the proofs with one final exponentiation.
// The 128-bit weights are drawn from a hash of all claims, so wrong proofs
// cannot be chosen to cancel.
func allProven(claims []claim) bool {
	transcript := sha256.New()
	transcript.Write([]byte("hotgraph possession weights v1"))
	for _, c := range claims {
		key, proof := c.key.Bytes(), c.proof.Bytes()
		transcript.Write(key[:])
		transcript.Write(proof[:])
	}
	seed := transcript.Sum(nil)

	// One weight may be 1.
	points, keys := []curve.G1Affine{claims[0].hashed}, []curve.G2Affine{claims[0].key}
	sum := claims[0].proof
	for i, c := range claims[1:] {
		digest := sha256.Sum256(wire.AppendInt(seed, i))
		weight := new(big.Int).SetBytes(digest[:16])
		points, keys = append(points, *c.hashed.ScalarMultiplication(&c.hashed, weight)), append(keys, c.key)
		sum.Add(&sum, c.proof.ScalarMultiplication(&c.proof, weight))
	}
	ok, err := curve.PairingCheck(append(points, sum), append(keys, negatedGenerator()))
	return ok && err == nil
}

func negatedGenerator() curve.G2Affine {
	_, _, _, g := curve.Generators()
	return *g.Neg(&g)
}
