package qc_test

import (
	"encoding"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func TestQuorumForEverySize(t *testing.T) {
	for n := 1; n <= qc.MaxValidators; n++ {
		c := newCluster(qctest.Model(n))
		f, q := c.Faulty(), c.Quorum()
		if 3*f >= n || 3*(f+1) < n {
			t.Errorf("n=%d: f=%d is not the most that is under a third", n, f)
		}
		if 2*q-n <= f || q > n-f {
			t.Errorf("n=%d: quorums of %d need not share an honest member, or need a faulty one", n, q)
		}
		var decoded qc.Certificate
		must(t, decoded.UnmarshalBinary(marshal(t, c.certify(vote, first(n)[n-q:]...))))
		must(t, c.Verify(&decoded, qc.Vote))
		wantInvalid(t, fmt.Sprintf("%d of %d", q-1, n), c.Verify(c.certify(vote, first(q-1)...), qc.Vote))
	}
}

type binaryValue interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Changing each byte of the encoding reaches every field, also any that is added later.
func TestEveryFieldIsSigned(t *testing.T) {
	for name, c := range map[string]cluster{"model": newCluster(qctest.Model(4)), "real": newCluster(qctest.Real(4))} {
		check := func(what string, value binaryValue, verify func() error) {
			data := marshal(t, value)
			must(t, verify())
			for i := range data {
				for bit := range 8 {
					if name == "real" && bit > 0 {
						break
					}
					data[i] ^= 1 << bit
					if value.UnmarshalBinary(data) == nil {
						wantInvalid(t, fmt.Sprintf("%s %s with byte %d bit %d changed", name, what, i, bit), verify())
					}
					data[i] ^= 1 << bit
				}
			}
		}
		for _, kind := range []qc.Kind{qc.Vote, qc.CommitVote, qc.Attestation} {
			st := vote
			st.Kind = kind
			cert := c.certify(st, 0, 1, 2)
			check(kind.String(), cert, func() error { return c.Verify(cert, kind) })
		}
		for _, st := range []qc.Statement{{Kind: qc.Proposal, View: 1}, timeout(3)} {
			share := c.share(2, st)
			check(st.Kind.String(), share, func() error { return c.VerifyShare(share) })
		}
		tc := c.timeouts(map[int]uint64{0: 4, 1: 7, 2: 7})
		check("TC", tc, func() error { return c.verifyWholeTC(tc) })
	}
}

func TestCertificatesDoNotCarryOver(t *testing.T) {
	c := newCluster(qctest.Real(4))
	for name, change := range map[string]func(*qc.Set, *qc.Certificate){
		"cluster":       func(s *qc.Set, _ *qc.Certificate) { s.Cluster[0]++ },
		"digest":        func(s *qc.Set, _ *qc.Certificate) { s.Digest[0]++ },
		"epoch":         func(s *qc.Set, _ *qc.Certificate) { s.Epoch++ },
		"claimed epoch": func(s *qc.Set, cert *qc.Certificate) { s.Epoch++; cert.Epoch++ },
		"kind":          func(_ *qc.Set, cert *qc.Certificate) { cert.Kind = qc.CommitVote },
		"signers":       func(_ *qc.Set, cert *qc.Certificate) { cert.Signers = qc.NewBitmap(4, 0, 1, 3) },
	} {
		set, cert := *c.Set, c.certify(vote, 0, 1, 2)
		change(&set, cert)
		wantInvalid(t, "another "+name, set.Verify(cert, cert.Kind))
	}
	wantInvalid(t, "a QC as a commit certificate", c.Verify(c.certify(vote, 0, 1, 2), qc.CommitVote))
}

func TestOnlyGenesisGoesUnsigned(t *testing.T) {
	c := newCluster(qctest.Model(4))
	for kind := range qc.Batch + 1 {
		if err := c.Verify(c.Genesis(kind), kind); (err == nil) != (kind == qc.Vote || kind == qc.CommitVote) {
			t.Errorf("genesis of %v: got %v", kind, err)
		}
	}
	for name, change := range map[string]func(*qc.Certificate){
		"view":      func(g *qc.Certificate) { g.View++ },
		"height":    func(g *qc.Certificate) { g.Height++ },
		"hash":      func(g *qc.Certificate) { g.Hash[0]++ },
		"signers":   func(g *qc.Certificate) { g.Signers = qc.NewBitmap(4, 0, 1, 2) },
		"signature": func(g *qc.Certificate) { g.Signature = []byte{0} },
	} {
		genesis := c.Genesis(qc.Vote)
		change(genesis)
		wantInvalid(t, "genesis with another "+name, c.Verify(genesis, qc.Vote))
	}
}

func TestBadBitmapsAndIndices(t *testing.T) {
	c := newCluster(qctest.Model(10))
	for _, bitmap := range []qc.Bitmap{nil, {0x7f}, {0x7f, 0, 0}, {0x7f, 0x04}, {0x7f, 0x80}, {0, 0}, make(qc.Bitmap, 1000)} {
		cert := c.certify(vote, first(7)...)
		cert.Signers = bitmap
		wantInvalid(t, fmt.Sprintf("QC with bitmap %x", bitmap), c.Verify(cert, qc.Vote))
		tc := c.timeouts(map[int]uint64{0: 7})
		tc.Groups[0].Signers = bitmap
		wantInvalid(t, fmt.Sprintf("TC with bitmap %x", bitmap), c.VerifyTimeouts(tc))
	}
	tally := qc.NewTally(c.Set, 1)
	for _, signer := range []int{-1, 10, qc.MaxValidators, math.MaxInt, math.MinInt} {
		share := c.Sign(c.keys[0], signer, vote)
		wantInvalid(t, fmt.Sprint("signer ", signer), c.VerifyShare(share))
		tally.Add(share)
		if err := new(qc.Share).UnmarshalBinary(marshal(t, share)); err == nil && signer != 10 {
			t.Errorf("decoded signer %d", signer)
		}
	}
	if tally.Len() != 0 || c.checks() != 0 {
		t.Errorf("held %d shares and made %d checks, want none", tally.Len(), c.checks())
	}
}

func TestMalformedTCsCostNoPairing(t *testing.T) {
	c := newCluster(qctest.Model(4))
	for want, change := range map[string]func(*qc.TimeoutCertificate){
		"counted twice": func(tc *qc.TimeoutCertificate) {
			// The signature is right for what the groups claim.
			*tc = *c.timeouts(map[int]uint64{0: 4, 1: 4})
			again := c.timeouts(map[int]uint64{0: 7})
			sum, err := c.Aggregate([][]byte{tc.Signature, again.Signature})
			must(t, err)
			tc.Groups, tc.Signature = append(tc.Groups, again.Groups...), sum
		},
		"256 groups": func(tc *qc.TimeoutCertificate) {
			tc.Groups, tc.HighQC.View = nil, qc.MaxValidators
			for i := range qc.MaxValidators {
				tc.Groups = append(tc.Groups, qc.TimeoutGroup{HighView: uint64(i), Signers: qc.NewBitmap(4, i%4)})
			}
		},
		"out of order":      func(tc *qc.TimeoutCertificate) { tc.Groups[0], tc.Groups[1] = tc.Groups[1], tc.Groups[0] },
		"as high as view 7": func(tc *qc.TimeoutCertificate) { tc.HighQC = *c.Genesis(qc.Vote) },
		"lacks a QC":        func(tc *qc.TimeoutCertificate) { tc.HighQC.Kind = qc.CommitVote },
		"2 signers":         func(tc *qc.TimeoutCertificate) { *tc = *c.timeouts(map[int]uint64{0: 4, 1: 7}) },
		"0 signers":         func(tc *qc.TimeoutCertificate) { tc.Groups = nil },
	} {
		tc := c.timeouts(map[int]uint64{0: 4, 1: 7, 2: 7})
		change(tc)
		if err := c.VerifyTimeouts(tc); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if c.checks() != 0 {
		t.Errorf("made %d checks, want none", c.checks())
	}
}

func TestSignedBytesAreFixed(t *testing.T) {
	zeros := strings.Repeat("00", 31)
	want := "02" + "01" + zeros + "01" + "03" + zeros + "0202070500" + "09" + zeros
	if got := fmt.Sprintf("%x", newCluster(qctest.Model(1)).Message(vote)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHashAsText(t *testing.T) {
	hash := qc.Hash{0xab, 31: 1}
	text, err := hash.MarshalText()
	must(t, err)
	var back qc.Hash
	must(t, back.UnmarshalText(text))
	if back != hash || string(text) != hash.String() || hash.Short() != "ab0000000000" {
		t.Errorf("%s became %s, in short %s", text, back, hash.Short())
	}
	for _, bad := range []string{"", string(text[1:]), string(text) + "00", "x" + string(text[1:])} {
		if back.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}
