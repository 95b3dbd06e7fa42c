package qc

import circl "github.com/cloudflare/circl/ecc/bls12381"

const LinesCacheSize = linesCacheSize

var DeriveScalar = deriveScalar

func (k *SecretKey) Scalar() circl.Scalar { return k.scalar }

// WithScalar returns k with another BLS key.
func (k *SecretKey) WithScalar(scalar circl.Scalar) *SecretKey {
	return &SecretKey{scalar: scalar, identity: k.identity}
}

func CachedLines(v Verifier) int { return len(v.(*verifier).cache.entries) }

func (t *Tally) Piles() int { return len(t.piles) }
