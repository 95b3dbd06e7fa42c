package qc

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	circl "github.com/cloudflare/circl/ecc/bls12381"
)

// The domain tags of the proof-of-possession suite with signatures in G1.
const (
	signatureTag  = "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_POP_"
	possessionTag = "BLS_POP_BLS12381G1_XMD:SHA-256_SSWU_RO_POP_"
)

// A PublicKey is what others know of a validator. [NewVerifier] checks it.
type PublicKey struct {
	// BLS is a compressed point of G2. Possession is its signature of itself,
	// which a key made from other validators' keys cannot have.
	BLS, Possession []byte
	// Identity signs proposals and authenticates channels.
	Identity ed25519.PublicKey
}

// A SecretKey is one validator's BLS and Ed25519 keys. It implements [Signer].
// The BLS key meets only circl's constant-time arithmetic.
type SecretKey struct {
	scalar   circl.Scalar
	identity ed25519.PrivateKey
}

// NewSecretKey derives two independent keys from a uniformly random seed.
func NewSecretKey(seed [32]byte) *SecretKey {
	return &SecretKey{
		scalar:   deriveScalar(seed[:], "hotgraph bls key v1"),
		identity: ed25519.NewKeyFromSeed(expand(seed[:], "", "hotgraph identity key v1", ed25519.SeedSize)),
	}
}

// deriveScalar gives the same key as circl's bls.KeyGen, which reduces with
// math/big and so not in constant time. Should the key be zero, at odds of
// 2^-254, NewVerifier refuses it.
func deriveScalar(seed []byte, info string) circl.Scalar {
	const size = 48
	wide := expand(slices.Concat(seed, []byte{0}), "BLS-SIG-KEYGEN-SALT-", info+string([]byte{0, size}), size)
	var key, base, digit circl.Scalar
	base.SetUint64(1 << 32)
	for word := range slices.Chunk(wide, 4) {
		digit.SetUint64(uint64(binary.BigEndian.Uint32(word)))
		key.Mul(&key, &base)
		key.Add(&key, &digit)
	}
	return key
}

func expand(secret []byte, salt, info string, size int) []byte {
	key, err := hkdf.Key(sha256.New, secret, []byte(salt), info, size)
	if err != nil {
		panic(err) // only for sizes that no caller asks for
	}
	return key
}

// Identity returns the Ed25519 key.
func (k *SecretKey) Identity() ed25519.PrivateKey { return bytes.Clone(k.identity) }

// Public computes the public keys and the proof of possession, which costs
// as much as a few signatures.
func (k *SecretKey) Public() PublicKey {
	var point circl.G2
	point.ScalarMult(&k.scalar, circl.G2Generator())
	encoded := point.BytesCompressed()
	return PublicKey{BLS: encoded, Possession: k.sign(encoded, possessionTag), Identity: k.identity.Public().(ed25519.PublicKey)}
}

// SignShare implements [Signer].
func (k *SecretKey) SignShare(message []byte) []byte { return k.sign(message, signatureTag) }

// SignIdentity implements [Signer].
func (k *SecretKey) SignIdentity(message []byte) []byte { return ed25519.Sign(k.identity, message) }

func (k *SecretKey) sign(message []byte, tag string) []byte {
	signature := k.signPoint(hashForSigning(message, tag))
	return signature.BytesCompressed()
}

func hashForSigning(message []byte, tag string) (point circl.G1) {
	point.Hash(message, []byte(tag))
	return point
}

func (k *SecretKey) signPoint(point circl.G1) circl.G1 {
	point.ScalarMult(&k.scalar, &point)
	return point
}
