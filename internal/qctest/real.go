package qctest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/qc"
)

var realSets sync.Map // by size: a func() (qc.Verifier, []qc.Signer)

// Real returns n validators with real keys. Validator i has the same
// [*qc.SecretKey] in every run and for every n.
func Real(n int) (qc.Verifier, []qc.Signer) {
	once, _ := realSets.LoadOrStore(n, sync.OnceValues(func() (qc.Verifier, []qc.Signer) { return newReal(n) }))
	verifier, signers := once.(func() (qc.Verifier, []qc.Signer))()
	return verifier, slices.Clone(signers)
}

// RealKey returns the key that validator i has in every [Real] set.
func RealKey(i int) *qc.SecretKey {
	return qc.NewSecretKey(sha256.Sum256(fmt.Appendf(nil, "test validator %d", i)))
}

func newReal(n int) (qc.Verifier, []qc.Signer) {
	signers, public := make([]qc.Signer, n), make([]qc.PublicKey, n)
	for i := range n {
		key := RealKey(i)
		signers[i], public[i] = key, key.Public()
	}
	verifier, err := qc.NewVerifier(public)
	if err != nil {
		panic(err)
	}
	return verifier, signers
}
