package consensus

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// sharesKept is how many views' shares of each kind one validator can make us hold.
const sharesKept = 16

// Core is one validator's part in the protocol. Its methods return what to send;
// the caller must first store what [Core.Unsaved] returns.
type Core struct {
	rules    rules
	unsaved  bool
	votes    *qc.Tally
	commits  *qc.Tally
	timeouts *qc.Tally
	// proposals holds each sender's latest, whoever we expect to lead: the
	// expectation can change when the final block moves.
	proposals   []*Proposal
	timeout     *qc.Share // ours, for the current view
	committed   uint64    // the highest view with a commit certificate
	commitVoted uint64
}

// New returns the core of validator self. saved is nil on the first start.
func New(set *qc.Set, limits chain.Limits, self int, key qc.Signer, saved *State) *Core {
	state := State{HighQC: set.Genesis(qc.Vote)}
	if saved != nil {
		state = *saved
	}
	return &Core{
		rules: rules{State: state, set: set, limits: limits, self: self, key: key},
		votes: qc.NewTally(set, sharesKept), commits: qc.NewTally(set, sharesKept), timeouts: qc.NewTally(set, 1),
		proposals: make([]*Proposal, set.Size()),
	}
}

// State returns the current safety state.
func (c *Core) State() State { return c.rules.State }

// View returns the current view.
func (c *Core) View() uint64 { return c.rules.View() }

// Unsaved returns the state if anything was signed since the last call, and otherwise nil.
func (c *Core) Unsaved() *State {
	if !c.unsaved {
		return nil
	}
	c.unsaved = false
	state := c.rules.State
	return &state
}

// Bar forbids votes, proposals and commit votes up to a view, for a validator that has forgotten what it signed.
func (c *Core) Bar(view uint64) { c.rules.Barred, c.unsaved = max(c.rules.Barred, view), true }

// Observe takes a QC or a commit certificate.
func (c *Core) Observe(certificate *qc.Certificate) {
	stale := func(st qc.Statement) bool { return st.View <= certificate.View }
	switch {
	case certificate.Kind == qc.Vote && certificate.View > c.rules.HighQC.View:
		c.rules.observeQC(certificate)
		c.votes.Forget(stale)
	case certificate.Kind == qc.CommitVote && certificate.View > c.committed:
		c.committed = certificate.View
		c.commits.Forget(stale)
	}
}

// ObserveTC takes a timeout certificate.
func (c *Core) ObserveTC(tc *qc.TimeoutCertificate) { c.rules.observeTC(tc) }

// Count takes a vote or a commit vote from its signer, and returns the certificate that it completes, if any.
func (c *Core) Count(share *qc.Share) *qc.Certificate {
	tally, settled := c.votes, c.rules.HighQC.View
	if share.Kind == qc.CommitVote {
		tally, settled = c.commits, c.committed
	}
	if share.View <= settled {
		return nil
	}
	tally.Add(share)
	return tally.Certify(share.Statement)
}

// CountTimeout takes a timeout from its signer, after the certificates that it
// carried, and returns the TC that it completes, if any.
func (c *Core) CountTimeout(share *qc.Share) *qc.TimeoutCertificate {
	// A timeout that names a QC which nobody can show would make a TC that no block can satisfy.
	if share.View != c.View() || share.HighView > c.rules.HighQC.View {
		return nil
	}
	c.timeouts.Add(share)
	return c.timeouts.CertifyTimeouts(share.View, c.rules.HighQC)
}

// Timeouts returns how many validators have timed out in the current view.
func (c *Core) Timeouts() int {
	return c.timeouts.Count(qc.Statement{Kind: qc.Timeout, Epoch: c.rules.set.Epoch, View: c.View()})
}

// Hold keeps a proposal in place of its sender's earlier one.
func (c *Core) Hold(p *Proposal) { c.proposals[p.Block.Leader] = p }

// Proposal returns the latest proposal of a validator, or nil.
func (c *Core) Proposal(sender int) *Proposal { return c.proposals[sender] }

// Vote votes for the ballot's block, which the caller must store with its batches.
func (c *Core) Vote(b Ballot) (*qc.Share, error) {
	vote, err := c.rules.vote(b)
	c.unsaved = c.unsaved || err == nil
	return vote, err
}

// Propose extends parent, the block of the highest QC, and votes for the new
// block, which the caller must store with its batches.
func (c *Core) Propose(now time.Time, leader int, parent *chain.Block, batches []*chain.Batch) (*Proposal, *qc.Share, error) {
	digests := make(chain.Hashes, len(batches))
	for i, batch := range batches {
		digests[i] = batch.Digest
	}
	block := chain.Block{
		Epoch: c.rules.set.Epoch, View: c.View(), Height: parent.Height + 1, Parent: parent.Hash, ParentView: parent.View,
		Leader: c.rules.self, Time: max(now.UnixNano(), parent.Time+1), Batches: digests,
	}.Seal()
	p := &Proposal{Block: block, QC: c.rules.HighQC, TC: c.rules.TC}
	signature, vote, err := c.rules.propose(Ballot{block, parent, batches, p.QC, p.TC, leader, now})
	if err != nil {
		return nil, nil, err
	}
	p.Signature, c.unsaved = signature, true
	c.Hold(p)
	return p, vote, nil
}

// CommitVote returns a commit vote for the highest QC, if one is allowed and still of use.
func (c *Core) CommitVote() *qc.Share {
	view := c.rules.HighQC.View
	if view <= max(c.commitVoted, c.committed) {
		return nil
	}
	c.commitVoted = view
	share, err := c.rules.commitVote()
	c.unsaved = c.unsaved || err == nil
	return share
}

// TimeOut gives up the current view. Called again in that view, it signs nothing new.
func (c *Core) TimeOut() (*Timeout, error) {
	if c.timeout == nil || c.timeout.View != c.View() {
		share, err := c.rules.timeOut()
		if err != nil {
			return nil, err
		}
		c.timeout, c.unsaved = share, true
	}
	return &Timeout{Share: c.timeout, QC: c.rules.HighQC, TC: c.rules.TC}, nil
}

// Held returns the number of shares that the core holds.
func (c *Core) Held() int { return c.votes.Len() + c.commits.Len() + c.timeouts.Len() }
