package qc_test

import (
	"encoding"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

var vote = qc.Statement{Kind: qc.Vote, Epoch: 2, View: 7, Height: 5, Hash: qc.Hash{9}}

// A cluster is a set with all its secret keys, and a count of its pairing checks.
type cluster struct {
	*qc.Set
	keys   []qc.Signer
	checks func() int
}

func newCluster(v qc.Verifier, keys []qc.Signer) cluster {
	counting := &qctest.Counting{Verifier: v}
	return cluster{&qc.Set{Cluster: qc.Hash{1}, Epoch: vote.Epoch, Digest: qc.Hash{3}, Verifier: counting}, keys, counting.Checks}
}

func (c cluster) share(signer int, st qc.Statement) *qc.Share {
	return c.Sign(c.keys[signer], signer, st)
}

// badShare claims st, with a well-formed signature of something else.
func (c cluster) badShare(signer int, st qc.Statement) *qc.Share {
	share := c.share(signer, st)
	share.Signature = c.keys[signer].SignShare([]byte("something else"))
	return share
}

func (c cluster) certify(st qc.Statement, signers ...int) *qc.Certificate {
	return qctest.Certify(c.Set, c.keys, st, signers...)
}

// timeouts returns a TC for the view after vote's.
func (c cluster) timeouts(named map[int]uint64) *qc.TimeoutCertificate {
	return qctest.CertifyTimeouts(c.Set, c.keys, vote.View+1, c.certify(vote, first(c.Quorum())...), named)
}

func (c cluster) verifyWholeTC(tc *qc.TimeoutCertificate) error {
	return errors.Join(c.VerifyTimeouts(tc), c.Verify(&tc.HighQC, qc.Vote))
}

func timeout(high uint64) qc.Statement {
	return qc.Statement{Kind: qc.Timeout, Epoch: vote.Epoch, View: vote.View + 1, HighView: high}
}

func first(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

func secretKeys(n int) []*qc.SecretKey {
	keys := make([]*qc.SecretKey, n)
	for i := range keys {
		keys[i] = qc.NewSecretKey([32]byte{byte(i)})
	}
	return keys
}

func publicKeys(secret []*qc.SecretKey) []qc.PublicKey {
	public := make([]qc.PublicKey, len(secret))
	for i, key := range secret {
		public[i] = key.Public()
	}
	return public
}

// colluding returns n real validators, of whom 0 and 1 have keys that add up to the identity.
func colluding(t *testing.T, n int) cluster {
	secret := secretKeys(n)
	opposite := secret[0].Scalar()
	opposite.Neg()
	secret[1] = secret[1].WithScalar(opposite)
	signers := make([]qc.Signer, n)
	for i, key := range secret {
		signers[i] = key
	}
	return newCluster(newVerifier(t, publicKeys(secret)), signers)
}

func newVerifier(t testing.TB, keys []qc.PublicKey) qc.Verifier {
	t.Helper()
	v, err := qc.NewVerifier(keys)
	must(t, err)
	return v
}

func marshal(t testing.TB, value encoding.BinaryMarshaler) []byte {
	t.Helper()
	data, err := value.MarshalBinary()
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantInvalid(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, qc.ErrInvalid) {
		t.Errorf("%s: got %v, want ErrInvalid", what, err)
	}
}
