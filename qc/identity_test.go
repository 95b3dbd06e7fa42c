package qc_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"slices"
	"testing"

	edwards "github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"

	"github.com/hotgraph/hotgraph/qc"
)

// edwardsPoint encodes n times the generator, plus one of the eight points of small order.
func edwardsPoint(n uint64, torsion int) []byte {
	p := edwards.NewEdwardsPoint().MulBasepoint(edwards.ED25519_BASEPOINT_TABLE, scalar.NewFromUint64(n))
	return edwards.NewCompressedEdwardsY().SetEdwardsPoint(p.Add(p, edwards.EIGHT_TORSION[torsion]))[:]
}

// signWith signs as if key and r were the secret and the nonce times the generator, and nothing more.
func signWith(t *testing.T, key []byte, secret uint64, r []byte, nonce uint64, message []byte) []byte {
	t.Helper()
	hash := sha512.Sum512(slices.Concat(r, key, message))
	s, err := scalar.NewFromBytesModOrderWide(hash[:])
	must(t, err)
	return slices.Concat(r, marshal(t, s.Add(s.Mul(s, scalar.NewFromUint64(secret)), scalar.NewFromUint64(nonce))))
}

// plusOrder adds the group's order to a signature's S.
func plusOrder(t *testing.T, signature []byte) []byte {
	t.Helper()
	sum, carry := slices.Clone(signature), 0
	for i, digit := range marshal(t, scalar.BASEPOINT_ORDER) {
		carry += int(sum[32+i]) + int(digit)
		sum[32+i], carry = byte(carry), carry>>8
	}
	return sum
}

// A stranger checks evidence with any standard library, and must reach the validators' verdict.
func TestIdentitiesAreCheckedAsByTheStandardLibrary(t *testing.T) {
	const secret, nonce = 12345, 678
	type commitment struct {
		r     []byte
		nonce uint64
	}
	ones := bytes.Repeat([]byte{0xff}, 30)
	commitments := []commitment{
		{slices.Concat([]byte{0xee}, ones, []byte{0x7f}), 0}, // the neutral point, with y = p + 1
		{slices.Concat([]byte{0xed}, ones, []byte{0x7f}), 0}, // of order 4, with y = p
		{slices.Concat([]byte{0xec}, ones, []byte{0xff}), 0}, // of order 2, with x = -0
		{[]byte{0: 1, 31: 0x80}, 0},                          // the neutral point, with x = -0
		{[]byte{0: 2, 31: 0}, 0},                             // off the curve
	}
	for torsion := range edwards.EIGHT_TORSION {
		commitments = append(commitments, commitment{edwardsPoint(0, torsion), 0}, commitment{edwardsPoint(nonce, torsion), nonce})
	}
	public := secretKeys(1)[0].Public()
	for torsion := range edwards.EIGHT_TORSION {
		public.Identity = edwardsPoint(secret, torsion)
		v, accepted := newVerifier(t, []qc.PublicKey{public}), 0
		compare := func(message, signature []byte) {
			want := ed25519.Verify(public.Identity, message, signature)
			if got := v.VerifyIdentity(0, message, signature); got != want {
				t.Errorf("key %x, message %x, signature %x: got %t", public.Identity, message, signature, got)
			}
			if want {
				accepted++
			}
		}
		for length := range 6 {
			message := make([]byte, length)
			for _, c := range commitments {
				signature := signWith(t, public.Identity, secret, c.r, c.nonce, message)
				for _, variant := range [][]byte{signature, plusOrder(t, signature), append(signature, 0), signature[:63], signature[:32], nil} {
					compare(message, variant)
				}
			}
		}
		if accepted == 0 {
			t.Errorf("key %x: no signature was valid", public.Identity)
		}
	}
}

func TestAVerifierTakesNoWeakOrMalformedIdentity(t *testing.T) {
	good := edwardsPoint(7, 0)
	keys := [][]byte{nil, good[:31], append(good, 0), {0: 2, 31: 0}, slices.Concat([]byte{0xf0}, bytes.Repeat([]byte{0xff}, 30), []byte{0x7f})}
	for torsion := range edwards.EIGHT_TORSION {
		keys = append(keys, edwardsPoint(0, torsion))
	}
	public := secretKeys(1)[0].Public()
	for _, public.Identity = range keys {
		if _, err := qc.NewVerifier([]qc.PublicKey{public}); err == nil {
			t.Errorf("it took %x", public.Identity)
		}
	}
}
