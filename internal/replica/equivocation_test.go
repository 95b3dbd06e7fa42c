package replica_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// contestFirstView has puppet 1 of four propose an empty block to all, and then a rival to one.
func (c *cluster) contestFirstView() (certified, rival *chain.Block) {
	certified, rival = c.block(c.genesis(), 1), c.block(c.genesis(), 1)
	c.say(1, c.opening(certified), 0, 2, 3)
	c.say(1, c.opening(rival), 3)
	c.deliver()
	return certified, rival
}

func TestHoldNamesBothBlocksUntilACommitCertificateSettlesIt(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.delay = signing(qc.CommitVote)
	certified, rival := c.contestFirstView()
	wantAll(c, "holds", (*node).holds, 1)
	for _, v := range c.running() {
		hold := v.Status().Holds[0]
		c.want("held QC", hold.QC, c.qc(certified, 0, 2, 3))
		c.want("hashes", []qc.Hash{hold.Evidence.A.Hash, hold.Evidence.B.Hash}, []qc.Hash{certified.Hash, rival.Hash})
		c.want("suspected", hold.Suspected, false)
	}

	c.release()
	c.deliver() // the clock stands still, so the hold delays nothing
	c.wantHeight(1)
	wantAll(c, "holds", (*node).holds, 0)
	c.wantSilence()
}

func TestEvidenceOfASettledViewOpensNoHold(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0, 2, 3)
	c.deliver()
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0)
	c.deliver()
	c.wantAccused(accusation{1, qc.Proposal})
	wantAll(c, "holds", (*node).holds, 0)
	c.wantSilence()
}

func TestHoldThatOutlastsItsWindowIsSuspectedAndStillSettles(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.lose = signing(qc.CommitVote)
	c.contestFirstView()
	suspected := func(v *node) bool { return v.Status().Holds[0].Suspected }

	c.lose = anything
	c.run(holdWindow - 1)
	wantAll(c, "suspicion", suspected, false)
	c.run(1)
	wantAll(c, "suspicion", suspected, true)
	c.wantNoHalt()

	c.lose = nil
	c.run(aWhile)
	wantAll(c, "holds", (*node).holds, 0)
	c.wantSilence()
}

func TestHoldOutlastsARestart(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.lose = signing(qc.CommitVote)
	c.contestFirstView()
	for _, v := range c.running() {
		v.sync()
	}
	c.lose = anything
	c.powerCut()
	wantAll(c, "holds", (*node).holds, 1)
}

func TestKnownCulpritOpensAHoldInALaterViewToo(t *testing.T) {
	c, v := newSolo(t, 4)
	parent := c.genesis()
	for view := uint64(1); view <= 2; view++ {
		b := c.block(parent, view)
		c.say(3, c.share(3, qc.Vote, b), 0)
		c.say(3, c.share(3, qc.Vote, c.block(parent, view)), 0)
		c.want("holds before the QC", v.holds(), int(view)-1)
		c.say(2, news(c.qc(b)), 0)
		c.want("holds", v.holds(), int(view))
		parent = b
	}
	c.wantAccused(accusation{3, qc.Vote})
}

func TestHalvesSentToDifferentValidatorsAreBroughtTogether(t *testing.T) {
	const liar, away = 1, 6
	for _, kind := range []qc.Kind{qc.Proposal, qc.Vote, qc.CommitVote} {
		t.Run(kind.String(), func(t *testing.T) {
			c := newCluster(t, 7, puppets(liar))
			c.nodes[away].crash()
			a, b := c.block(c.genesis(), 1), c.block(c.genesis(), 1)
			if kind == qc.Proposal {
				c.say(liar, c.opening(a), 0)
				c.say(liar, c.opening(b), 2)
			} else {
				c.say(liar, c.share(liar, kind, a), 0)
				c.say(liar, c.share(liar, kind, b), 2)
				c.say(liar, c.opening(a), 0, 2, 3, 4, 5)
			}
			c.deliver()
			c.wantAccused(accusation{liar, kind})

			c.grow(0, 1) // which also syncs the evidence
			c.lose = anything
			c.powerCut()
			c.wantAccused(accusation{liar, kind})

			c.lose = nil
			c.nodes[away].start()
			c.run(aWhile)
			c.wantAccused(accusation{liar, kind})
			c.wantNoHalt()
			c.wantSilence()
		})
	}
}

func TestEvidenceAgainstOneCulpritIsBounded(t *testing.T) {
	c, v := newSolo(t, 4)
	for view := uint64(1); view <= 8; view++ {
		for range 20 {
			b := ledBy(3, c.block(c.genesis(), view))
			for _, kind := range []qc.Kind{qc.Proposal, qc.Vote, qc.CommitVote} {
				c.say(3, c.share(3, kind, b), 0)
			}
		}
	}
	c.wantAccused(accusation{3, qc.Proposal}, accusation{3, qc.Vote}, accusation{3, qc.CommitVote})
	c.want("records stored after the cluster file", len(v.journal[1:]), 3)
	c.wantAtMost("pairing checks", v.checks(), 4)
}

func TestFalseEvidenceIsRefused(t *testing.T) {
	const innocent, liar = 2, 3
	c, _ := newSolo(t, 4)
	a, b := c.block(c.genesis(), 1), c.block(c.genesis(), 1)
	vote := c.share(innocent, qc.Vote, a)
	forged, padded := c.share(liar, qc.Vote, b), *vote
	forged.Signer = innocent
	padded.Signature = append(append([]byte(nil), vote.Signature...), 0)

	for name, pair := range map[string][2]*qc.Share{
		"a forged half":             {vote, forged},
		"one vote twice":            {vote, vote},
		"one vote in two encodings": {vote, &padded},
		"votes of two views":        {vote, c.share(innocent, qc.Vote, c.block(a, 2))},
		"votes of two signers":      {vote, c.share(liar, qc.Vote, b)},
		"a vote and a commit vote":  {vote, c.share(innocent, qc.CommitVote, b)},
		"two timeouts of one view":  {c.timeout(innocent, 2, c.qc(c.genesis())).Share, c.timeout(innocent, 2, c.qc(a)).Share},
	} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			if v.receive(liar, &equivocation.Evidence{A: pair[0], B: pair[1]}) == nil {
				t.Fatal("the evidence was accepted")
			}
			// Nor does it help to relay the halves one by one.
			c.say(innocent, pair[0], 0)
			c.say(liar, pair[1], 0)
			c.wantAccused()
			c.wantNone("evidence", is[*equivocation.Evidence])
		})
	}
}

func TestForgedRelayDoesNotDisplaceAnHonestVote(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	forged := c.share(3, qc.Vote, c.block(c.genesis(), 1))
	forged.Signer = 2
	c.say(3, forged, 0, 1, 2)
	request := c.write(0)
	c.deliver()
	c.wantRan(request)
	c.wantAccused()
}

func TestValidatorThatMoreThanFContradictHalts(t *testing.T) {
	for name, late := range map[string]bool{"it attests first": false, "the others attest first": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 4)
			v := c.nodes[0]
			v.wrong, v.stalled = true, late
			c.write(1)
			c.run(time.Second)
			v.runLedger()
			c.run(time.Second)
			c.want("halt", v.Status().Halt, &replica.Halt{Diverged: 1})
			c.wantError("a write", v.Submit(c.request(1)), replica.ErrHalted)

			v.restart()
			c.run(time.Second)
			c.want("halt after a restart", v.Status().Halt, &replica.Halt{Diverged: 1})

			// The others carry on, and once its ledger is repaired it joins them.
			request := c.write(1)
			c.deliver()
			c.want("height of the halted validator", v.height(), 1)
			v.wrong = false
			v.restart()
			c.run(aWhile)
			c.wantNoHalt()
			c.wantRan(request)
		})
	}
}

func TestFLiarsCannotContradictAValidatorIntoHalting(t *testing.T) {
	c := newCluster(t, 7, puppets(5, 6))
	honest, wrongRoot := span(0, 5), qc.Hash{9}
	c.grow(0, 1)
	for height := uint64(1); height <= 2; height++ {
		for range 3 {
			c.say(5, c.attestation(5, height, wrongRoot), honest...)
			c.say(6, c.attestation(6, height, wrongRoot), honest...)
		}
		inAnothersName := c.attestation(6, height, wrongRoot)
		inAnothersName.Signer = 4
		c.say(6, inAnothersName, honest...)
	}
	c.grow(0, 1)
	c.run(time.Second)
	c.wantNoHalt()
	wantAll(c, "attested height", func(v *node) uint64 { return v.Status().Attested }, 2)
}
