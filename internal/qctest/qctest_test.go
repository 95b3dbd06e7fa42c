package qctest_test

import (
	"bytes"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func TestModelAnswersLikeRealKeys(t *testing.T) {
	for name, scheme := range map[string]func(int) (qc.Verifier, []qc.Signer){"model": qctest.Model, "real": qctest.Real} {
		t.Run(name, func(t *testing.T) {
			v, keys := scheme(4)
			a, b := []byte("a"), []byte("a\x00")
			sum, err := v.Aggregate([][]byte{keys[0].SignShare(a), keys[3].SignShare(a), keys[1].SignShare(b)})
			if err != nil {
				t.Fatal(err)
			}
			verify := func(ofA, ofB []int) bool {
				return v.VerifyAggregate([]qc.Group{{Message: a, Signers: ofA}, {Message: b, Signers: ofB}}, sum)
			}
			identity := keys[2].SignIdentity(a)
			if !verify([]int{0, 3}, []int{1}) || !v.VerifyIdentity(2, a, identity) {
				t.Fatal("a good signature was refused")
			}
			for what, accepted := range map[string]bool{
				"other signers":          verify([]int{1, 2}, []int{1}),
				"fewer signers":          verify([]int{0}, []int{1}),
				"swapped messages":       verify([]int{1}, []int{0, 3}),
				"an empty group":         verify([]int{0, 3}, nil),
				"no groups":              v.VerifyAggregate(nil, make([]byte, len(sum))),
				"another's identity":     v.VerifyIdentity(1, a, identity),
				"another message":        v.VerifyIdentity(2, b, identity),
				"a share as an identity": v.VerifyIdentity(2, a, keys[2].SignShare(a)),
			} {
				if accepted {
					t.Errorf("accepted %s", what)
				}
			}
			for _, bad := range [][][]byte{nil, {nil}, {identity}, {bytes.Repeat([]byte{0xff}, len(sum))}} {
				if _, err := v.Aggregate(bad); err == nil {
					t.Errorf("added up %x", bad)
				}
			}
		})
	}
}

func TestCertifyAndCount(t *testing.T) {
	v, keys := qctest.Model(4)
	counting := &qctest.Counting{Verifier: v}
	set := &qc.Set{Epoch: 3, Verifier: counting}
	vote := qc.Statement{Kind: qc.Vote, View: 5}
	high := qctest.Certify(set, keys, vote, 0, 1, 3)
	if err := set.Verify(high, qc.Vote); err != nil {
		t.Error(err)
	}
	if err := set.VerifyTimeouts(qctest.CertifyTimeouts(set, keys, 6, high, map[int]uint64{0: 5, 1: 2, 2: 5})); err != nil {
		t.Error(err)
	}
	if set.Verify(qctest.Certify(set, keys, vote, 0, 1), qc.Vote) == nil {
		t.Error("two of four made a certificate")
	}
	if counting.Checks() != 2 {
		t.Errorf("counted %d checks, want 2", counting.Checks())
	}
}

func BenchmarkModel(b *testing.B) {
	v, keys := qctest.Model(4)
	message := (&qc.Set{}).Message(qc.Statement{Kind: qc.Vote})
	groups := []qc.Group{{Message: message, Signers: []int{1}}}
	for b.Loop() {
		if !v.VerifyAggregate(groups, keys[1].SignShare(message)) {
			b.Fatal("refused")
		}
	}
}
