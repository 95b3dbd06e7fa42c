package replica_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

func TestShortGapIsFetchedBlockByBlock(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	c.grow(0, 5)
	c.nodes[3].start()
	c.run(viewTimeout / 2)
	c.wantHeight(c.nodes[0].height())
	c.wantNone("a fetch of a range", is[*message.FetchRange])
	c.run(aWhile)
	c.wantSilence()
}

func TestLongGapIsFetchedInRangesFromOnePeerAfterAnother(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	c.grow(0, 300)
	v := c.nodes[3]
	c.log, c.delay = nil, is[*message.FetchRange]
	c.run(time.Second)
	v.start()
	c.run(viewTimeout)
	c.wantError("a write while behind", v.Submit(c.request(1)), replica.ErrBusy)

	c.release()
	c.deliver()
	c.wantHeight(c.nodes[0].height())
	ranges := c.sent(is[*message.FetchRange])
	c.want("ranges", len(ranges), 3)
	for i, p := range ranges {
		c.want("range", p, packet{3, (ranges[0].to + i) % 3, &message.FetchRange{From: uint64(1 + 128*i)}})
	}
	c.wantAtMost("fetches of single blocks", len(c.sent(is[*message.FetchBlock])), 3)

	// It is a full member again: without it there is no quorum now.
	c.nodes[1].crash()
	c.grow(3, 4)
}

func TestRangeEndsOnlyAtABlockWithACommitCertificateOfItsOwn(t *testing.T) {
	// More blocks share one commit certificate than fit a message.
	c, _ := newSolo(t, 4)
	run := chain.Blocks{c.block(c.genesis(), 1)}
	for range replica.MaxRangeBlocks + 9 {
		run = slices.Insert(run, 0, c.block(run[0], run[0].View+1))
	}
	c.say(1, news(c.qc(run[0])), 0)
	for part := range slices.Chunk(run, replica.MaxRangeBlocks) {
		c.say(1, blocks(part...), 0)
	}
	c.say(1, news(c.commit(run[0])), 0)
	c.nodes[3].start()
	c.run(aWhile)
	c.wantHeight(replica.MaxRangeBlocks + 10)
}

func TestPeersHugeHeightIsNotBelieved(t *testing.T) {
	boast := &message.Status{Epoch: 1, View: math.MaxUint64, HighView: math.MaxUint64, CommitView: math.MaxUint64, Final: math.MaxUint64}
	c := newCluster(t, 7, puppets(1, 6))
	c.say(1, boast, 0, 2, 3, 4, 5)
	c.wantSilence()

	c.grow(0, 40)
	c.nodes[6].start()
	for range 10 {
		c.say(1, boast, 6)
		c.run(viewTimeout)
	}
	c.wantSent("a fetch to the liar", match(is[*message.FetchRange]).and(to(1)))
	c.wantHeight(c.nodes[0].height())
	c.want("behind", c.nodes[6].Status().Behind, false)
	c.wantSilence()
}

func TestRangeWithOtherBlocksThanItsCertificateNamesIsIgnored(t *testing.T) {
	c, v := newSolo(t, 4)
	first := c.block(c.genesis(), 1)
	second := c.block(first, 2)
	c.say(3, &message.Blocks{Commit: c.commit(second), Blocks: chain.Blocks{second, c.block(c.genesis(), 1)}}, 0)
	c.wantHeight(0)
	c.want("blocks held", v.Footprint().Blocks, 1)
	c.say(1, blocks(first), 0)
	c.wantHeight(2)
}

func TestHeightThatSyncAndConsensusReachTogetherIsAppliedOnce(t *testing.T) {
	for cut := range 6 {
		c, v := newSolo(t, 4)
		batch := c.batch(1)
		b := c.block(c.genesis(), 1, batch)
		live := []packet{
			{1, 0, batch}, {1, 0, c.opening(b)}, {1, 0, news(c.qc(b))},
			{1, 0, c.share(1, qc.CommitVote, b)}, {2, 0, c.share(2, qc.CommitVote, b)}, {3, 0, c.share(3, qc.CommitVote, b)},
		}
		synced := []packet{{2, 0, &message.Blocks{Commit: c.commit(b), Blocks: chain.Blocks{b}}}, {2, 0, batch}}
		for _, part := range [][]packet{live[:cut], synced, live[cut:], synced, live} {
			c.flight = part
			c.deliver()
		}
		c.wantHeight(1)
		c.wantRan(batch.Requests...)
		c.want("batches held", v.Footprint().Batches, 0)
	}
}

func TestValidatorThatMissedTheLastCommitOfASilentClusterLearnsOfIt(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = to(3)
	request := c.write(0)
	c.run(aWhile)
	c.lose = nil // and no link comes up to say so
	c.run(aWhile)
	c.wantRan(request)
	c.wantSilence()
}

// heavyLog returns blocks, oldest first, each with a batch that fills it.
func (c *cluster) heavyLog(length int) (log chain.Blocks, batches []*chain.Batch) {
	payload := make([]byte, c.limits.BlockBytes-1024)
	request := chain.NewRequest(c.set.Cluster, agentKey, [16]byte{}, c.now.UnixNano(), [][]byte{payload})
	for tip := c.genesis(); len(log) < length; {
		batch := c.batch(2, request)
		tip = c.block(tip, tip.View+1, batch)
		log, batches = append(log, tip), append(batches, batch)
	}
	return log, batches
}

// rangeOf returns blocks, given oldest first, as the answer to a fetch of a range.
func (c *cluster) rangeOf(log chain.Blocks) *message.Blocks {
	newestFirst := slices.Clone(log)
	slices.Reverse(newestFirst)
	return &message.Blocks{Commit: c.commit(newestFirst[0]), Blocks: newestFirst}
}

func TestLiarsRangeOfTheWholeGapIsNotHeldInMemory(t *testing.T) {
	// The bound is a lane of relayed batches, an answer, and a window of blocks with the one that crosses it.
	const blockBytes, length, short = 512 << 10, 80, 8
	const bound = 8<<20 + 16<<20 + (ledgerWindow+2)*blockBytes
	c, v := newSolo(t, 4, func(c *cluster) { c.limits.BlockBytes = blockBytes })
	log, batches := c.heavyLog(length)
	pour := func(sender int, batches []*chain.Batch) {
		for _, batch := range slices.Backward(batches) {
			c.wantError("a batch", v.Receive(c.now, sender, batch), nil)
			v.flush()
			c.wantAtMost("bytes of batches held", v.Footprint().BatchBytes, bound)
		}
	}
	c.say(1, news(c.commit(log[length-1])), 0)
	c.say(1, c.rangeOf(log), 0)
	pour(1, batches)
	c.say(1, c.rangeOf(log[:length*3/4]), 0) // nor does a second, shorter one buy as much again
	pour(1, batches[1:length*3/4])

	c.log = nil
	c.run(time.Second)
	c.wantSent("a fetch of a range from another peer", match(is[*message.FetchRange]).and(to(2)))
	for height := 0; height < length; height += short {
		c.say(2, c.rangeOf(log[height:height+short]), 0)
		pour(1, batches[height:height+short])
	}
	c.wantHeight(length)
}

func TestHeavyRangeIsTakenWhenNoPeerHasAShorterOne(t *testing.T) {
	const length = 64
	c, v := newSolo(t, 4, func(c *cluster) { c.limits.BlockBytes = 512 << 10 })
	log, batches := c.heavyLog(length)
	c.say(1, news(c.commit(log[length-1])), 0)
	c.say(1, c.rangeOf(log), 0)
	for range 2 {
		for _, batch := range batches {
			c.wantError("a batch", v.Receive(c.now, 1, batch), nil)
			v.flush()
		}
		c.run(aWhile)
	}
	c.wantHeight(length)
}
