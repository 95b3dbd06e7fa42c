package qc

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// verifier handles public data only, so it need not run in constant time.
type verifier struct {
	keys       []curve.G2Affine
	identities []*ed25519.ExpandedPublicKey
	cache      linesCache
	// Points by the messages that hash to them, and by their encodings.
	hashes, signatures recentPoints
}

// identityRule accepts exactly what the standard library does, so a stranger needs no more to check evidence.
var identityRule = &ed25519.Options{Verify: ed25519.VerifyOptionsStdLib}

// NewVerifier returns the verifier for validators and followers with the given keys, in order.
// It refuses keys that are malformed, repeated or without proof of possession.
func NewVerifier(validators []PublicKey, followers ...PublicKey) (Verifier, error) {
	keys := slices.Concat(validators, followers)
	if len(validators) < 1 || len(keys) > MaxValidators {
		return nil, fmt.Errorf("a validator set has 1 to %d members, not %d", MaxValidators, len(keys))
	}
	v := &verifier{cache: linesCache{entries: map[signerSet]*linesEntry{}}}
	claims := make([]claim, len(keys))
	for i, key := range keys {
		var err error
		if claims[i], err = decodeClaim(key); err != nil {
			return nil, fmt.Errorf("validator %d has a %w", i, err)
		}
		identity, err := ed25519.NewExpandedPublicKey(ed25519.PublicKey(key.Identity))
		if err := cmp.Or(CheckIdentity(key.Identity), err); err != nil {
			return nil, fmt.Errorf("validator %d has a bad identity key: %w", i, err)
		}
		// Each key has one encoding, so bytes can be compared.
		for j, earlier := range keys[:i] {
			if bytes.Equal(key.BLS, earlier.BLS) || bytes.Equal(key.Identity, earlier.Identity) {
				return nil, fmt.Errorf("validator %d repeats a key of validator %d: give each its own keys", i, j)
			}
		}
		v.keys, v.identities = append(v.keys, claims[i].key), append(v.identities, identity)
	}
	if i := firstUnproven(claims); i >= 0 {
		return nil, fmt.Errorf("validator %d has a proof of possession that %w: it was not made with that BLS key", i, ErrInvalid)
	}
	v.keys = v.keys[:len(validators)]
	return v, nil
}

func (v *verifier) Size() int { return len(v.keys) }

func (v *verifier) VerifyIdentity(signer int, message, signature []byte) bool {
	return signer >= 0 && signer < len(v.identities) && ed25519.VerifyExpandedWithOptions(v.identities[signer], message, signature, identityRule)
}

// Aggregate leaves the subgroup check to VerifyAggregate, which makes it once, on the sum.
func (v *verifier) Aggregate(signatures [][]byte) ([]byte, error) {
	var sum curve.G1Jac
	for i, signature := range signatures {
		p, err := v.decompress(signature)
		if err != nil {
			return nil, fmt.Errorf("signature %d %w: %w", i, ErrInvalid, err)
		}
		sum.AddMixed(&p)
	}
	var p curve.G1Affine
	if p.FromJacobian(&sum).IsInfinity() {
		return nil, fmt.Errorf("a sum of %d signatures %w: %w", len(signatures), ErrInvalid, errIdentity)
	}
	return v.compress(p), nil
}

// VerifyAggregate checks e(signature, -g) · ∏ e(H(message), aggregate key) = 1.
func (v *verifier) VerifyAggregate(groups []Group, signature []byte) bool {
	sum, err := v.decompress(signature)
	if len(groups) == 0 || err != nil || !sum.IsInSubGroup() {
		return false
	}
	points := append(make([]curve.G1Affine, 0, 1+len(groups)), sum)
	// The constant capacity keeps the copies for one group off the heap.
	scratch := slices.Grow(append(make([]lines, 0, 2), *generatorLines()), len(groups))
	for _, group := range groups {
		l := v.linesOf(group.Signers)
		if l == nil {
			return false
		}
		points, scratch = append(points, v.hash(group.Message)), append(scratch, *l)
	}
	ok, err := curve.PairingCheckFixedQ(points, scratch)
	return ok && err == nil
}

// linesOf returns nil unless signers are distinct validators whose keys do not add up to the identity.
func (v *verifier) linesOf(signers []int) *lines {
	var set signerSet
	for _, i := range signers {
		if i < 0 || i >= len(v.keys) || Bitmap(set[:]).Has(i) {
			return nil
		}
		Bitmap(set[:]).add(i)
	}
	return v.cache.get(set, func() *lines {
		var sum curve.G2Jac
		for _, i := range Bitmap(set[:]).List() {
			sum.AddMixed(&v.keys[i])
		}
		var key curve.G2Affine
		if key.FromJacobian(&sum).IsInfinity() {
			return nil
		}
		return new(curve.PrecomputeLines(key))
	})
}
