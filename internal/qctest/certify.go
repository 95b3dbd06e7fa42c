package qctest

import (
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// Certify returns st, in the set's epoch, signed by exactly the given validators,
// who need not be a quorum. It verifies nothing.
func Certify(set *qc.Set, keys []qc.Signer, st qc.Statement, signers ...int) *qc.Certificate {
	st.Epoch = set.Epoch
	message := set.Message(st)
	shares := make([][]byte, len(signers))
	for i, signer := range signers {
		shares[i] = keys[signer].SignShare(message)
	}
	return &qc.Certificate{Statement: st, Signers: qc.NewBitmap(set.Size(), signers...), Signature: add(set, shares)}
}

// CertifyTimeouts returns a TC for view. named maps each signer to the view of
// the QC that its timeout names. It verifies nothing.
func CertifyTimeouts(set *qc.Set, keys []qc.Signer, view uint64, highQC *qc.Certificate, named map[int]uint64) *qc.TimeoutCertificate {
	signers := map[uint64][]int{}
	for signer, high := range named {
		signers[high] = append(signers[high], signer)
	}
	tc := &qc.TimeoutCertificate{Epoch: set.Epoch, View: view, HighQC: *highQC}
	var parts [][]byte
	for _, high := range slices.Sorted(maps.Keys(signers)) {
		part := Certify(set, keys, qc.Statement{Kind: qc.Timeout, View: view, HighView: high}, signers[high]...)
		tc.Groups = append(tc.Groups, qc.TimeoutGroup{HighView: high, Signers: part.Signers})
		parts = append(parts, part.Signature)
	}
	tc.Signature = add(set, parts)
	return tc
}

func add(set *qc.Set, signatures [][]byte) []byte {
	if len(signatures) == 0 {
		return nil
	}
	sum, err := set.Aggregate(signatures)
	if err != nil {
		panic(err) // the keys are not of this set's scheme
	}
	return sum
}
