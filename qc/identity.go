package qc

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/big"
	"slices"
)

// CheckIdentity refuses an Ed25519 key for which nobody can sign, or anybody can.
// The standard library accepts points of small order and exposes no way to test for them.
func CheckIdentity(key ed25519.PublicKey) error {
	if len(key) != ed25519.PublicKeySize {
		return fmt.Errorf("it has %d bytes, not %d", len(key), ed25519.PublicKeySize)
	}
	p := new(big.Int).Lsh(big.NewInt(1), 255)
	p.Sub(p, big.NewInt(19))
	digits := slices.Clone(key)
	slices.Reverse(digits)
	digits[0] &^= 0x80 // the sign of x
	y := new(big.Int).SetBytes(digits)
	if y.Cmp(p) >= 0 {
		return errors.New("it is not in canonical form")
	}
	mul := func(a, b *big.Int) *big.Int { return new(big.Int).Mod(new(big.Int).Mul(a, b), p) }
	sub := func(a, b *big.Int) *big.Int { return new(big.Int).Sub(a, b) }

	// On the curve x² = u/v, where u = 121666(y²-1) and v = 121666-121665y².
	yy, scale := mul(y, y), big.NewInt(121666)
	u := mul(scale, sub(yy, big.NewInt(1)))
	v := sub(scale, mul(big.NewInt(121665), yy))
	// The order is 1 or 2 where x = 0, 4 where y = 0, and 8 where x² = -y².
	if u.Sign() == 0 || y.Sign() == 0 || u.Cmp(mul(sub(p, yy), v)) == 0 {
		return errors.New("it is a point of small order")
	}
	if big.Jacobi(mul(u, v), p) != 1 {
		return errors.New("it is not a point of the curve")
	}
	return nil
}
