package consensus

import (
	"errors"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

const self = 3

var (
	cluster = chaintest.Model(4)
	blocks  = cluster.Chain(8)
	batch   = cluster.Batch(0, cluster.Request("admin", 1, 1, "a", "b"))
	now     = time.Unix(1000, 0)
)

// newCore returns a core, for blocks of at most one batch, that has seen the QC of blocks[high].
func newCore(high int) *Core {
	limits := chain.DefaultLimits()
	limits.BlockOps = batch.Ops
	c := New(cluster.Set, limits, self, cluster.Keys[self], nil)
	c.Observe(cluster.QC(blocks[high]))
	return c
}

func restart(c *Core) *Core {
	return New(cluster.Set, c.rules.limits, self, cluster.Keys[self], c.Unsaved())
}

func ballot(parent *chain.Block, view uint64, tc *qc.TimeoutCertificate, batches ...*chain.Batch) Ballot {
	block := cluster.Child(parent, view, batches...)
	return Ballot{Block: block, Parent: parent, Batches: batches, QC: cluster.QC(parent), TC: tc, Leader: block.Leader, Now: now}
}

func TestS1(t *testing.T) {
	// timedOut is a TC in which one validator names the QC of blocks[high], and two that of genesis.
	timedOut := func(view, high uint64) *qc.TimeoutCertificate {
		return qctest.CertifyTimeouts(cluster.Set, cluster.Keys, view, cluster.QC(blocks[high]), map[int]uint64{0: 0, 1: high, 2: 0})
	}
	with := func(change func(*Ballot)) Ballot {
		b := ballot(blocks[2], 3, nil, batch)
		change(&b)
		return b
	}
	block := func(change func(*chain.Block)) Ballot {
		return with(func(b *Ballot) { b.Block = chaintest.Altered(b.Block, change) })
	}
	latest := now.UnixNano() + int64(chain.DefaultLimits().Drift)
	for name, c := range map[string]struct {
		ballot Ballot
		voted  uint64
		want   error
	}{
		"the view after its QC":       {ballot(blocks[2], 3, nil, batch), 2, nil},
		"the view last voted in":      {ballot(blocks[2], 3, nil), 3, ErrViewClosed},
		"an earlier view":             {ballot(blocks[2], 3, nil), 4, ErrViewClosed},
		"a gap without a TC":          {ballot(blocks[2], 4, nil), 0, ErrBadBlock},
		"the TC's highest QC":         {ballot(blocks[2], 5, timedOut(4, 2)), 4, nil},
		"a QC above the TC's":         {ballot(blocks[2], 5, timedOut(4, 1)), 4, nil},
		"a QC below the TC's":         {ballot(blocks[2], 5, timedOut(4, 3)), 4, ErrBadBlock},
		"a TC of an earlier view":     {ballot(blocks[2], 5, timedOut(3, 2)), 0, ErrBadBlock},
		"a TC of its own view":        {ballot(blocks[2], 5, timedOut(5, 2)), 0, ErrBadBlock},
		"a parent of its own view":    {ballot(blocks[5], 5, timedOut(4, 2)), 0, ErrBadBlock},
		"a parent of a later view":    {ballot(blocks[6], 5, timedOut(4, 2)), 0, ErrBadBlock},
		"a QC for another block":      {with(func(b *Ballot) { b.QC = cluster.QC(chaintest.Rival(b.Parent)) }), 0, ErrBadBlock},
		"a commit certificate for QC": {with(func(b *Ballot) { b.QC = cluster.Commit(b.Parent) }), 0, ErrBadBlock},
		"a batch that is not held":    {with(func(b *Ballot) { b.Batches = nil }), 0, ErrBadBlock},
		"another parent":              {block(func(b *chain.Block) { b.Parent[0]++ }), 0, ErrBadBlock},
		"another parent view":         {block(func(b *chain.Block) { b.ParentView-- }), 0, ErrBadBlock},
		"another leader":              {block(func(b *chain.Block) { b.Leader = 0 }), 0, ErrBadBlock},
		"another epoch":               {block(func(b *chain.Block) { b.Epoch++ }), 0, ErrBadBlock},
		"a height too high":           {block(func(b *chain.Block) { b.Height++ }), 0, ErrBadBlock},
		"a height too low":            {block(func(b *chain.Block) { b.Height-- }), 0, ErrBadBlock},
		"its parent's time":           {block(func(b *chain.Block) { b.Time-- }), 0, ErrBadBlock},
		"a time at the drift":         {block(func(b *chain.Block) { b.Time = latest }), 0, nil},
		"a time past the drift":       {block(func(b *chain.Block) { b.Time = latest + 1 }), 0, ErrEarly},
		"too many operations":         {ballot(blocks[2], 3, nil, batch, batch), 0, chain.ErrLimit},
	} {
		t.Run(name, func(t *testing.T) {
			core := newCore(2)
			core.rules.Voted = c.voted
			before := core.State()
			vote, err := core.Vote(c.ballot)
			saved := core.Unsaved()
			switch {
			case !errors.Is(err, c.want):
				t.Fatalf("got %v, want %v", err, c.want)
			case err != nil:
				if vote != nil || saved != nil || core.State() != before {
					t.Fatal("a refusal signed or changed something")
				}
			case vote.Statement != c.ballot.Block.Statement(qc.Vote) || cluster.Set.VerifyShare(vote) != nil:
				t.Fatalf("voted %+v", vote)
			case saved == nil || saved.Voted != vote.View || saved.Vote != vote:
				t.Fatalf("saved %+v", saved)
			}
		})
	}
}

func TestS2(t *testing.T) {
	c := newCore(2)
	if _, _, err := c.Propose(now, 0, blocks[2], nil); !errors.Is(err, ErrBadBlock) {
		t.Errorf("in another's view: %v", err)
	}
	if _, _, err := c.Propose(now, self, blocks[1], nil); !errors.Is(err, ErrBadBlock) {
		t.Errorf("below the highest QC: %v", err)
	}
	if _, _, err := c.Propose(now, self, blocks[2], []*chain.Batch{batch, batch}); !errors.Is(err, chain.ErrLimit) || c.Unsaved() != nil {
		t.Errorf("too large: %v", err)
	}
	behind := time.Unix(0, 0)
	p, vote, err := c.Propose(behind, self, blocks[2], []*chain.Batch{batch})
	if err != nil {
		t.Fatal(err)
	}
	want := cluster.Child(blocks[2], 3, batch)
	if p.Signature.Statement != want.Statement(qc.Proposal) || cluster.Set.VerifyShare(p.Signature) != nil ||
		vote.Statement != want.Statement(qc.Vote) || c.Proposal(self) != p {
		t.Errorf("proposed %+v", p.Block)
	}
	for _, c := range []*Core{c, restart(c)} {
		if _, _, err := c.Propose(now, self, blocks[2], nil); !errors.Is(err, ErrViewClosed) {
			t.Errorf("a second proposal: %v", err)
		}
	}
}

func TestS3(t *testing.T) {
	for timedOut, allowed := range map[int]bool{2: true, 3: false, 4: false} {
		c := newCore(2)
		c.ObserveTC(cluster.TC(uint64(timedOut-1), cluster.QC(blocks[1])))
		c.rules.Voted, c.rules.TimedOut = uint64(timedOut), uint64(timedOut)
		c.Observe(cluster.QC(blocks[3]))
		share, saved := c.CommitVote(), c.Unsaved()
		if (share != nil) != allowed || (saved != nil) != allowed {
			t.Fatalf("after a timeout in view %d: signed %v, saved %v", timedOut, share, saved)
		}
		if allowed && (share.Statement != blocks[3].Statement(qc.CommitVote) || saved.HighQC.View != 3 || c.CommitVote() != nil) {
			t.Fatalf("signed %+v and saved %+v, or signed twice", share, saved)
		}
	}
	c := newCore(3)
	c.Observe(cluster.Commit(blocks[3]))
	if c.CommitVote() != nil || newCore(0).CommitVote() != nil {
		t.Error("a commit vote for what is final")
	}
}

func TestS4(t *testing.T) {
	for voted, want := range map[uint64]error{4: nil, 5: nil, 6: ErrViewClosed} {
		c, tc := newCore(2), cluster.TC(4, cluster.QC(blocks[1]))
		c.ObserveTC(tc)
		c.rules.Voted = voted
		timeout, err := c.TimeOut()
		saved := c.Unsaved()
		if !errors.Is(err, want) || (saved == nil) != (err != nil) {
			t.Fatalf("after a vote in view %d: %v, saved %v", voted, err, saved)
		}
		if err != nil {
			continue
		}
		if timeout.Share.Statement != (qc.Statement{Kind: qc.Timeout, Epoch: 1, View: 5, HighView: 2}) || timeout.QC.View != 2 || timeout.TC != tc {
			t.Errorf("sent %+v", timeout)
		}
		if *saved != (State{Voted: 5, TimedOut: 5, HighQC: timeout.QC, TC: tc}) {
			t.Errorf("saved %+v", saved)
		}
		if again, _ := c.TimeOut(); again.Share != timeout.Share || c.Unsaved() != nil {
			t.Error("sending a timeout again signed anew")
		}
	}
}

func TestATimeoutClosesItsViewAcrossARestart(t *testing.T) {
	c := newCore(2)
	if _, err := c.TimeOut(); err != nil {
		t.Fatal(err)
	}
	c = restart(c)
	if _, err := c.Vote(ballot(blocks[2], 3, nil)); !errors.Is(err, ErrViewClosed) {
		t.Errorf("vote: %v", err)
	}
	if _, _, err := c.Propose(now, self, blocks[2], nil); !errors.Is(err, ErrViewClosed) {
		t.Errorf("proposal: %v", err)
	}
	if c.Observe(cluster.QC(blocks[3])); c.CommitVote() != nil {
		t.Error("a commit vote")
	}
}
