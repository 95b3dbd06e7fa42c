package replica_test

import (
	"slices"
	"testing"
)

func TestLiarsCannotGoFirstInEveryBlockByChoosingTheirLanes(t *testing.T) {
	const n, blockOps = 7, 4
	c, v := newSolo(t, n, func(c *cluster) { c.limits.BlockOps = blockOps })
	honest := c.batch(2)
	c.say(2, honest, 0)
	tip := c.genesis()
	for turn := range 4 {
		// One batch that fills a block, now from the validator after the honest origin and now from the one before.
		liar := []int{3, 1}[turn%2]
		c.say(liar, c.batch(liar, c.request(blockOps)), 0)
		for range n - 1 {
			tip = c.block(tip, tip.View+1)
			c.say(1, news(c.commit(tip)), 0)
			c.say(1, blocks(tip), 0)
		}
		c.say(1, news(c.qc(tip)), 0)
		tip = c.proposed(tip.View + 1)
		c.say(1, news(c.commit(tip)), 0)
	}
	c.want("runs of the honest request", v.ran(honest.Requests[0]), 1)
}

func TestLiarThatRelaysABatchFirstCannotBuryItInItsOwnLane(t *testing.T) {
	c := newCluster(t, 4, puppets(0, 2, 3), func(c *cluster) { c.limits.BlockOps = 4 })
	leader := c.nodes[1]
	c.flood(leader, 3, 0, 100)
	buried := c.batch(2)
	for _, sender := range []int{3, 2} {
		c.wantError("a batch", leader.Receive(c.now, sender, buried), nil)
	}
	leader.flush()
	c.want("ordered at once", slices.Contains(c.proposed(1).Batches, buried.Digest), true)
	c.want("batches held", leader.Footprint().Batches, 101)
}
