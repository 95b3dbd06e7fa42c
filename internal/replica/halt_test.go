package replica_test

import (
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// wantFork requires that every running validator has halted on a proof that names exactly these double signers.
func (c *cluster) wantFork(doubleSigners ...int) {
	c.Helper()
	wantAll(c, "halt", (*node).halted, true)
	for _, v := range c.running() {
		fork := v.Status().Halt.Fork
		c.wantError("the proof", fork.Verify(c.set), nil)
		c.want("double signers", fork.DoubleSigners(), doubleSigners)
	}
}

func TestTwoQCsForOneViewHaltForGoodAndTheProofSpreads(t *testing.T) {
	c := newCluster(t, 7, puppets(1, 2, 3))
	c.nodes[6].crash()
	a, b := c.block(c.genesis(), 1), c.block(c.genesis(), 1)
	c.say(1, news(c.qc(a, 0, 1, 2, 3, 4)), 0)
	c.wantNoHalt()
	c.say(1, news(c.qc(b, 1, 2, 3, 5, 6)), 0)
	c.deliver()
	c.wantFork(1, 2, 3)

	c.lose = anything
	c.powerCut()
	c.wantFork(1, 2, 3)

	c.lose = nil
	c.nodes[6].start()
	c.run(aWhile)
	c.wantFork(1, 2, 3)

	// Nothing makes a halted validator sign or apply.
	c.log = nil
	c.say(2, c.proposal(c.block(a, 2), c.qc(a), nil), 0)
	c.say(2, news(c.commit(a)), 0)
	c.say(2, blocks(a), 0)
	c.wantError("a write", c.nodes[0].Submit(c.request(1)), replica.ErrHalted)
	c.run(aWhile)
	c.wantNone("more than its status", func(p packet) bool { return !is[*message.Status](p) })
	c.wantHeight(0)
}

func TestCertificateThatContradictsTheFinalBlockHalts(t *testing.T) {
	// Each story finds a final block of view 2 and height 1.
	stories := map[string]func(c *cluster, final *chain.Block) (doubleSigners []int){
		"a rival QC of its view": func(c *cluster, _ *chain.Block) []int {
			c.say(1, news(c.qc(c.block(c.genesis(), 2), 0, 1, 2)), 0)
			return []int{1, 2}
		},
		"a rival commit certificate of its view": func(c *cluster, _ *chain.Block) []int {
			c.say(1, news(c.commit(c.block(c.genesis(), 2), 0, 2, 3)), 0)
			return []int{2, 3}
		},
		"a commit certificate of its height and an earlier view": func(c *cluster, _ *chain.Block) []int {
			c.say(1, news(c.commit(c.block(c.genesis(), 1))), 0)
			return nil
		},
		"a later QC of its height": func(c *cluster, _ *chain.Block) []int {
			c.say(1, news(c.qc(c.block(c.genesis(), 5))), 0)
			return nil
		},
		"a later QC on another branch": func(c *cluster, _ *chain.Block) []int {
			b := c.block(c.block(c.genesis(), 1), 5)
			c.say(1, news(c.qc(b)), 0)
			c.wantNoHalt()
			c.say(1, blocks(b), 0)
			return nil
		},
		"a child at the wrong height": func(c *cluster, final *chain.Block) []int {
			b := altered(c.block(final, 5), func(b *chain.Block) { b.Height++ })
			c.say(1, news(c.qc(b)), 0)
			c.say(1, blocks(b), 0)
			return nil
		},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			final := c.block(c.genesis(), 2)
			c.say(1, &message.Certificates{QC: c.qc(final), Commit: c.commit(final)}, 0)
			c.say(1, blocks(final), 0)
			doubleSigners := story(c, final)
			c.wantFork(doubleSigners...)
			v.restart()
			c.wantFork(doubleSigners...)
			c.wantHeight(1)
		})
	}
}

func TestMadeUpForkHaltsNobody(t *testing.T) {
	c, v := newSolo(t, 7)
	a, b := c.block(c.genesis(), 1), c.block(c.genesis(), 1)
	child := c.block(a, 2)
	c.say(1, news(c.qc(a)), 0)
	for i, lie := range []message.Message{
		news(c.madeUp(c.qc(b))),
		&equivocation.Fork{A: c.qc(a), B: c.madeUp(c.qc(b))},
		&equivocation.Fork{A: c.qc(a), B: c.qc(b, 5, 6)},
		&equivocation.Fork{A: c.qc(a), B: c.qc(a, 0, 1, 2, 3, 4)},
		&equivocation.Fork{A: c.commit(a), B: c.qc(child), Blocks: chain.Blocks{child}},
		&equivocation.Fork{A: c.qc(a)},
	} {
		if v.receive(i+1, lie) == nil { // each from another sender, since a forger is muted
			t.Errorf("lie %d was accepted", i)
		}
	}
	c.wantNoHalt()
}

func TestSplitVoteOfOneLyingLeaderOfSevenLeavesEvidenceAndNoFork(t *testing.T) {
	stories := map[string]struct {
		left, right []int
		holds       int
	}{
		"neither side has a quorum": {[]int{0, 2, 3}, []int{4, 5, 6}, 0},
		"one side has a quorum":     {[]int{0, 2, 3, 4}, []int{5, 6}, 1},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 7, puppets(1))
			c.delay = signing(qc.CommitVote)
			for _, side := range [][]int{story.left, story.right} {
				batch := c.batch(1)
				b := c.block(c.genesis(), 1, batch)
				c.say(1, batch, side...)
				c.say(1, c.opening(b), side...)
				c.say(1, c.share(1, qc.Vote, b), side...)
			}
			c.deliver()
			c.wantAccused(accusation{1, qc.Proposal}, accusation{1, qc.Vote})
			c.want("holds", c.nodes[0].holds(), story.holds)
			c.wantHeight(0)

			c.release()
			request := c.write(6)
			c.run(aWhile)
			c.wantRan(request)
			c.wantNoHalt()
			wantAll(c, "holds", (*node).holds, 0)
			c.wantSilence()
		})
	}
}

func TestSplitVoteOfThreeDoubleSignersOfSevenHaltsBothSidesWhenTheyMeet(t *testing.T) {
	for name, kinds := range map[string][]qc.Kind{"certified": {qc.Vote}, "committed": {qc.Vote, qc.CommitVote}} {
		t.Run(name, func(t *testing.T) {
			liars := []int{1, 2, 3}
			c := newCluster(t, 7, puppets(liars...))
			c.lose = across(0, 4)
			for _, side := range [][]int{{0, 4}, {5, 6}} {
				b := c.block(c.genesis(), 1)
				c.say(1, c.opening(b), side...)
				for _, kind := range kinds {
					for _, liar := range liars {
						c.say(liar, c.share(liar, kind, b), side...)
					}
				}
				c.deliver()
				clear(c.decided) // with more than f liars the sides may differ
			}
			wantAll(c, "view", (*node).view, 2)
			c.wantHeight(len(kinds) - 1)
			c.wantNoHalt()

			c.lose = nil // and with no new work, only their statuses can show the fork
			c.run(aWhile)
			c.wantFork(liars...)
		})
	}
}
