package qc_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func TestACertificateCostsOneCheck(t *testing.T) {
	for _, c := range []cluster{newCluster(qctest.Real(4)), newCluster(qctest.Model(1)), newCluster(qctest.Model(100))} {
		tally := qc.NewTally(c.Set, 2)
		var cert *qc.Certificate
		for signer := range c.Size() {
			tally.Add(c.share(signer, vote))
			if cert = tally.Certify(vote); (cert != nil) != (signer+1 >= c.Quorum()) {
				t.Fatalf("%d of %d signed: got %v", signer+1, c.Size(), cert)
			}
		}
		if c.checks() != 1 {
			t.Errorf("n=%d: made %d checks, want 1", c.Size(), c.checks())
		}
		clear(cert.Signature)
		clear(cert.Signers)
		must(t, c.Verify(tally.Certify(vote), qc.Vote))
	}
}

func TestASignerCountsOnce(t *testing.T) {
	c := newCluster(qctest.Model(4))
	tally := qc.NewTally(c.Set, 8)
	proposal, padded, foreign := vote, vote, c.share(2, vote)
	proposal.Kind, padded.HighView, foreign.Epoch = qc.Proposal, 1, 0
	for high := range uint64(3) {
		for _, share := range []*qc.Share{c.share(0, vote), c.share(0, proposal), c.share(0, timeout(high)), c.share(1, padded), foreign} {
			tally.Add(share)
		}
	}
	if tally.Count(vote) != 1 || tally.Count(timeout(0)) != 1 || tally.Len() != 2 {
		t.Errorf("%d votes and %d timeouts among %d shares, want one each", tally.Count(vote), tally.Count(timeout(0)), tally.Len())
	}
}

func TestResentBadSharesCostNothing(t *testing.T) {
	for _, c := range []cluster{newCluster(qctest.Real(4)), newCluster(qctest.Model(4))} {
		tally := qc.NewTally(c.Set, 2)
		// At first the sum fails and three shares are checked; then only the suspect's.
		for view, want := range []int{1 + 3 + 1, 1 + 1, 1 + 1} {
			st, before := vote, c.checks()
			st.View = uint64(view)
			tally.Add(c.share(0, st))
			tally.Add(c.share(1, st))
			for range 20 {
				if tally.Add(c.badShare(3, st)); tally.Certify(st) != nil {
					t.Fatal("a bad share made a certificate")
				}
			}
			tally.Add(c.share(2, st))
			cert := tally.Certify(st)
			if got := c.checks() - before; cert == nil || got != want {
				t.Fatalf("view %d: got %v for %d checks, want a certificate for %d", view, cert, got, want)
			}
			must(t, c.Verify(cert, qc.Vote))
		}
	}
}

func TestMalformedSharesAreFound(t *testing.T) {
	c := newCluster(qctest.Real(4))
	for _, signature := range [][]byte{nil, infinity(48), withTorsion(t, c.share(0, vote).Signature)} {
		tally := qc.NewTally(c.Set, 1)
		tally.Add(&qc.Share{Statement: vote, Signature: signature})
		for signer := 1; signer < 4; signer++ {
			tally.Add(c.share(signer, vote))
		}
		if cert := tally.Certify(vote); cert == nil || !slices.Equal(cert.Signers.List(), []int{1, 2, 3}) {
			t.Errorf("with share %x: got %v", signature, cert)
		}
	}
}

func TestKeysThatCancelCannotBlockATC(t *testing.T) {
	c := colluding(t, 7)
	tally := qc.NewTally(c.Set, 1)
	high := c.certify(vote, 2, 3, 4, 5, 6)
	var tc *qc.TimeoutCertificate
	for signer, named := range []uint64{1, 1, 7, 7, 7, 6, 6} {
		tally.Add(c.share(signer, timeout(named)))
		tc = tally.CertifyTimeouts(vote.View+1, high)
	}
	if tc == nil {
		t.Fatal("five honest timeouts made no TC")
	}
	must(t, c.verifyWholeTC(tc))
}

func TestHonestTimeoutsAlwaysAddUp(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 1 + random.IntN(20)
		c := newCluster(qctest.Model(n))
		tally := qc.NewTally(c.Set, 1+random.IntN(3))
		var shares []*qc.Share
		for i, signer := range random.Perm(n) {
			shares = append(shares, c.share(signer, timeout(random.Uint64N(8))))
			for j := 0; i < c.Faulty() && j < 30; j++ {
				st := timeout(random.Uint64N(8))
				st.Height = random.Uint64N(3)
				shares = append(shares, c.badShare(signer, st), c.share(signer, st))
			}
		}
		random.Shuffle(len(shares), func(i, j int) { shares[i], shares[j] = shares[j], shares[i] })
		high := c.certify(vote, first(n)...)
		var tc *qc.TimeoutCertificate
		for _, share := range shares {
			tally.Add(share)
			tc = tally.CertifyTimeouts(vote.View+1, high)
		}
		// A check for each share, and two sums for each liar.
		if limit := n + 2*c.Faulty() + 1; tc == nil || c.checks() > limit {
			t.Fatalf("seed %d: got %v for %d checks, want a TC for at most %d", seed, tc, c.checks(), limit)
		}
		must(t, c.verifyWholeTC(tc))
	}
}

func TestAFloodCrowdsOutOnlyItsSender(t *testing.T) {
	const depth = 2
	c := newCluster(qctest.Model(4))
	tally := qc.NewTally(c.Set, depth)
	tally.Add(c.share(0, vote))
	tally.Add(c.share(1, vote))
	for i := range uint64(1_000_000) {
		tally.Add(&qc.Share{Statement: qc.Statement{Kind: qc.Vote, Epoch: c.Epoch, View: i}, Signer: 3})
	}
	if tally.Len() != 2+depth || tally.Piles() != 1+depth {
		t.Errorf("holds %d shares of %d statements", tally.Len(), tally.Piles())
	}
	tally.Add(c.share(2, vote))
	if tally.Certify(vote) == nil || c.checks() != 1 {
		t.Errorf("want a certificate for one check; made %d", c.checks())
	}
	tally.Forget(func(st qc.Statement) bool { return st.View <= vote.View })
	if tally.Len() != depth || tally.Piles() != depth || tally.Certify(vote) != nil {
		t.Errorf("holds %d shares of %d statements after Forget", tally.Len(), tally.Piles())
	}
}
