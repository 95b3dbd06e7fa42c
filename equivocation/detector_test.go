package equivocation

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func newDetector() (*Detector, *qctest.Counting) {
	set, counting := *cluster.Set, &qctest.Counting{Verifier: cluster.Set.Verifier}
	set.Verifier = counting
	return NewDetector(&set), counting
}

func TestAnUncontestedViewCostsNothing(t *testing.T) {
	d, pairings := newDetector()
	for i := range 8 {
		signer := i / 2
		for _, st := range []qc.Statement{statement(qc.Vote, 1, 1), statement(qc.CommitVote, 1, 1), {Kind: qc.Timeout, View: 1, HighView: uint64(i)}} {
			share := cluster.Sign(signer, st)
			if d.Observe(signer, share) != nil || d.Contradicts(share) {
				t.Fatalf("an honest %v is held against its signer", st.Kind)
			}
		}
	}
	if relayed := len(d.Relay()); relayed > 0 || pairings.Checks() > 0 {
		t.Fatalf("%d shares relayed and %d pairing checks", relayed, pairings.Checks())
	}
}

func TestACulpritIsReportedOnceButEachViewHasAProof(t *testing.T) {
	d, pairings := newDetector()
	for view := uint64(1); view <= 3; view++ {
		for block := range byte(50) {
			share := vote(liar, view, block)
			if e := d.Observe(liar, share); (e != nil) != (view == 1 && block == 1) || d.Contradicts(share) != (block > 0) {
				t.Fatalf("view %d, block %d: evidence %+v", view, block, e)
			}
		}
		if proof := d.Proof(view); proof == nil || proof.A.View != view || proof.Verify(cluster.Set) != nil || d.Wants(proof) {
			t.Fatalf("view %d has the proof %+v", view, proof)
		}
	}
	if len(d.Evidence()) != 1 || pairings.Checks() != 6 {
		t.Fatalf("%d pieces of evidence, for %d pairing checks", len(d.Evidence()), pairings.Checks())
	}
}

func TestHalvesSentToDifferentValidatorsMeet(t *testing.T) {
	type envelope struct {
		from, to int
		share    *qc.Share
	}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var detectors [3]*Detector
		var network []envelope
		broadcast := func(from int, share *qc.Share) {
			for to := range detectors {
				network = append(network, envelope{from, to, share})
			}
		}
		for i := range detectors {
			detectors[i] = NewDetector(cluster.Set)
			broadcast(i, vote(i, 1, 0))
			network = append(network, envelope{liar, i, vote(liar, 1, byte(i/2))})
		}
		var culprits []int
		for len(network) > 0 {
			i := rng.IntN(len(network))
			m := network[i]
			network = slices.Delete(network, i, i+1)
			if e := detectors[m.to].Observe(m.from, m.share); e != nil && e.Verify(cluster.Set) == nil {
				culprits = append(culprits, e.Culprit())
			}
			for _, share := range detectors[m.to].Relay() {
				broadcast(m.to, share)
			}
		}
		if !slices.Equal(slices.Compact(culprits), []int{liar}) {
			t.Fatalf("seed %d: culprits %v", seed, culprits)
		}
	}
}

func TestRelayedForgeriesAccuseNobodyAndCostLittle(t *testing.T) {
	d, pairings := newDetector()
	for i := range 300 {
		innocent := i % 3
		honest := vote(innocent, 1, 0)
		d.Observe(liar, forged(vote(innocent, 1, byte(1+i/3))))
		if d.Observe(innocent, honest); d.Contradicts(honest) {
			t.Fatal("a forgery took an honest vote's place")
		}
	}
	if len(d.Evidence()) > 0 || d.Proof(1) != nil || pairings.Checks() > exclusiveKinds*cluster.Set.Faulty()+1 {
		t.Fatalf("%d pieces of evidence, for %d pairing checks", len(d.Evidence()), pairings.Checks())
	}
}

func TestACulpritCannotHideBehindItsOwnForgeries(t *testing.T) {
	d, _ := newDetector()
	const relayer = 0
	for _, kind := range []qc.Kind{qc.Proposal, qc.CommitVote} {
		genuine := cluster.Sign(liar, statement(kind, 1, 0))
		d.Observe(liar, forged(genuine))
		if d.Observe(liar, genuine); !d.Contradicts(genuine) {
			t.Errorf("a %v would count, though only its forgery is held", kind)
		}
		d.Observe(relayer, cluster.Sign(liar, statement(kind, 1, 1)))
	}
	d.Observe(liar, vote(liar, 1, 0))
	if d.Observe(relayer, vote(liar, 1, 1)) == nil {
		t.Error("the forgeries used up the relayer's attempts")
	}
}

func TestMemoryIsBounded(t *testing.T) {
	d, _ := newDetector()
	for _, current := range []uint64{100, 500} {
		d.Enter(current)
		for view := range uint64(1000) {
			for block := range byte(3) {
				d.Observe(liar, vote(liar, view, block))
				d.Observe(liar, vote(liar, -view, block))
			}
		}
		const window = viewsBehind + 1 + viewsAhead
		if relayed := len(d.Relay()); d.Held() != window || len(d.views) != window || relayed != window || len(d.Evidence()) != 1 {
			t.Fatalf("%d shares of %d views, %d relayed, %d pieces of evidence", d.Held(), len(d.views), relayed, len(d.Evidence()))
		}
	}
}

func TestEvidenceOfAnyViewConvicts(t *testing.T) {
	d, _ := newDetector()
	e := &Evidence{vote(liar, 1000, 0), vote(liar, 1000, 1)}
	if !d.Wants(e) || !d.Add(e) || d.Wants(e) || d.Add(e) || len(d.views) > 0 {
		t.Fatal("evidence from outside the window is not taken exactly once")
	}
}
