package replica_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

func fetchOf(b *chain.Block) *message.FetchBlock {
	return &message.FetchBlock{Hash: b.Hash, Height: b.Height}
}

func TestCertificateBeforeItsParentWaitsWhileThatHashIsFetchedPeerAfterPeer(t *testing.T) {
	c, v := newSolo(t, 7)
	parent := c.block(c.genesis(), 1)
	child := c.block(parent, 2)
	c.say(2, c.proposal(child, c.qc(parent), nil), 0)
	c.say(2, &message.Certificates{QC: c.qc(child), Commit: c.commit(child)}, 0)
	c.run(time.Second)
	c.wantHeight(0)

	fetches := c.sent(is[*message.FetchBlock])
	if len(fetches) < 12 {
		t.Fatalf("%d fetches, want two rounds of the six peers", len(fetches))
	}
	for i, p := range fetches {
		c.want("fetch", p.Message, fetchOf(parent))
		c.want("peer asked", p.to, (fetches[0].to+i-1)%6+1)
	}

	c.say(4, blocks(c.block(c.genesis(), 1)), 0)
	c.want("blocks held after a wrong answer", v.Footprint().Blocks, 1)
	c.say(5, blocks(parent), 0)
	c.wantHeight(2)
	c.want("certificates waiting", v.Footprint().Certificates, 0)
	c.wantSilence()
}

func TestWorkGoesOnWhileAParentIsMissing(t *testing.T) {
	c := newCluster(t, 7)
	v := c.nodes[6]
	c.lose = signing(qc.Proposal, 1).or(is[*message.Blocks]).and(to(6))
	first := c.write(0)
	c.run(viewTimeout / 2)
	c.want("height without the first block", v.height(), 0)

	// It takes requests, follows the views and commit-votes, but applies nothing.
	second := c.write(6)
	c.deliver()
	c.want("runs elsewhere", c.nodes[0].ran(second), 1)
	c.want("view", v.view(), c.nodes[0].view())
	c.wantSent("a commit vote", signing(qc.CommitVote, 2).and(from(6)))
	c.want("height without the first block", v.height(), 0)

	c.lose = nil
	c.run(aWhile)
	c.wantRan(first, second)
	c.wantSilence()
}

func TestPeerServesABlockWhetherOpenOrLongFinal(t *testing.T) {
	c := newCluster(t, 4)
	c.grow(0, 300)
	c.lose = signing(qc.CommitVote)
	c.write(0)
	c.deliver()
	applied := c.nodes[0].applied
	for _, b := range []*chain.Block{applied[0].Block, applied[299].Block, c.proposed(301)} {
		c.log = nil
		c.say(3, fetchOf(b), 0)
		c.want("answer", c.wantSent("the block", is[*message.Blocks]), blocks(b))
	}
}

func TestCertificateAheadOfOurViewMovesTheViewBeforeItsBlocksCome(t *testing.T) {
	c, v := newSolo(t, 4)
	parent := c.block(c.genesis(), 1)
	ahead := c.block(parent, 41)
	c.say(1, news(c.qc(ahead)), 0)
	c.want("view", v.view(), 42)

	c.run(viewTimeout / 2)
	c.want("fetch", c.wantSent("a fetch", is[*message.FetchBlock]), fetchOf(ahead))
	c.say(1, blocks(ahead), 0)
	c.want("fetch", c.wantSent("a fetch", is[*message.FetchBlock]), fetchOf(parent))

	next := c.block(ahead, 42)
	c.say(2, c.proposal(next, c.qc(ahead), nil), 0)
	c.wantNone("a vote before the ancestors are held", signing(qc.Vote))
	c.say(1, blocks(parent), 0)
	c.wantSent("a vote", signing(qc.Vote, 42))
	c.wantHeight(0)
}

func TestFinalBlockWaitsForItsBatches(t *testing.T) {
	c, _ := newSolo(t, 4)
	batch := c.batch(2)
	b := c.block(c.genesis(), 1, batch)
	c.say(1, news(c.commit(b)), 0)
	c.say(1, blocks(b), 0)
	c.want("fetch", c.wantSent("a fetch", is[*message.FetchBatches]), &message.FetchBatches{Batches: b.Batches})
	c.wantHeight(0)
	c.say(1, batch, 0)
	c.wantRan(batch.Requests...)
}

func TestCertificateOfAStaleValidatorSetCountsForNothing(t *testing.T) {
	// Three of the old four were a quorum then, and are a minority of today's seven.
	c, v := newSolo(t, 7, func(c *cluster) { c.set = setOf(2, c.set.Verifier) })
	old := c.forger
	verifier, _ := qctest.Model(4)
	old.set = setOf(1, verifier)
	b := old.block(old.genesis(), 1)

	c.wantError("the old QC", v.receive(1, news(old.qc(b))), replica.ErrOtherEpoch)
	c.wantError("the old commit certificate", v.receive(1, news(old.commit(b))), replica.ErrOtherEpoch)
	relabelled := old.commit(b)
	relabelled.Epoch = 2
	c.wantError("the same, relabelled", v.receive(1, news(relabelled)), qc.ErrInvalid)

	c.want("view", v.view(), 1)
	c.want("footprint", v.Footprint(), replica.Footprint{})
	c.wantSilence()
}

func TestValidatorWithAStaleSetAppliesNothingAndStopsNobody(t *testing.T) {
	c := newCluster(t, 4, func(c *cluster) { c.nodes[0].ownSet, c.set = c.set, setOf(2, c.set.Verifier) })
	c.grow(1, 5)
	c.run(time.Second)
	c.want("height under the stale set", c.nodes[0].height(), 0)
	c.want("view under the stale set", c.nodes[0].view(), 1)
	c.wantNoHalt()
	c.wantAccused()
	if len(c.refusals) == 0 {
		t.Fatal("nobody refused a message of the other epoch")
	}
	c.refusals = nil
}

func TestMessagesOfTheLastEpochCountForNothingUnderTheSameKeys(t *testing.T) {
	old := newCluster(t, 4, puppets(1))
	old.contestFirstView()
	old.grow(0, 5)
	old.run(time.Second)

	c, v := newSolo(t, 4, func(c *cluster) { c.set = setOf(2, c.set.Verifier) })
	for _, p := range old.sent(to(0)) {
		if !is[*chain.Batch](p) { // batches bind no epoch
			c.run(time.Minute) // so that the sender is not still muted
			_ = v.receive(p.from, p.Message)
		}
	}
	c.want("status", v.Status(), replica.Status{Position: replica.Position{Epoch: v.Epoch(), View: 1, Leader: 1, Signing: true, Idle: true}})
	c.want("footprint", v.Footprint(), replica.Footprint{})
	c.want("records stored after the cluster file", len(v.journal[1:]), 0)
}

func TestReplayingAnAbandonedBranchHaltsNobody(t *testing.T) {
	c := newCluster(t, 4, puppets(1))
	honest := []int{0, 2, 3}
	// The liar keeps its own vote back, so that it alone can make a QC for its block.
	abandoned := c.block(c.genesis(), 1)
	c.say(1, c.opening(abandoned), 0, 2)
	c.grow(0, 2)
	c.want("parent of the first final block", c.nodes[0].applied[0].Block.ParentView, uint64(0))
	hidden := c.qc(abandoned, 0, 1, 2)

	history := c.sent(anything)
	replay := func() {
		c.say(1, news(hidden), honest...)
		c.say(1, blocks(abandoned), honest...)
		c.say(1, c.opening(abandoned), honest...)
		c.flight = append(c.flight, history...)
		c.run(aWhile)
		c.wantNoHalt()
		c.wantAccused()
		c.wantSilence()
	}
	replay()
	c.wantHeight(2)
	c.powerCut()
	replay()
	c.grow(0, 1)
}

func TestAbandonedBranchThatIsLongerThanTheFinalOneHaltsNobody(t *testing.T) {
	c, v := newSolo(t, 4)
	first := c.block(c.genesis(), 1)
	second := c.block(first, 2)
	c.say(1, c.opening(first), 0)
	c.say(3, news(c.qc(second)), 0)

	final := c.block(c.genesis(), 5)
	c.say(1, &message.Certificates{QC: c.qc(final), Commit: c.commit(final)}, 0)
	c.say(1, blocks(final), 0)
	c.say(3, news(c.qc(second)), 0)
	c.say(3, blocks(second, first), 0)
	c.wantNoHalt()
	c.wantHeight(1)
	c.want("open blocks", v.Footprint().Blocks, 0)
	c.wantSilence()
}
