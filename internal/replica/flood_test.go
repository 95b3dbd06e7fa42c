package replica_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// The voting loop holds each block of a list against all the certificates that wait.
func TestListOfBlocksLongerThanAnyAnswerIsRefused(t *testing.T) {
	c, v := newSolo(t, 4)
	list := slices.Repeat(chain.Blocks{c.block(c.genesis(), 1)}, replica.MaxRangeBlocks+1)
	c.say(1, blocks(list[1:]...), 0)
	if v.receive(1, blocks(list...)) == nil {
		t.Errorf("%d blocks were taken", len(list))
	}
}

func TestFloodsLeaveTheFootprintFlatAndWritesCommitting(t *testing.T) {
	const liar, warmUp, total = 1, 2000, 10_000
	var request *chain.Request
	// Each returns the liar's message number i. Views and heights run up to a million.
	floods := map[string]func(c *cluster, i uint64) message.Message{
		"votes in future views": func(c *cluster, i uint64) message.Message {
			return c.share(liar, qc.Vote, c.block(c.genesis(), 100*i))
		},
		"commit votes in future views": func(c *cluster, i uint64) message.Message {
			return c.share(liar, qc.CommitVote, c.block(c.genesis(), 100*i))
		},
		"votes in one view": func(c *cluster, _ uint64) message.Message {
			return c.share(liar, qc.Vote, c.block(c.genesis(), 1))
		},
		"votes in others' names": func(c *cluster, i uint64) message.Message {
			return spoilt(c.share(int(i%4), qc.Vote, c.block(c.genesis(), i%9)), 0)
		},
		"timeouts of future views": func(c *cluster, i uint64) message.Message {
			return c.timeout(liar, 100*i, c.qc(c.genesis()))
		},
		"attestations": func(c *cluster, i uint64) message.Message { return c.attestation(liar, 100*i, qc.Hash{1}) },
		"proposals for future views": func(c *cluster, i uint64) message.Message {
			return c.opening(c.block(c.genesis(), 100*i+liar))
		},
		"proposals for one view": func(c *cluster, _ uint64) message.Message {
			return c.opening(altered(c.block(c.genesis(), 1), func(b *chain.Block) { b.Batches = chain.Hashes{b.Hash} }))
		},
		"batches": func(c *cluster, _ uint64) message.Message { return c.batch(liar, request) },
		"announcements": func(c *cluster, i uint64) message.Message {
			return &message.Announce{Batches: chain.Hashes{c.block(c.genesis(), i).Hash}}
		},
		"fetches of blocks": func(c *cluster, i uint64) message.Message { return fetchOf(c.block(c.genesis(), i)) },
		"fetches of batches": func(c *cluster, i uint64) message.Message {
			return &message.FetchBatches{Batches: chain.Hashes{c.block(c.genesis(), i).Hash}}
		},
		"fetches of ranges": func(_ *cluster, i uint64) message.Message { return &message.FetchRange{From: 100 * i} },
		"orphan blocks":     func(c *cluster, i uint64) message.Message { return blocks(c.block(c.block(c.genesis(), i), i+1)) },
		"made-up orphan certificates": func(c *cluster, i uint64) message.Message {
			return news(c.madeUp(c.qc(c.block(c.genesis(), i))))
		},
	}
	for name, next := range floods {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 4, puppets(liar))
			v := c.nodes[0]
			request = c.request(1)
			pour := func(from, to uint64) {
				for i := from; i < to; i++ {
					_ = v.Receive(c.now, liar, next(c, i+1)) // many are refused, which is as good
					if i%100 == 99 {
						v.flush()
					}
				}
			}
			pour(0, warmUp)
			before, checks, stored := v.Footprint(), v.checks(), len(v.journal)
			pour(warmUp, total)
			c.want("footprint", v.Footprint(), before)
			c.want("further pairing checks", v.checks()-checks, 0)
			c.want("further records stored", len(v.journal)-stored, 0)

			c.grow(0, 1)
			c.wantNoHalt()
		})
	}
}

func TestCertifiedBlockArrivesThoughItsLeaderFloodsItsView(t *testing.T) {
	c := newCluster(t, 7, puppets(1))
	v := c.nodes[0]
	certified := c.block(c.genesis(), 1)
	for range 10_000 {
		c.wantError("a proposal", v.Receive(c.now, 1, c.opening(c.block(c.genesis(), 1))), nil)
	}
	v.flush()
	c.want("blocks held", v.Footprint().Blocks, 1)

	c.say(1, c.opening(certified), 2, 3, 4, 5, 6)
	c.run(aWhile)
	c.want("first final block", v.applied[0].Block.Hash, certified.Hash)
}

func TestGenuineOrphansAreBoundedAndTheLatestIsKept(t *testing.T) {
	c, v := newSolo(t, 4)
	tip := c.genesis()
	pour := func(count int) {
		for range count {
			tip = c.block(tip, tip.View+1)
			c.wantError("a QC", v.Receive(c.now, 1, news(c.qc(tip))), nil)
		}
		v.flush()
	}
	pour(600)
	before := v.Footprint()
	pour(100)
	c.want("certificates waiting", v.Footprint().Certificates, before.Certificates)
	c.want("fetches", v.Footprint().Fetches, before.Fetches)
	c.say(1, blocks(tip), 0)
	c.want("blocks held", v.Footprint().Blocks, 1)
}

func TestFloodOfStatusesGetsOneAnswerAtATime(t *testing.T) {
	c := newCluster(t, 4, puppets(3))
	c.grow(0, 1)
	c.run(time.Second)
	c.log = nil
	for range 1000 {
		c.say(3, &message.Status{Epoch: c.set.Epoch}, 0)
		c.say(3, c.timeout(3, 1, c.qc(c.genesis())), 0)
	}
	c.want("answers", len(c.sent(is[*message.Certificates])), 1)
}

func TestOldCertificatesReplayedToAValidatorFarBehindCostOneCheckEach(t *testing.T) {
	const viewsKept = 512
	c, v := newSolo(t, 4)
	first := c.block(c.genesis(), 1)
	c.say(1, news(c.qc(c.block(first, 1+viewsKept))), 0)
	before := v.checks()
	for range 100 {
		c.say(1, &message.Certificates{QC: c.qc(first), Commit: c.commit(first)}, 0)
	}
	c.wantAtMost("pairing checks", v.checks()-before, 2)
	c.say(1, blocks(first), 0)
	c.wantHeight(1)
}
