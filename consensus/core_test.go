package consensus

import (
	"math/rand/v2"
	"testing"

	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

func TestCertificatesCountInAnyOrder(t *testing.T) {
	for seed := range uint64(200) {
		rng, c := rand.New(rand.NewPCG(seed, 0)), newCore(0)
		var high, ended uint64
		for range 8 {
			view := rng.Uint64N(8)
			certificate := cluster.QC(blocks[view])
			if high = max(high, view); rng.IntN(2) == 0 {
				c.Observe(certificate)
			} else {
				view += rng.Uint64N(3)
				c.ObserveTC(cluster.TC(view, certificate))
			}
			ended = max(ended, view)
			if s := c.State(); s.HighQC.View != high || c.View() != ended+1 || (s.TC == nil) != (high == ended) {
				t.Fatalf("seed %d: state %+v, want QC %d and view %d", seed, s, high, ended+1)
			}
		}
		if c.Unsaved() != nil {
			t.Fatalf("seed %d: a write, though nothing was signed", seed)
		}
	}
}

func TestAQuorumOfOneStatementMakesACertificate(t *testing.T) {
	c := newCore(2)
	for _, kind := range []qc.Kind{qc.Vote, qc.CommitVote} {
		st := blocks[3].Statement(kind)
		for _, share := range []*qc.Share{
			cluster.Sign(0, st), cluster.Sign(0, st), cluster.Sign(1, st), cluster.Sign(2, chaintest.Rival(blocks[3]).Statement(kind)),
		} {
			if c.Count(share) != nil {
				t.Fatalf("a %v certificate from two signers", kind)
			}
		}
		certificate := c.Count(cluster.Sign(3, st))
		if certificate == nil || certificate.Statement != st || cluster.Set.Verify(certificate, kind) != nil {
			t.Fatalf("%v certificate: %+v", kind, certificate)
		}
		if c.Observe(certificate); c.Count(cluster.Sign(2, st)) != nil || c.Held() != 0 {
			t.Fatalf("%d shares are held for a settled view", c.Held())
		}
	}
}

func TestOnlyTimeoutsOfThisViewWithAKnownQCCount(t *testing.T) {
	c := newCore(2)
	count := func(signer int, view, high uint64) *qc.TimeoutCertificate {
		return c.CountTimeout(cluster.Sign(signer, qc.Statement{Kind: qc.Timeout, View: view, HighView: high}))
	}
	c.ObserveTC(cluster.TC(4, c.State().HighQC))
	count(0, 4, 2)
	count(0, 6, 2)
	if count(0, 5, 3); c.Timeouts() != 0 {
		t.Fatalf("%d timeouts count", c.Timeouts())
	}
	count(0, 5, 1)
	count(0, 5, 2)
	if count(1, 5, 2) != nil || c.Timeouts() != 2 {
		t.Fatalf("two validators' timeouts count as %d", c.Timeouts())
	}
	tc := count(2, 5, 0)
	if tc == nil || tc.HighView() != 2 || cluster.Set.VerifyTimeouts(tc) != nil {
		t.Fatalf("TC: %+v", tc)
	}
	if c.ObserveTC(tc); c.View() != 6 || c.Timeouts() != 0 {
		t.Fatalf("view %d, with %d timeouts", c.View(), c.Timeouts())
	}
}

func TestAFloodCrowdsOutOnlyItsSender(t *testing.T) {
	c, st := newCore(2), blocks[3].Statement(qc.Vote)
	c.Count(cluster.Sign(1, st))
	c.Count(cluster.Sign(2, st))
	for view := range uint64(10_000) {
		for _, kind := range []qc.Kind{qc.Vote, qc.CommitVote} {
			c.Count(cluster.Sign(0, qc.Statement{Kind: kind, View: 3 + view/2, Height: view}))
		}
	}
	if c.Held() > 2+2*sharesKept || c.Count(cluster.Sign(3, st)) == nil {
		t.Fatalf("%d shares are held, or the honest ones were lost", c.Held())
	}
}
