package replica_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// Each story leaves a validator one reason to work, or something that only looks like one.

func TestClusterWithoutWorkIsSilent(t *testing.T) {
	forEachSize(t, func(c *cluster, _ int) {
		c.wantSilence()
		c.powerCut()
		c.wantSilence()
		wantAll(c, "view", (*node).view, 1)
	})
}

func TestPendingBatchOutlastsADeadLeader(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	request := c.write(0)
	c.run(viewTimeout - 1)
	c.wantNone("a timeout", signing(qc.Timeout))
	c.run(1)
	c.wantRan(request)
	c.wantSilence()
}

func TestCertifiedContentIsCommittedThoughNoBatchIsPending(t *testing.T) {
	c := newCluster(t, 4, puppets(2))
	c.grow(0, 1)
	first := c.nodes[0].applied[0]

	// A batch that is final already is not pending, even if a block names it again.
	c.lose = signing(qc.CommitVote, 2)
	c.say(2, c.proposal(c.block(first.Block, 2, first.Batches...), c.qc(first.Block, 0, 1, 3), nil), 0, 1, 3)
	c.run(aWhile)
	c.wantHeight(3)
	c.wantSilence()
}

func TestCertifiedBlockThatIsMissingMayHaveContent(t *testing.T) {
	c, _ := newSolo(t, 4)
	c.say(1, news(c.qc(c.block(c.genesis(), 1))), 0)
	c.run(viewTimeout)
	c.wantSent("a timeout", signing(qc.Timeout, 2))
}

func TestCertifiedEmptyBlockIsLeftUncommitted(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.lose = signing(qc.CommitVote)
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0, 2, 3)
	c.deliver()
	wantAll(c, "view", (*node).view, 2)
	c.wantSilence()
	c.wantHeight(0)
}

func TestLeadersProposalStartsTheTimerEvenWithoutOurVote(t *testing.T) {
	c, _ := newSolo(t, 4)
	c.say(1, c.opening(c.block(c.genesis(), 1, c.batch(1))), 0) // its batch never comes
	c.run(viewTimeout)
	c.wantNone("a vote", signing(qc.Vote))
	c.wantSent("a timeout", signing(qc.Timeout, 1))
}

func TestProposalWhoseBlockIsFinalIsNoWork(t *testing.T) {
	c, v := newSolo(t, 4)
	batch := c.batch(1)
	b := c.block(c.genesis(), 1, batch)
	c.say(1, c.opening(b), 0)
	c.say(1, news(c.commit(b)), 0) // without the QC, which would end the view
	c.say(1, batch, 0)
	c.wantHeight(1)
	c.want("fetches", v.Footprint().Fetches, 0)
	c.wantSilence()
}

func TestOurVoteRunsTheTimerAfterARestart(t *testing.T) {
	c, v := newSolo(t, 4)
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0)
	v.restart()
	c.run(viewTimeout)
	c.wantSent("a timeout", signing(qc.Timeout, 1))
}

func TestProposalOfAnotherThanTheLeaderWakesNobody(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	c.say(3, c.opening(ledBy(3, c.block(c.genesis(), 1))), 0, 1, 2)
	c.wantSilence()
}

func TestOneTimeoutFromAPeerStartsTheTimer(t *testing.T) {
	c, _ := newSolo(t, 4)
	c.say(3, c.timeout(3, 1, c.qc(c.genesis())), 0)
	c.run(viewTimeout - 1)
	c.wantNone("a timeout", signing(qc.Timeout))
	c.run(1)
	c.wantSent("a timeout", signing(qc.Timeout, 1))
}

func TestLeaderAnswersATimeoutWithABlockAtOnce(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	c.say(3, c.timeout(3, 1, c.qc(c.genesis())), 0, 1, 2)
	c.deliver()
	c.wantHeight(1)
	c.wantSilence()
}

func TestOurTimeoutIsSentAgainAfterARestart(t *testing.T) {
	c, v := newSolo(t, 4)
	c.write(0)
	c.run(viewTimeout)
	v.restart() // which forgets the batch, since no block named it
	for range 3 {
		c.log = nil
		c.run(time.Second)
		c.wantSent("the timeout again", signing(qc.Timeout, 1))
	}
}

func TestOpenHoldAsksForABlockToSettleIt(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.lose = signing(qc.CommitVote, 1)
	c.contestFirstView()
	wantAll(c, "holds", (*node).holds, 1)

	c.run(viewTimeout)
	wantAll(c, "holds", (*node).holds, 0)
	c.wantHeight(2)
	c.wantSilence()
}

func TestRunningLeaseGetsOneBlockASecondUntilItEnds(t *testing.T) {
	forEachSize(t, func(c *cluster, _ int) {
		lease := func(tick time.Duration) {
			for _, v := range c.nodes {
				v.tick = tick
			}
		}
		lease(time.Second)
		c.grow(0, 1)
		for height := 1; height <= 10; height++ {
			c.run(time.Second - 1)
			c.wantHeight(height)
			c.run(1)
			c.wantHeight(height + 1)
		}
		lease(0)
		c.run(time.Second)
		c.wantHeight(12)
		c.wantSilence()
	})
}

func TestDeadlineWaitsForTheLedgerToRunTheLastTick(t *testing.T) {
	c := newCluster(t, 1)
	v := c.nodes[0]
	v.tick = time.Second
	c.grow(0, 1)
	v.stalled = true
	c.run(aWhile)
	c.want("final height", v.Status().Final, uint64(2))
}

func TestLeaderWhoseViewATCOpenedProposesAtOnce(t *testing.T) {
	c := newCluster(t, 4)
	c.say(0, &message.Certificates{TC: c.tc(1, c.qc(c.genesis()))}, 2)
	c.want("batches", c.proposed(2).Batches, chain.Hashes{})
	c.deliver()
	c.wantHeight(1)
	c.wantSilence()
}

func TestLeaderWhoseViewATCOpenedDoesNotWaitForCommitVotes(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = signing(qc.CommitVote)
	c.write(0)
	c.deliver()
	c.wantNone("an empty block while commit votes may come", signing(qc.Proposal, 2))
	c.say(0, &message.Certificates{TC: c.tc(2, c.qc(c.proposed(1)))}, 3)
	c.want("parent", c.proposed(3).Parent, c.proposed(1).Hash)
}

func TestTimeoutsOfMoreThanFAreJoinedAtOnce(t *testing.T) {
	c, _ := newSolo(t, 7)
	for peer := 1; peer <= 3; peer++ {
		c.wantNone("a timeout", signing(qc.Timeout))
		c.say(peer, c.timeout(peer, 1, c.qc(c.genesis())), 0)
	}
	c.wantSent("a timeout", signing(qc.Timeout, 1))
}
