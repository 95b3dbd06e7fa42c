package replica_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

func forEachSize(t *testing.T, story func(c *cluster, n int)) {
	for _, n := range []int{1, 2, 3, 4, 5, 7} {
		t.Run(fmt.Sprintf("n=%d", n), func(t *testing.T) { story(newCluster(t, n), n) })
	}
}

func TestLoneWriteCommitsInOneBlockWithoutATimer(t *testing.T) {
	forEachSize(t, func(c *cluster, n int) {
		// Each write finds another leader, and the last ones another distance from it.
		for i := range 2 * n {
			request := c.write(i / 2)
			c.deliver()
			c.wantRan(request)
			c.wantHeight(i + 1)
			c.wantSilence()
		}
	})
}

func TestLoneCommitCostsTwoPairingChecks(t *testing.T) {
	forEachSize(t, func(c *cluster, _ int) {
		for commits := 1; commits <= 3; commits++ {
			c.write(0)
			c.deliver()
			wantAll(c, "pairing checks", (*node).checks, 2*commits)
		}
	})
}

func TestWriteCommitsUnderRealSignatures(t *testing.T) {
	c := newCluster(t, 4, realKeys)
	request := c.write(0)
	c.deliver()
	c.wantRan(request)

	c.nodes[2].crash()
	c.grow(0, 1)
	c.wantHeight(2)
}

func TestBlockIsFinalThreeDelaysAfterItsProposalAndTheNextStartsAfterTwo(t *testing.T) {
	c := newCluster(t, 4)
	first := c.write(1) // to the leader, which proposes at once
	c.hop()             // the proposal
	second := c.write(2)
	c.wantNone("the second proposal", signing(qc.Proposal, 2))

	c.hop() // votes
	c.want("parent of the second block", c.proposed(2).Parent, c.proposed(1).Hash)
	c.want("batches in the second block", len(c.proposed(2).Batches), 1)
	c.wantHeight(0)

	c.hop() // commit votes
	c.wantHeight(1)
	c.hop()
	c.hop()
	c.wantHeight(2)
	c.wantRan(first, second)
	c.wantSilence()
}

func TestQCAloneNeverReachesTheLedger(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = signing(qc.CommitVote)
	request := c.write(0)
	c.run(time.Second)
	c.proposed(4)
	c.wantHeight(0)

	// One commit certificate makes all the ancestors final.
	c.lose = nil
	c.run(aWhile)
	c.wantRan(request)
	c.wantSilence()
}

func TestQuorumCommitsAndOneFewerDoesNot(t *testing.T) {
	forEachSize(t, func(c *cluster, n int) {
		quorum := c.set.Quorum()
		for _, v := range c.nodes[quorum:] {
			v.crash()
		}
		c.grow(0, 2*n)
		if n == 1 {
			return
		}
		c.nodes[quorum-1].crash()
		request := c.write(0)
		c.run(aWhile)
		c.want("runs without a quorum", c.nodes[0].ran(request), 0)

		c.nodes[quorum-1].start()
		c.run(aWhile)
		c.wantRan(request)
		c.wantSilence()
	})
}

func TestDeadLeaderIsPassedOver(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	c.grow(0, 6)
	c.log = nil
	c.grow(0, 40)
	c.wantNone("a timeout", signing(qc.Timeout))
}

func TestReceiptCostsOneCheckWhenWanted(t *testing.T) {
	c := newCluster(t, 4)
	v := c.nodes[0]
	c.grow(0, 3)
	c.wantNone("an attestation that nobody wants", signing(qc.Attestation))
	before := v.checks()

	v.WantReceipt(v.now(), 2)
	v.flush()
	c.deliver()
	c.want("pairing checks", v.checks()-before, 1)
	c.wantError("the attestation", c.set.Verify(v.attested, qc.Attestation), nil)
	c.want("attested root", v.attested.Hash, v.history.Statement().Hash)

	c.log = nil
	c.grow(1, 1)
	c.want("attestations of the next block", len(c.sent(signing(qc.Attestation))), 4*3)
}

func TestBlockFromTheFutureWaitsForTheClock(t *testing.T) {
	c, _ := newSolo(t, 4)
	const beyond = viewTimeout / 2
	b := altered(c.block(c.genesis(), 1), func(b *chain.Block) {
		b.Time = c.now.Add(time.Duration(c.limits.Drift) + beyond).UnixNano()
	})
	c.say(1, c.opening(b), 0)
	c.run(beyond - 1)
	c.wantNone("a vote", signing(qc.Vote))
	c.run(1)
	c.wantSent("a vote", signing(qc.Vote, 1))
}

func TestLeaderWithAFastClockLosesItsView(t *testing.T) {
	c := newCluster(t, 4)
	c.nodes[1].skew = time.Hour
	request := c.write(0)
	c.run(aWhile)
	c.wantRan(request)
	c.wantNone("a vote for the early block", signing(qc.Vote, 1).and(from(0, 2, 3)))
	c.want("view of the first final block", c.nodes[0].applied[0].Block.View, uint64(2))
}

func TestLeaderWithASlowClockStillProposesAfterItsParent(t *testing.T) {
	c := newCluster(t, 4)
	c.nodes[2].skew = -time.Duration(c.limits.Drift) / 2
	c.grow(0, 2)
	c.want("time of the second block", c.proposed(2).Time, c.proposed(1).Time+1)
	c.wantNone("a timeout", signing(qc.Timeout))
}

func TestBlockAtTheEdgeOfTheDriftDoesNotCostTheNextLeaderItsView(t *testing.T) {
	c := newCluster(t, 7, puppets(1))
	c.nodes[2].skew = -viewTimeout / 4
	edge := altered(c.block(c.genesis(), 1), func(b *chain.Block) {
		b.Time = c.now.Add(time.Duration(c.limits.Drift)).UnixNano()
	})
	c.say(1, c.opening(edge), 0, 2, 3, 4, 5, 6)
	c.deliver()
	request := c.write(0)
	c.run(viewTimeout / 2)
	c.wantRan(request)
}

func TestOnlyAWellFormedBlockGetsAVote(t *testing.T) {
	changes := map[string]func(b, parent *chain.Block){
		"sound":                nil,
		"as old as its parent": func(b, parent *chain.Block) { b.Time = parent.Time },
		"skips a height":       func(b, _ *chain.Block) { b.Height++ },
		"of another parent":    func(b, _ *chain.Block) { b.Parent[0]++ },
		"misdates its parent":  func(b, _ *chain.Block) { b.ParentView-- },
		"of another leader":    func(b, _ *chain.Block) { b.Leader = 3 },
		"names a lost batch":   func(b, _ *chain.Block) { b.Batches = chain.Hashes{{7}} },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			c, _ := newSolo(t, 4)
			parent := c.block(c.genesis(), 1)
			c.say(1, c.opening(parent), 0)
			b := c.block(parent, 2)
			if change != nil {
				b = altered(b, func(b *chain.Block) { change(b, parent) })
			}
			c.say(b.Leader, c.proposal(b, c.qc(parent), nil), 0)
			c.run(aWhile)
			c.want("voted", len(c.sent(signing(qc.Vote, 2))) > 0, change == nil)
		})
	}
}

func TestProposalOfAnUnexpectedLeaderIsLookedAtAgainWhenTheFinalBlockMoves(t *testing.T) {
	c, v := newSolo(t, 4)
	// View 1 was skipped. Those who have the next block final pass validator 1 over, and expect 2 to lead view 7.
	afterSkip := c.block(c.genesis(), 2)
	b := ledBy(2, c.block(afterSkip, 7))
	c.say(2, c.proposal(b, c.qc(afterSkip), c.tc(6, c.qc(afterSkip))), 0)
	c.say(2, blocks(afterSkip), 0)
	c.want("view, from the proposal's certificates", v.view(), 7)
	c.wantNone("a vote", signing(qc.Vote))
	c.wantAccused()

	c.say(3, &message.Certificates{Commit: c.commit(afterSkip)}, 0)
	c.want("vote", c.wantSent("a vote", signing(qc.Vote, 7)), c.share(0, qc.Vote, b))
}
