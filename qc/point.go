package qc

import (
	"bytes"
	"errors"
	"fmt"

	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
)

var errIdentity = errors.New("it is the point at infinity")

type point interface {
	IsInfinity() bool
	IsInSubGroup() bool
}

// decompress reads a point of the curve, other than the identity, from its one
// compressed encoding. The point may lie outside the prime-order subgroup.
func decompress(p point, encoded []byte, size int) error {
	const compressed = 0x80
	if len(encoded) != size {
		return fmt.Errorf("it has %d bytes, not %d", len(encoded), size)
	}
	if encoded[0]&compressed == 0 {
		return errors.New("it is not a compressed point")
	}
	if err := curve.NewDecoder(bytes.NewReader(encoded), curve.NoSubgroupChecks()).Decode(p); err != nil {
		return fmt.Errorf("it is not a point of the curve: %w", err)
	}
	if p.IsInfinity() {
		return errIdentity
	}
	return nil
}

// decodePoint is decompress for a point that goes into a pairing.
func decodePoint(p point, encoded []byte, size int) error {
	if err := decompress(p, encoded, size); err != nil {
		return err
	}
	if !p.IsInSubGroup() {
		return errors.New("it is outside the prime-order subgroup")
	}
	return nil
}

func hashToPoint(message []byte, tag string) curve.G1Affine {
	p, err := curve.HashToG1(message, []byte(tag))
	if err != nil {
		panic(err) // only for a tag of over 255 bytes
	}
	return p
}
