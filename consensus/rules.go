package consensus

import (
	"errors"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// State is what a validator must never forget. It is stored before any
// signature that was made from it leaves the validator.
type State struct {
	Voted    uint64
	TimedOut uint64
	HighQC   *qc.Certificate
	// TC opened the current view, if HighQC did not.
	TC *qc.TimeoutCertificate
	// Vote is the last vote, for a restart to send again.
	Vote *qc.Share
	// Barred is the last view in which a vote or a commit vote may have been signed and forgotten.
	Barred uint64
}

// View returns the current view: the one after the highest certificate.
func (s *State) View() uint64 {
	if s.TC != nil {
		return s.TC.View + 1
	}
	return s.HighQC.View + 1
}

// A Ballot is all that rule S1 looks at.
type Ballot struct {
	Block   *chain.Block
	Parent  *chain.Block
	Batches []*chain.Batch
	QC      *qc.Certificate        // for Parent
	TC      *qc.TimeoutCertificate // for the view before Block's, if QC is not
	Leader  int                    // of Block's view
	Now     time.Time
}

// Why the rules refuse to sign.
var (
	// ErrViewClosed means that this validator has voted or timed out in the view, or a later one.
	ErrViewClosed = errors.New("the view is closed")
	// ErrEarly means that the block's time is too far ahead of this validator's clock, so far.
	ErrEarly = errors.New("the block's time is ahead of this validator's clock")
	// ErrBadBlock means that no honest leader would have proposed the block.
	ErrBadBlock = errors.New("bad block")
)

// rules signs, and nothing else does.
type rules struct {
	State
	set    *qc.Set
	limits chain.Limits
	self   int
	key    qc.Signer
}

// vote is rule S1.
func (r *rules) vote(b Ballot) (*qc.Share, error) {
	view := b.Block.View
	if view <= r.Voted || view <= r.Barred {
		return nil, ErrViewClosed
	}
	if !justified(view, b.QC, b.TC) {
		return nil, fmt.Errorf("%w: nothing lets view %d extend view %d", ErrBadBlock, view, b.QC.View)
	}
	if err := r.wellFormed(b); err != nil {
		return nil, err
	}
	r.Voted = view
	r.Vote = r.sign(b.Block.Statement(qc.Vote))
	return r.Vote, nil
}

// justified is the heart of S1. A block may skip views only if a quorum that timed
// out knew of no higher QC; a quorum that had commit-voted for one would have named it.
func justified(view uint64, parent *qc.Certificate, tc *qc.TimeoutCertificate) bool {
	if view == parent.View+1 {
		return true
	}
	return view > parent.View && tc != nil && view == tc.View+1 && parent.View >= tc.HighView()
}

func (r *rules) wellFormed(b Ballot) error {
	block, parent := b.Block, b.Parent
	switch {
	case block.Epoch != r.set.Epoch || block.Leader != b.Leader:
		return fmt.Errorf("%w: validator %d does not lead view %d of epoch %d", ErrBadBlock, block.Leader, block.View, block.Epoch)
	case b.QC.Statement != parent.Statement(qc.Vote) || block.Parent != parent.Hash || block.ParentView != parent.View:
		return fmt.Errorf("%w: its QC is not for its parent", ErrBadBlock)
	case block.Height != parent.Height+1:
		return fmt.Errorf("%w: height %d cannot follow %d", ErrBadBlock, block.Height, parent.Height)
	case block.Time <= parent.Time:
		return fmt.Errorf("%w: its time is not after its parent's", ErrBadBlock)
	case len(b.Batches) != len(block.Batches):
		return fmt.Errorf("%w: %d of its %d batches are held", ErrBadBlock, len(b.Batches), len(block.Batches))
	case block.Time > b.Now.Add(time.Duration(r.limits.Drift)).UnixNano():
		return ErrEarly
	}
	if err := r.limits.CheckBlock(b.Batches...); err != nil {
		return fmt.Errorf("%w: %w", ErrBadBlock, err)
	}
	return nil
}

// propose is rule S2. Voting for the block closes the view to a second proposal.
func (r *rules) propose(b Ballot) (proposal, vote *qc.Share, err error) {
	if b.Leader != r.self {
		return nil, nil, fmt.Errorf("%w: validator %d leads view %d", ErrBadBlock, b.Leader, b.Block.View)
	}
	if vote, err = r.vote(b); err != nil {
		return nil, nil, err
	}
	return r.sign(b.Block.Statement(qc.Proposal)), vote, nil
}

// commitVote is rule S3, for HighQC. Every later timeout will name that QC or a higher one.
func (r *rules) commitVote() (*qc.Share, error) {
	if r.HighQC.View <= r.TimedOut || r.HighQC.View <= r.Barred {
		return nil, ErrViewClosed
	}
	statement := r.HighQC.Statement
	statement.Kind = qc.CommitVote
	return r.sign(statement), nil
}

// timeOut is rule S4, for the current view.
func (r *rules) timeOut() (*qc.Share, error) {
	view := r.View()
	if view < r.Voted {
		return nil, ErrViewClosed
	}
	r.Voted, r.TimedOut = view, view
	return r.sign(qc.Statement{Kind: qc.Timeout, View: view, HighView: r.HighQC.View}), nil
}

// observeQC raises HighQC, also when a TC has already ended the QC's view.
func (r *rules) observeQC(c *qc.Certificate) {
	if c.View > r.HighQC.View {
		r.HighQC = c
	}
	if r.TC != nil && r.TC.View <= c.View {
		r.TC = nil
	}
}

func (r *rules) observeTC(tc *qc.TimeoutCertificate) {
	r.observeQC(&tc.HighQC)
	if tc.View >= r.View() {
		r.TC = tc
	}
}

func (r *rules) sign(statement qc.Statement) *qc.Share { return r.set.Sign(r.key, r.self, statement) }
