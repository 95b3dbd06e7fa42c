package replica_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// madeUp returns a certificate that names a quorum, and that the last validator alone has signed.
func (f *forger) madeUp(c *qc.Certificate) *qc.Certificate {
	forged := qctest.Certify(f.set, f.keys, c.Statement, f.set.Size()-1)
	forged.Signers = c.Signers
	return forged
}

// spoilt returns a share whose signature is well formed and wrong.
func spoilt(share *qc.Share, salt byte) *qc.Share {
	bad := *share
	bad.Signature = slices.Clone(share.Signature)
	bad.Signature[0] ^= salt | 1
	return &bad
}

// wantUnmoved requires that a validator is as it was at genesis.
func (c *cluster) wantUnmoved(v *node) {
	c.Helper()
	c.want("status", v.Status(), replica.Status{Position: replica.Position{Epoch: v.Epoch(), View: 1, Leader: 1, Signing: true, Idle: true}})
	c.want("certificates waiting", v.Footprint().Certificates, 0)
	c.want("records stored after the cluster file", len(v.journal[1:]), 0)
}

func TestAlteredCertificateMovesNothing(t *testing.T) {
	for name, change := range map[string]func(*qc.Certificate){
		"kind":         func(c *qc.Certificate) { c.Kind = qc.Vote + qc.CommitVote - c.Kind },
		"epoch":        func(c *qc.Certificate) { c.Epoch++ },
		"view":         func(c *qc.Certificate) { c.View++ },
		"height":       func(c *qc.Certificate) { c.Height++ },
		"high view":    func(c *qc.Certificate) { c.HighView++ },
		"hash":         func(c *qc.Certificate) { c.Hash[0]++ },
		"signers":      func(c *qc.Certificate) { c.Signers = qc.NewBitmap(4, 0, 1, 2) },
		"short bitmap": func(c *qc.Certificate) { c.Signers = nil },
		"long bitmap":  func(c *qc.Certificate) { c.Signers = append(c.Signers, 0) },
		"stray bit":    func(c *qc.Certificate) { c.Signers[0] |= 1 << 4 },
	} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			b := c.block(c.genesis(), 1)
			for sender, certificate := range []*qc.Certificate{c.qc(b), c.commit(b)} {
				change(certificate)
				if v.receive(sender+1, news(certificate)) == nil {
					t.Errorf("%+v was accepted", certificate)
				}
			}
			c.wantUnmoved(v)
		})
	}
}

func TestAlteredTCEndsNoView(t *testing.T) {
	for name, change := range map[string]func(*qc.TimeoutCertificate){
		"epoch":     func(tc *qc.TimeoutCertificate) { tc.Epoch++ },
		"view":      func(tc *qc.TimeoutCertificate) { tc.View++ },
		"high view": func(tc *qc.TimeoutCertificate) { tc.Groups[0].HighView-- },
		"signers":   func(tc *qc.TimeoutCertificate) { tc.Groups[0].Signers = qc.NewBitmap(4, 0, 1, 2) },
		"no groups": func(tc *qc.TimeoutCertificate) { tc.Groups = nil },
	} {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			tc := c.tc(5, c.qc(c.block(c.genesis(), 1)))
			change(tc)
			c.wantError("the TC", v.receive(1, &message.Certificates{TC: tc}), qc.ErrInvalid)
			c.want("view, from the genuine QC in it", v.view(), 2)
		})
	}
}

func TestCommitCertificateAndQCCannotStandForEachOther(t *testing.T) {
	c, v := newSolo(t, 4)
	b := c.block(c.genesis(), 1)
	c.wantError("a QC as a commit certificate", v.receive(1, &message.Certificates{Commit: c.qc(b)}), qc.ErrInvalid)
	c.wantError("a commit certificate as a QC", v.receive(2, &message.Certificates{QC: c.commit(b)}), qc.ErrInvalid)
	c.wantUnmoved(v)
}

func TestSignerOutsideTheSetIsRefused(t *testing.T) {
	c, v := newSolo(t, 4)
	for _, signer := range []int{4, qc.MaxValidators, math.MaxInt} {
		vote, timeout := c.share(3, qc.Vote, c.block(c.genesis(), 1)), c.timeout(3, 1, c.qc(c.genesis()))
		vote.Signer, timeout.Share.Signer = signer, signer
		if v.receive(3, vote) == nil || v.receive(3, timeout) == nil {
			t.Errorf("a share of validator %d was accepted", signer)
		}
	}
	c.wantUnmoved(v)
}

func TestEachSignerCountsOnce(t *testing.T) {
	c, v := newSolo(t, 4)
	b := c.block(c.genesis(), 1)
	for range 3 {
		c.say(1, c.opening(b), 0)
		c.say(1, c.share(1, qc.Proposal, b), 0)
		c.say(1, c.share(1, qc.Vote, b), 0)
		c.say(1, c.share(2, qc.Vote, b), 0) // genuine, but only its signer's channel vouches for it
	}
	c.want("view after our vote and the leader's", v.view(), 1)
	c.say(2, c.share(2, qc.Vote, b), 0)
	c.want("view after a third vote", v.view(), 2)

	// Two timeouts that name different QCs are no equivocation, and still one timeout.
	c.say(3, c.timeout(3, 2, c.qc(c.genesis())), 0)
	c.say(3, c.timeout(3, 2, c.qc(b)), 0)
	c.wantNone("a timeout to join one validator's", signing(qc.Timeout))
	c.wantAccused()

	twice := qctest.CertifyTimeouts(c.set, c.keys, 2, c.qc(b), map[int]uint64{2: 0, 3: 0})
	again := qctest.CertifyTimeouts(c.set, c.keys, 2, c.qc(b), map[int]uint64{3: 1})
	twice.Groups = append(twice.Groups, again.Groups...)
	twice.Signature, _ = c.set.Aggregate([][]byte{twice.Signature, again.Signature})
	c.wantError("a TC with one signer in two groups", v.receive(3, &message.Certificates{TC: twice}), qc.ErrInvalid)
	c.want("view", v.view(), 2)
}

func TestMadeUpQCInsideAMessageMovesNothingAndHonestTimeoutsStillCount(t *testing.T) {
	carriers := map[string]func(c *cluster, lie *qc.Certificate) message.Message{
		"timeout":    func(c *cluster, lie *qc.Certificate) message.Message { return c.timeout(3, 3, lie) },
		"sync reply": func(_ *cluster, lie *qc.Certificate) message.Message { return news(lie) },
		"TC":         func(c *cluster, lie *qc.Certificate) message.Message { return &message.Certificates{TC: c.tc(3, lie)} },
		"proposal": func(c *cluster, lie *qc.Certificate) message.Message {
			return c.proposal(c.block(c.genesis(), 3), lie, nil)
		},
		"range": func(_ *cluster, lie *qc.Certificate) message.Message {
			lie.Kind = qc.CommitVote
			return &message.Blocks{Commit: lie}
		},
	}
	for name, carry := range carriers {
		t.Run(name, func(t *testing.T) {
			c, v := newSolo(t, 4)
			c.wantError("the message", v.receive(3, carry(c, c.madeUp(c.qc(c.block(c.genesis(), 2))))), qc.ErrInvalid)
			c.wantUnmoved(v)

			c.say(1, c.timeout(1, 1, c.qc(c.genesis())), 0)
			c.say(2, c.timeout(2, 1, c.qc(c.genesis())), 0)
			c.want("view", v.view(), 2)
		})
	}
}

func TestTimeoutThatNamesAQCItCannotShowDoesNotCount(t *testing.T) {
	c, v := newSolo(t, 4)
	opened := c.tc(4, c.qc(c.genesis()))
	boast := c.timeout(3, 5, c.qc(c.block(c.genesis(), 3)))
	c.say(3, &consensus.Timeout{Share: boast.Share, QC: c.qc(c.genesis()), TC: opened}, 0)
	c.say(1, c.timeout(1, 5, c.qc(c.genesis())), 0)
	c.run(viewTimeout)
	c.want("view", v.view(), 5)
	c.say(2, c.timeout(2, 5, c.qc(c.genesis())), 0)
	c.want("view", v.view(), 6)
}

func TestHeldQCIsNeverCheckedTwice(t *testing.T) {
	c, v := newSolo(t, 7)
	b := c.block(c.genesis(), 1)
	c.say(1, c.opening(b), 0)
	c.say(1, news(c.qc(b)), 0)
	c.want("pairing checks", v.checks(), 1)

	otherQuorum := c.qc(b, 0, 1, 2, 3, 4)
	for peer := 1; peer < 7; peer++ {
		c.say(peer, c.share(peer, qc.Vote, b), 0)
		c.say(peer, news(otherQuorum), 0)
	}
	c.say(2, c.proposal(c.block(b, 2), otherQuorum, nil), 0)
	c.say(3, c.timeout(3, 2, otherQuorum), 0)
	c.wantSent("a vote", signing(qc.Vote, 2))
	c.want("pairing checks", v.checks(), 1)

	for peer := 1; peer < 7; peer++ {
		c.say(peer, &message.Certificates{TC: c.tc(2, otherQuorum)}, 0)
	}
	c.say(3, c.proposal(c.block(b, 3), otherQuorum, c.tc(2, otherQuorum)), 0)
	c.wantSent("a vote", signing(qc.Vote, 3))
	c.want("pairing checks, with one for the TC", v.checks(), 2)
}

func TestUncheckedCopyOfAHeldQCIsNeverPassedOn(t *testing.T) {
	c, v := newSolo(t, 4)
	b := c.block(c.genesis(), 1)
	c.say(1, c.opening(b), 0)
	c.say(1, news(c.qc(b)), 0)
	c.say(3, &message.Certificates{TC: c.tc(2, c.madeUp(c.qc(b)))}, 0)
	c.want("view", v.view(), 3)

	c.write(0)
	c.run(viewTimeout)
	timeout := c.wantSent("a timeout", signing(qc.Timeout, 3)).(*consensus.Timeout)
	c.wantError("its QC", c.set.Verify(timeout.QC, qc.Vote), nil)
	c.wantError("the QC in its TC", c.set.Verify(&timeout.TC.HighQC, qc.Vote), nil)
}

func TestBadSharesSentAgainAtTheThresholdCostFewChecks(t *testing.T) {
	c, v := newSolo(t, 7)
	parent := c.genesis()
	// Finding the liar takes a check of each share; from then on only its own is checked singly.
	for i, budget := range []int{1 + 5 + 1, 2, 2} {
		before, view := v.checks(), uint64(i+1)
		b := c.block(parent, view)
		c.say(b.Leader, c.proposal(b, c.qc(parent), nil), 0)
		for peer := 1; peer <= 3; peer++ {
			c.say(peer, c.share(peer, qc.Vote, b), 0)
		}
		for salt := range 100 {
			c.say(6, spoilt(c.share(6, qc.Vote, b), byte(salt)), 0)
		}
		c.want("view with four good votes", v.view(), i+1)
		c.say(4, c.share(4, qc.Vote, b), 0)
		c.want("view with five", v.view(), i+2)
		c.wantAtMost("pairing checks in the view", v.checks()-before, budget)
		parent = b
	}
	c.wantAccused()
}

func TestTCWithMoreGroupsThanMembersCostsNoCheck(t *testing.T) {
	c, v := newSolo(t, 4)
	high := c.qc(c.block(c.genesis(), 200))
	c.say(1, news(high), 0)
	tc := c.tc(201, high)
	tc.Groups = nil
	for named := range uint64(200) {
		tc.Groups = append(tc.Groups, qc.TimeoutGroup{HighView: named, Signers: qc.NewBitmap(4, int(named%4))})
	}
	c.wantError("the TC", v.receive(3, &message.Certificates{TC: tc}), qc.ErrInvalid)
	c.want("pairing checks, with one for the QC", v.checks(), 1)
}

func TestForgerIsMutedForAWhileAndOthersAreNot(t *testing.T) {
	c, v := newSolo(t, 4)
	forgery := func() message.Message { return news(c.madeUp(c.qc(c.block(c.genesis(), 9)))) }
	c.wantError("the first forgery", v.receive(3, forgery()), qc.ErrInvalid)
	for range 100 {
		c.wantError("a further forgery", v.receive(3, forgery()), replica.ErrMuted)
	}
	c.want("pairing checks", v.checks(), 1)

	first := c.block(c.genesis(), 1)
	c.say(1, news(c.qc(first)), 0)
	c.want("view", v.view(), 2)
	c.run(time.Minute)
	c.say(3, news(c.qc(c.block(first, 2))), 0)
	c.want("view", v.view(), 3)
}
