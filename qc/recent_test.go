package qc_test

import (
	"bytes"
	"testing"

	"github.com/hotgraph/hotgraph/qc"
)

// The other tests count a verifier's checks, and one that is wrapped keeps nothing of what is signed.
func TestRecentPointsChangeNoSignatureOrVerdict(t *testing.T) {
	keys := secretKeys(2)
	set := &qc.Set{Epoch: vote.Epoch, Verifier: newVerifier(t, publicKeys(keys))}
	for view := range uint64(12) { // more than are kept
		st, other := vote, vote
		st.View, other.View = view, view+1
		both := func(st qc.Statement) []qc.Group { return []qc.Group{{Message: set.Message(st), Signers: first(2)}} }
		add := func(a, b []byte) []byte {
			sum, err := set.Aggregate([][]byte{a, b})
			must(t, err)
			return sum
		}
		ours, theirs := set.Sign(keys[0], 0, st).Signature, keys[1].SignShare(set.Message(st))
		if want := keys[0].SignShare(set.Message(st)); !bytes.Equal(ours, want) {
			t.Fatalf("signed %x, want %x", ours, want)
		}
		if set.VerifyAggregate(both(st), add(ours, withTorsion(t, theirs))) {
			t.Error("a sum outside the subgroup passes once it is kept")
		}
		opposite := bytes.Clone(ours)
		opposite[0] ^= 0x20
		_, err := set.Aggregate([][]byte{ours, opposite})
		wantInvalid(t, "a sum that is the identity", err)
		sum := add(ours, theirs)
		if !set.VerifyAggregate(both(st), sum) || set.VerifyAggregate(both(other), sum) {
			t.Error("a kept sum does not pass for its own message alone")
		}
		if sum[0] ^= 0x20; set.VerifyAggregate(both(st), sum) {
			t.Error("changed bytes still stand for the point that was kept")
		}
	}
}
