package replica

import (
	"errors"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

func (r *Replica) onProposal(from int, p *consensus.Proposal) error {
	r.observe(from, p.Signature)
	r.supply(p.Block)
	if err := errors.Join(r.admit(from, p.QC, qc.Vote), r.admitTC(from, p.TC)); err != nil {
		return err
	}
	view := p.Block.View
	if view > r.view {
		return errors.New("a proposal lacks the certificate that opens its view")
	}
	if held := r.core.Proposal(from); held != nil && held.Block.View >= view {
		return nil
	}
	// Even a late proposal is kept, since its QC may be on the way.
	kept := *p
	kept.TC = nil
	if view == r.view && p.QC.View+1 != view && p.TC != nil {
		// Any TC of the view will do for S1, and ours needs no check. But another quorum may have named lower QCs.
		if kept.TC = r.core.State().TC; kept.TC == nil || kept.TC.HighView() > p.QC.View {
			var err error
			if kept.TC, err = r.verifyTC(from, p.TC); err != nil {
				return err
			}
		}
	}
	r.core.Hold(&kept)
	return nil
}

// proposal returns the expected leader's proposal for the current view, or nil.
// A commit certificate does not end the view, so the block may be final already.
func (r *Replica) proposal() *consensus.Proposal {
	if p := r.core.Proposal(r.leader()); p != nil && p.Block.View == r.view && r.view > r.tree.Final().View {
		return p
	}
	return nil
}

// candidate returns the proposal that we may yet vote for, or nil.
func (r *Replica) candidate() *consensus.Proposal {
	if p := r.proposal(); p != nil && p != r.refused && r.core.State().Voted < r.view {
		return p
	}
	return nil
}

// vote votes for the current proposal once all that it needs is held.
func (r *Replica) vote() bool {
	p := r.candidate()
	if p == nil {
		return false
	}
	parent := r.certified(p.QC.Statement)
	batches, complete := r.pool.collect(p.Block)
	if r.Limits.CheckBlock(batches...) != nil {
		r.refused = p // or we would go on fetching for it
		return false
	}
	if parent == nil || !complete || len(batches) > 0 && !r.mayCarryContent(parent) {
		return false
	}
	vote, err := r.core.Vote(consensus.Ballot{
		Block: p.Block, Parent: parent, Batches: batches, QC: p.QC, TC: p.TC, Leader: r.leader(), Now: r.now,
	})
	switch {
	case errors.Is(err, consensus.ErrEarly):
		r.wake(time.Unix(0, p.Block.Time).Add(-time.Duration(r.Limits.Drift)))
	case err != nil:
		r.refused = p
	default:
		r.cast(p.Block, vote)
	}
	return err == nil
}

// certified returns the block that a QC's statement names, if we know the statement
// to be certified and hold the block with all its ancestors. Otherwise it returns nil.
func (r *Replica) certified(statement qc.Statement) *chain.Block {
	if final := r.tree.Final(); statement == final.Statement(qc.Vote) {
		return final
	}
	known := r.applier.Known(qc.Vote, statement.View)
	if branch, whole := r.tree.Branch(statement.Hash); whole && len(branch) > 0 && known != nil && known.Statement == statement {
		return branch[0]
	}
	return nil
}

// cast stores a block with its batches, and sends our vote for it.
func (r *Replica) cast(block *chain.Block, vote *qc.Share) {
	r.tree.Add(block)
	r.saveBatches(block)
	r.save(block)
	r.broadcast(vote.Kind, vote)
	r.onShare(r.Self, vote)
}

func (r *Replica) broadcast(kind qc.Kind, m message.Message) {
	r.signed[kind] = m
	r.send(Everyone, m)
}

func (r *Replica) commitVote() bool {
	share := r.core.CommitVote()
	if share != nil {
		r.broadcast(share.Kind, share)
		r.onShare(r.Self, share)
	}
	return share != nil
}

func (r *Replica) onShare(from int, share *qc.Share) {
	r.observe(from, share)
	// Shares are added up unverified, so one counts only when its signer sends it.
	if share.Signer != from || r.detector.Contradicts(share) {
		return
	}
	r.witness(share)
	switch share.Kind {
	case qc.Vote, qc.CommitVote:
		if c := r.core.Count(share); c != nil {
			r.accept(c)
		}
	case qc.Attestation:
		r.onAttestation(share)
	case qc.Closing:
		r.closings.Add(share)
	case qc.Snapshot:
		r.onSnapshotShare(share)
	}
}

func (r *Replica) onTimeout(from int, t *consensus.Timeout) error {
	if err := errors.Join(r.admit(from, t.QC, qc.Vote), r.admitTC(from, t.TC)); err != nil {
		return err
	}
	if t.Share.View < r.view && r.mayAnswer(from) {
		state := r.core.State()
		r.send(from, &message.Certificates{QC: state.HighQC, TC: state.TC, Commit: r.applier.HighCommit()})
	}
	r.witness(t.Share)
	r.countTimeout(t.Share)
	return nil
}

func (r *Replica) countTimeout(share *qc.Share) {
	if tc := r.core.CountTimeout(share); tc != nil {
		r.acceptTC(tc)
	}
}

// deadline is the timer's, or much sooner for a leader whose connection has broken and who has not proposed.
func (r *Replica) deadline() time.Time {
	started := r.timer.Started()
	if !started.IsZero() && r.peers[r.leader()].gone && r.proposal() == nil && r.view > r.core.State().Voted {
		return started.Add(r.timer.Timeout() / 8)
	}
	return r.timer.Deadline()
}

// timeOut gives up the view when its time is over, or when f+1 others have, one of whom is honest.
func (r *Replica) timeOut() bool {
	deadline := r.deadline()
	join := r.core.Timeouts() > r.Set.Faulty() && r.core.State().TimedOut < r.view
	if !join && (deadline.IsZero() || !r.due(deadline)) {
		return false
	}
	r.timer.Expire(r.now)
	timeout, err := r.core.TimeOut()
	if err != nil {
		return false
	}
	r.timeouts++
	r.broadcast(qc.Timeout, timeout)
	// The leader may have lacked our batches, or we may be wrong about who leads.
	r.announce(Everyone, func(*pooled) bool { return true })
	r.sendEarly(Everyone, r.status())
	r.countTimeout(timeout.Share)
	return true
}
