package replica_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

func TestBlockFinalOnOneValidatorOutlastsTwoFailedViews(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "after a power cut": true} {
		t.Run(name, func(t *testing.T) {
			// The commit votes reach only validator 6, which then dies. Views 2 and 3 fail, and a liar leads view 4.
			c := newCluster(t, 7, puppets(4))
			c.lose = signing(qc.CommitVote).and(to(0, 1, 2, 3, 5)).or(signing(qc.Proposal, 2, 3))
			request := c.write(0)
			c.deliver()
			c.want("height of validator 6", c.nodes[6].height(), 1)
			c.nodes[6].crash()
			if restart {
				c.powerCut()
			}
			for i := 0; i < 100 && c.nodes[0].view() < 4; i++ {
				c.run(viewTimeout / 2)
			}
			wantAll(c, "view", (*node).view, 4)

			tc := c.wantSent("a TC", match(is[*message.Certificates]).and(to(4))).(*message.Certificates).TC
			rival := c.block(c.genesis(), 4)
			c.say(4, c.proposal(rival, c.qc(c.genesis()), tc), 0, 1, 2)
			c.say(4, c.proposal(rival, c.qc(c.genesis()), nil), 3, 5)
			c.deliver()
			c.wantNone("a vote for the rival", signing(qc.Vote, 4))

			c.lose = nil
			c.run(aWhile)
			c.wantRan(request)
		})
	}
}

func TestBlockBelowOurHighQCGetsAVoteIfItsTCNamesNoHigherOne(t *testing.T) {
	c, _ := newSolo(t, 4)
	first := c.block(c.genesis(), 1)
	c.say(1, &message.Certificates{TC: c.tc(2, c.qc(first))}, 0)
	// Another quorum timed out without that QC, so its block cannot be final.
	genesis := c.qc(c.genesis())
	c.say(3, c.proposal(c.block(c.genesis(), 3), genesis, c.tc(2, genesis)), 0)
	c.wantSent("a vote", signing(qc.Vote, 3))
}

func TestHighQCEndsAtTheViewOfBothATCAndAQC(t *testing.T) {
	for name, order := range map[string][]int{"TC first": {0, 1}, "QC first": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			b := c.block(c.genesis(), 1)
			certificates := []*message.Certificates{{TC: c.tc(1, c.qc(c.genesis()))}, {QC: c.qc(b)}}
			for _, i := range order {
				c.say(1, certificates[i], 0)
			}
			c.want("view", v.view(), 2)
			c.run(viewTimeout)
			c.want("timeout", c.wantSent("a timeout", signing(qc.Timeout)), c.timeout(0, 2, c.qc(b)))
		})
	}
}

func TestCommitsResumeAfterViewsOfOnlyTCsAndAPowerCut(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = signing(qc.Proposal)
	c.write(0)
	c.run(aWhile)
	c.wantSent("a timeout of view 5", signing(qc.Timeout, 5))
	c.wantHeight(0)

	c.lose = nil
	c.powerCut()
	request := c.write(2)
	c.run(aWhile)
	c.wantRan(request)
	c.wantSilence()
}

func TestTimeoutBringsALaggingValidatorIntoItsView(t *testing.T) {
	c, v := newSolo(t, 4)
	timeout := c.timeout(1, 10, c.qc(c.genesis()))
	timeout.TC = c.tc(9, c.qc(c.genesis()))
	c.say(1, timeout, 0)
	c.want("view", v.view(), 10)

	// And one of an old view is answered with what ended it.
	c.log = nil
	c.say(3, c.timeout(3, 1, c.qc(c.genesis())), 0)
	c.want("answer", c.wantSent("certificates", to(3)).(*message.Certificates).TC, timeout.TC)
}

func TestLeaderThatRestartsProposesNoSecondBlock(t *testing.T) {
	c := newCluster(t, 4)
	c.lose = from(1)
	c.write(1)
	c.proposed(1)
	c.nodes[1].restart()

	c.log, c.lose = nil, nil
	request := c.write(1)
	c.run(aWhile)
	c.wantNone("a second proposal", signing(qc.Proposal, 1))
	c.wantRan(request)
	c.wantAccused()
}

func TestVoterThatRestartsRepeatsItsVoteAndCastsNoOther(t *testing.T) {
	c, v := newSolo(t, 4)
	b := c.block(c.genesis(), 1)
	c.say(1, c.opening(b), 0)
	c.log = nil
	v.restart()
	c.say(1, c.opening(c.block(c.genesis(), 1)), 0)
	c.want("last vote", c.wantSent("the vote again", signing(qc.Vote)), c.share(0, qc.Vote, b))
}

func TestAfterATimeoutNoVoteAndNoCommitVoteFollowsInThatView(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			c.write(0)
			c.run(viewTimeout)
			c.wantSent("a timeout", signing(qc.Timeout, 1))
			if restart {
				v.restart()
			}
			late := c.block(c.genesis(), 1)
			c.say(1, c.opening(late), 0)
			c.say(2, c.proposal(c.block(late, 2), c.qc(late), nil), 0)
			c.wantNone("a signature for the late block", signing(qc.Vote, 1).or(signing(qc.CommitVote)))
			c.wantSent("a vote in the next view", signing(qc.Vote, 2))
		})
	}
}

func TestBlockInFlightCommitsAfterAPowerCutWithNoNewWork(t *testing.T) {
	for hops, name := range []string{"proposed", "voted for", "certified", "applied and not synced"} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 4)
			request := c.write(1)
			for range hops {
				c.hop()
			}
			c.powerCut()
			c.run(aWhile)
			c.wantRan(request)
			c.wantSilence()
		})
	}
}

func TestValidatorRejoinsAfterACrashBeforeOrAfterAnyWrite(t *testing.T) {
	// With one of four dead, nothing commits unless the victim rejoins.
	for _, victim := range []int{0, 1, 2} {
		for at, crashed := 0, true; crashed; at++ {
			crashed = false
			t.Run(fmt.Sprintf("validator %d at point %d", victim, at), func(t *testing.T) {
				c := newCluster(t, 4, puppets(3))
				v, points := c.nodes[victim], 0
				v.fuse = func() bool {
					points++
					return points == at+1
				}
				for range 5 {
					request := c.write((victim + 1) % 3)
					c.run(2 * viewTimeout)
					if v.Replica == nil {
						crashed = true
						v.start()
						c.run(aWhile)
					}
					c.wantRan(request)
				}
				c.wantAccused()
				c.wantSilence()
				if at == 0 && !crashed {
					t.Fatal("the victim never wrote")
				}
			})
		}
	}
}

// damagedDisk has lost or garbled one thing.
type damagedDisk struct {
	replica.Disk
	lost string
}

var errChecksum = errors.New("the safety record fails its checksum")

func (d damagedDisk) Saved() (replica.Saved, error) {
	if d.lost == "safety record" {
		return replica.Saved{State: new(consensus.State)}, errChecksum
	}
	return d.Disk.Saved()
}

func (d damagedDisk) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	b, commit, err := d.Disk.Final(height)
	switch {
	case d.lost == "block" && height == 2:
		b = nil
	case d.lost == "link" && height == 2:
		b = altered(b, func(b *chain.Block) { b.Time++ })
	case d.lost == "commit certificate":
		commit = nil
	}
	return b, commit, err
}

func (d damagedDisk) Batch(digest qc.Hash) (*chain.Batch, error) {
	if d.lost == "batch" {
		return nil, nil
	}
	return d.Disk.Batch(digest)
}

func TestValidatorDoesNotStartFromADamagedDisk(t *testing.T) {
	c := newCluster(t, 1)
	c.grow(0, 3)
	v := c.nodes[0]
	for lost, want := range map[string]string{
		"safety record":      errChecksum.Error(),
		"block":              "breaks off before height 2",
		"link":               "breaks off before height 3",
		"batch":              "height 1 lacks batch",
		"commit certificate": "of height 3, has no commit certificate",
	} {
		clear(c.decided)
		if r, err := v.recover(damagedDisk{v.disk, lost}); r != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without a sound %s: got %v, want an error with %q", lost, err, want)
		}
	}
}

func TestALeaderWhoseLinkHasBrokenIsNotWaitedFor(t *testing.T) {
	for name, back := range map[string]bool{"still broken": false, "mended": true} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 4, puppets(1))
			for _, v := range c.running() {
				if v.Disconnected(v.now(), 1); back {
					v.connect(1)
				}
			}
			c.write(0)
			c.run(viewTimeout / 4)
			c.want("it has committed", c.nodes[0].height() > 0, !back)
		})
	}
}
