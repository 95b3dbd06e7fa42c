package registry

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Proof is a public key with its holder's consent to be one agent of one cluster.
// It is no secret: it registers the key under that name and no other.
type Proof struct {
	Key       [ed25519.PublicKeySize]byte
	Signature [ed25519.SignatureSize]byte
}

// proofPrefix starts a proof's text, and holds its format version.
const proofPrefix = "hotgraph-proof-1:"

// Prove returns the proof that lets an admin of org register key as the agent name.
func Prove(cluster qc.Hash, org, name string, key ed25519.PrivateKey) Proof {
	var p Proof
	copy(p.Key[:], key.Public().(ed25519.PublicKey))
	copy(p.Signature[:], ed25519.Sign(key, p.message(cluster, org, name)))
	return p
}

func (p Proof) message(cluster qc.Hash, org, name string) []byte {
	b := wire.AppendBytes(wire.AppendBytes(qc.AgentKey.Prefix(cluster), org), name)
	return append(b, p.Key[:]...)
}

func (p Proof) verify(cluster qc.Hash, org, name string) bool {
	return ed25519.Verify(p.Key[:], p.message(cluster, org, name), p.Signature[:])
}

// String returns the proof as one word, which [ParseProof] reads.
func (p Proof) String() string { return proofPrefix + hex.EncodeToString(p.append(nil)) }

// ParseProof reads a proof without verifying it. Space around it is ignored.
func ParseProof(text string) (Proof, error) {
	var p Proof
	digits, ok := strings.CutPrefix(strings.TrimSpace(text), proofPrefix)
	b, err := hex.DecodeString(digits)
	if size := len(p.Key) + len(p.Signature); !ok || err != nil || len(b) != size {
		// The text is not shown: it may be a secret key, given by mistake.
		return p, fmt.Errorf("not a proof of possession, which is %q and %d hex digits", proofPrefix, 2*size)
	}
	p.read(wire.NewReader(b))
	return p, nil
}

func (p Proof) append(b []byte) []byte { return append(append(b, p.Key[:]...), p.Signature[:]...) }

func (p *Proof) read(r *wire.Reader) {
	r.Fill(p.Key[:])
	r.Fill(p.Signature[:])
}
