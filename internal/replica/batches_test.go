package replica_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	quota        = 1024 // batches that one validator may have pending with another
	ledgerWindow = 8    // blocks that a ledger may lag
)

// flood hands a validator new batches of an origin straight from sender, and returns them.
func (c *cluster) flood(v *node, sender, origin, count int) []*chain.Batch {
	c.Helper()
	request := c.request(1)
	batches := make([]*chain.Batch, count)
	for i := range batches {
		batches[i] = c.batch(origin, request)
		c.wantError("a batch", v.Receive(c.now, sender, batches[i]), nil)
	}
	return batches
}

func TestRequestsOfOneFlushShareABatch(t *testing.T) {
	c := newCluster(t, 4)
	requests := []*chain.Request{c.request(1), c.request(2), c.request(3)}
	for _, request := range requests {
		c.wantError("a write", c.nodes[0].Submit(request), nil)
	}
	c.nodes[0].flush()
	c.deliver()
	c.wantRan(requests...)
	c.want("batches sent to a peer", len(c.sent(to(1).and(is[*chain.Batch]))), 1)
}

func TestBatchIsSentAgainUntilItIsApplied(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = is[*chain.Batch]
	request := c.write(0)
	for range 3 {
		c.log = nil
		c.run(2 * time.Second)
		c.wantSent("the batch again", from(0).and(is[*chain.Batch]))
	}
	c.lose = nil
	c.run(aWhile)
	c.wantRan(request)
	c.wantSilence()
}

func TestOriginAnnouncesAnOldBatchThoughItNeverTimesOut(t *testing.T) {
	c, v := newSolo(t, 4)
	c.write(0)
	batch := c.wantSent("the batch", is[*chain.Batch]).(*chain.Batch)
	for range 2 * time.Second / (viewTimeout / 2) {
		c.say(1, &message.Certificates{TC: c.tc(v.Status().View, c.qc(c.genesis()))}, 0)
		c.run(viewTimeout / 2)
	}
	c.wantNone("a timeout", signing(qc.Timeout))
	c.want("announcement", c.wantSent("an announcement", is[*message.Announce]), &message.Announce{Batches: chain.Hashes{batch.Digest}})
}

func TestNextHonestLeaderOrdersWhatALiarLeftOut(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	request := c.write(0)
	c.deliver()
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0, 2, 3)
	c.deliver()
	c.wantRan(request)
	c.wantHeight(2)
}

func TestBatchThatReachedOnlyOneValidatorDoesNotKeepItAwake(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	batch := c.batch(3)
	c.say(3, batch, 0)
	c.run(2 * viewTimeout) // it passes the batch on when it times out
	c.wantRan(batch.Requests...)
	c.wantSilence()
}

func TestOriginPastItsQuotaCrowdsOutOnlyItself(t *testing.T) {
	c, v := newSolo(t, 4)
	c.flood(v, 3, 3, 2*quota)
	c.want("batches held", v.Footprint().Batches, quota)
	c.say(2, c.batch(2), 0)
	c.want("batches held", v.Footprint().Batches, quota+1)
}

func TestReplayByAnotherValidatorLeavesTheOriginsQuotaAlone(t *testing.T) {
	c, v := newSolo(t, 4)
	c.flood(v, 3, 2, 2*quota)
	c.want("batches held", v.Footprint().Batches, quota)
	c.flood(v, 2, 2, quota)
	c.want("batches held", v.Footprint().Batches, 2*quota)
}

func TestFinalBatchIsNotOrderedAgainWhenReplayed(t *testing.T) {
	c := newCluster(t, 4)
	c.grow(0, 2) // the second block syncs the first
	c.powerCut()
	c.run(aWhile)
	batch := c.nodes[0].applied[0].Batches[0]
	c.say(3, batch, 0, 1, 2)
	c.say(3, &message.Announce{Batches: chain.Hashes{batch.Digest}}, 0, 1, 2)
	c.wantSilence()
	c.wantRan(batch.Requests...)
}

func TestLeaderTakesFromOriginsInTurn(t *testing.T) {
	c := newCluster(t, 4, puppets(0, 2, 3), func(c *cluster) { c.limits.BlockOps = 7 })
	leader := c.nodes[1]
	greedy := c.flood(leader, 3, 3, 100)
	modest := slices.Concat(c.flood(leader, 0, 0, 1), c.flood(leader, 2, 2, 2))
	leader.flush()

	picked := c.proposed(1).Batches
	c.want("batches in the block", len(picked), 7)
	for _, batch := range append(modest, greedy[:4]...) {
		if !slices.Contains(picked, batch.Digest) {
			t.Errorf("the block lacks an early batch of validator %d", batch.Origin)
		}
	}
}

func TestBatchThatFillsABlockIsNotCrowdedOutBySmallOnes(t *testing.T) {
	c := newCluster(t, 4, func(c *cluster) { c.limits.BlockOps = 4 })
	large := c.batch(3, c.request(4))
	for _, batch := range c.flood(c.nodes[2], 2, 2, 100) {
		c.say(2, batch, 0, 1, 3)
	}
	c.say(3, large, 0, 1, 2, 3)
	c.deliver()
	early := c.nodes[0].applied[:3*len(c.nodes)]
	if !slices.ContainsFunc(early, func(f replica.Final) bool { return slices.Contains(f.Block.Batches, large.Digest) }) {
		t.Fatalf("the large batch is in none of the first %d blocks", len(early))
	}
}

func TestBatchThatABlockNamesIsFetchedPastTheQuota(t *testing.T) {
	for name, final := range map[string]bool{"proposed": false, "final": true} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			over := c.flood(v, 1, 1, quota+1)[quota]
			b := c.block(c.genesis(), 1, over)
			if final {
				c.say(1, news(c.commit(b)), 0)
			}
			c.say(1, c.opening(b), 0)
			c.run(viewTimeout / 2)
			c.want("first fetch", c.sent(is[*message.FetchBatches])[0], packet{0, 1, &message.FetchBatches{Batches: b.Batches}})
			c.say(1, over, 0)
			if final {
				c.wantHeight(1)
			} else {
				c.wantSent("a vote", signing(qc.Vote, 1))
			}
		})
	}
}

func TestBatchPastTheQuotaGoesWithItsAbandonedBlock(t *testing.T) {
	c, v := newSolo(t, 4)
	over := c.flood(v, 1, 1, quota+1)[quota]
	c.say(1, c.opening(c.block(c.genesis(), 1, over)), 0)
	c.say(1, over, 0)
	c.want("batches held", v.Footprint().Batches, quota+1)

	winner := c.block(c.genesis(), 2)
	c.say(2, news(c.commit(winner)), 0)
	c.say(2, blocks(winner), 0)
	c.want("batches held", v.Footprint().Batches, quota)
	saved, _ := v.disk.Saved()
	c.want("open blocks and batches on disk", len(saved.Blocks)+len(saved.Batches), 0)
}

func TestBatchesPastTheQuotaFillOnlyAFewUncommittedBlocks(t *testing.T) {
	const few = 4
	c, v := newSolo(t, 7, func(c *cluster) { c.limits.BlockBytes = c.batch(1).Size() + 8 })
	parent := c.genesis()
	for _, over := range c.flood(v, 1, 1, quota+few+1)[quota:] {
		b := c.block(parent, parent.View+1, over)
		c.say(b.Leader, c.proposal(b, c.qc(parent), nil), 0)
		c.say(1, over, 0)
		parent = b
	}
	c.wantSent("a vote", signing(qc.Vote, few))
	c.wantNone("one vote more", signing(qc.Vote, few+1))
}

func TestBlockOverTheLimitGetsNoVote(t *testing.T) {
	c, _ := newSolo(t, 4, func(c *cluster) { c.limits.BlockOps = 3 })
	batches := []*chain.Batch{c.batch(1, c.request(2)), c.batch(1, c.request(2)), c.batch(1)}
	c.say(1, batches[0], 0)
	c.say(1, batches[1], 0)
	c.say(1, c.opening(c.block(c.genesis(), 1, batches...)), 0)
	c.run(viewTimeout / 2)
	c.wantNone("a fetch of the rest", is[*message.FetchBatches])
	c.say(1, batches[2], 0)
	c.wantNone("a vote", signing(qc.Vote))
}

func TestValidatorWhoseLedgerLagsIsBusyAndTakesOnNoContent(t *testing.T) {
	c := newCluster(t, 4)
	v := c.nodes[0]
	v.stalled = true
	c.grow(1, ledgerWindow-1)
	c.want("behind", v.Status().Behind, false)
	c.grow(1, 1)
	c.wantError("a write", v.Submit(c.request(1)), replica.ErrBusy)

	c.log = nil
	c.grow(1, 6)
	content := map[qc.Hash]bool{}
	for _, final := range c.nodes[1].applied {
		content[final.Block.Hash] = len(final.Batches) > 0
	}
	c.wantNone("a signature for content", signing(qc.Vote).and(from(0)).and(func(p packet) bool { return content[shareOf(p.Message).Hash] }))
	c.wantSent("a vote for an empty block", signing(qc.Vote).and(from(0)))
	c.want("blocks waiting for the ledger", len(v.backlog), ledgerWindow)

	v.runLedger()
	c.run(aWhile)
	c.grow(0, 1)
	c.wantHeight(c.nodes[1].height())
}

func TestClusterOfLaggingLedgersResumesWhenTheyCatchUp(t *testing.T) {
	c := newCluster(t, 4)
	var requests []*chain.Request
	for _, v := range c.nodes {
		v.stalled = true
	}
	for range ledgerWindow - 1 {
		requests = append(requests, c.write(0))
		c.deliver()
	}
	for id := range c.nodes {
		requests = append(requests, c.write(id), c.write(id))
	}
	c.run(time.Second)
	wantAll(c, "blocks waiting for the ledger", func(v *node) int { return len(v.backlog) }, ledgerWindow)

	for _, v := range c.nodes {
		v.runLedger()
	}
	c.run(aWhile)
	c.wantRan(requests...)
	c.wantSilence()
}

func TestValidatorWithoutAQuorumTakesABoundedAmountOfWork(t *testing.T) {
	c, v := newSolo(t, 4)
	large := chain.NewRequest(c.set.Cluster, agentKey, [16]byte{}, 0, [][]byte{make([]byte, 1<<20)})
	for taken := 0; !errors.Is(v.Submit(large), replica.ErrBusy); taken++ {
		c.wantAtMost("mebibytes taken", taken, 16)
		v.flush()
	}
}

func TestNobodyWaitsForTheBatchesOfOneThatWithholdsThem(t *testing.T) {
	c, _ := newSolo(t, 7)
	parent, asked := c.genesis(), is[*message.FetchBatches]
	propose := func() *chain.Batch {
		batch := c.batch(6)
		b := c.block(parent, parent.View+1, batch)
		c.log = nil
		c.say(b.Leader, c.proposal(b, c.qc(parent), nil), 0)
		parent = b
		return batch
	}
	first := propose()
	c.wantNone("a fetch of what may be on its way", asked)
	c.say(5, first, 0)

	second := propose()
	c.wantSent("a fetch from the one that had the last", match(asked).and(to(5)))
	c.say(5, second, 0)

	c.say(6, second, 0) // so it was only slow
	propose()
	c.wantNone("a fetch of what may be on its way", asked)
}

// A liar can become the first to be asked, and send its batch to the leader alone. Going round the others would outlast the view.
func TestLeaderIsAskedNextWhenTheLastSourceFails(t *testing.T) {
	c, _ := newSolo(t, 10)
	first := c.batch(9)
	parent := c.block(c.genesis(), 1, first)
	c.say(1, c.opening(parent), 0)
	c.say(3, first, 0)

	c.log = nil
	c.say(2, c.proposal(c.block(parent, 2, c.batch(9)), c.qc(parent), nil), 0)
	c.run(viewTimeout / 2)
	c.wantSent("a fetch from the last source", match(is[*message.FetchBatches]).and(to(3)))
	c.wantSent("a fetch from the leader", match(is[*message.FetchBatches]).and(to(2)))
}

func TestALeaderLeavesItsOwnLargeBatchesToOthersUnlessThereIsNothingElse(t *testing.T) {
	for others := range 2 {
		c := newCluster(t, 4, puppets(0, 2, 3))
		leader, theirs := c.nodes[1], c.batch(2)
		for i := range 2 {
			large := chain.NewRequest(c.set.Cluster, chaintest.AgentKey("admin"), [16]byte{byte(i)}, 1, [][]byte{make([]byte, 1<<20)})
			c.wantError("a large request", leader.Submit(large), nil)
		}
		if others > 0 {
			c.wantError("another's batch", leader.Receive(leader.now(), 2, theirs), nil)
		}
		leader.flush()
		named := c.proposed(1).Batches
		c.want("batches named", len(named), 1)
		c.want("it is the other's", named[0] == theirs.Digest, others > 0)
	}
}

func TestACongestedLeaderLetsABlockFillForAMoment(t *testing.T) {
	const longest = viewTimeout / 20
	for name, want := range map[string]struct {
		parentBatches    int
		congested, waits time.Duration
	}{
		"with cores to spare": {2, 0, 0},
		"after a lone write":  {1, viewTimeout, 0},
		"until it eases":      {2, longest / 3, longest / 3},
		"but not for long":    {2, viewTimeout, longest},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 4, puppets(0, 1, 3))
			leader := c.nodes[2]
			var batches []*chain.Batch
			for i := range want.parentBatches + 1 {
				batches = append(batches, c.batch(1))
				c.say(1, batches[i], 2)
			}
			parent := c.block(c.genesis(), 1, batches[1:]...)
			c.say(1, c.proposal(parent, c.qc(c.genesis()), nil), 2)
			c.deliver()
			leader.crowded = want.congested > 0
			c.say(1, news(c.qc(parent, 0, 1, 3)), 2)
			c.deliver()
			if want.waits > 0 {
				c.run(want.waits - 1)
				c.wantNone("a proposal", signing(qc.Proposal, 2))
				leader.crowded = want.congested > want.waits
				c.run(time.Millisecond)
			}
			c.want("batches named", len(c.proposed(2).Batches), 1)
		})
	}
}

func TestABatchThatLeadersLeaveOutOfEmptyBlocksIsForgottenInTime(t *testing.T) {
	c, v := newSolo(t, 7)
	c.say(1, c.batch(1), 0)
	parent := c.genesis()
	for _, step := range []struct {
		wait time.Duration
		held int
	}{{time.Second, 1}, {aWhile, 0}} {
		c.run(step.wait)
		parent = c.block(parent, parent.View+1)
		c.say(2, news(c.commit(parent)), 0)
		c.say(2, blocks(parent), 0)
		c.want("batches held", v.Footprint().Batches, step.held)
	}
}
