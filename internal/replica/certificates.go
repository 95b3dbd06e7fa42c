package replica

import (
	"errors"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// mutedFor is how long no pairing is spent on a validator that sent a forgery.
// Honest validators pass on only what they have verified.
const mutedFor = 10 * time.Second

var (
	// ErrMuted refuses a certificate from a validator that has just sent a forged one.
	ErrMuted = errors.New("its certificates are ignored for a while, since one was forged")
	// ErrOtherEpoch refuses a certificate of another epoch, which counts for nothing. Near
	// the end of an epoch honest validators send some. The exchange of statuses brings the one that lags up to date.
	ErrOtherEpoch = errors.New("a certificate of another epoch")
)

func (r *Replica) otherEpoch(epoch uint64) error {
	return fmt.Errorf("%w: %d, and this validator is in %d", ErrOtherEpoch, epoch, r.Set.Epoch)
}

// verify runs a costly check of something that a peer sent, and charges it for a failure.
func (r *Replica) verify(from int, check func() error) error {
	if r.now.Before(r.peers[from].mutedUntil) {
		return ErrMuted
	}
	err := check()
	if err != nil {
		r.peers[from].mutedUntil = r.now.Add(mutedFor)
	}
	return err
}

func (r *Replica) onCertificates(from int, m *message.Certificates) error {
	return errors.Join(r.admit(from, m.QC, qc.Vote), r.admitTC(from, m.TC), r.admit(from, m.Commit, qc.CommitVote))
}

// admit takes a certificate from a peer. It verifies only what is new and
// matters, so callers must never keep the peer's copy.
func (r *Replica) admit(from int, c *qc.Certificate, kind qc.Kind) error {
	if c == nil || r.halt != nil {
		return nil
	}
	if c.Epoch != r.Set.Epoch {
		return r.otherEpoch(c.Epoch)
	}
	if known := r.applier.Known(kind, c.View); known != nil && known.Statement == c.Statement {
		r.applier.Offer(known, r.view) // it may have been out of reach before
		return nil
	}
	if c.Kind == kind && !r.applier.Matters(c, r.view) {
		return nil
	}
	if err := r.verify(from, func() error { return r.Set.Verify(c, kind) }); err != nil {
		return err
	}
	r.accept(c)
	return nil
}

// accept takes a verified certificate.
func (r *Replica) accept(c *qc.Certificate) {
	if c.Kind == qc.CommitVote && c.View > r.applier.HighCommit().View {
		r.timer.Committed()
		r.holds.Settle(c.View)
	}
	if c.Kind == qc.Vote {
		r.noteSigned(c.Signers.Has(r.Self), c.View)
	}
	r.core.Observe(c)
	r.applier.Offer(c, r.view)
	r.supplyProposals()
	r.openHold(c.View)
	r.enterView()
}

// admitTC takes a timeout certificate from a peer.
func (r *Replica) admitTC(from int, tc *qc.TimeoutCertificate) error {
	if tc == nil {
		return nil
	}
	if err := r.admit(from, &tc.HighQC, qc.Vote); err != nil || tc.View < r.view {
		return err
	}
	verified, err := r.verifyTC(from, tc)
	if err == nil {
		r.acceptTC(verified)
	}
	return err
}

// verifyTC returns a copy of tc with our own highest QC in it, which is verified and no lower.
func (r *Replica) verifyTC(from int, tc *qc.TimeoutCertificate) (*qc.TimeoutCertificate, error) {
	own := *tc
	own.HighQC = *r.core.State().HighQC
	return &own, r.verify(from, func() error { return r.Set.VerifyTimeouts(&own) })
}

func (r *Replica) acceptTC(tc *qc.TimeoutCertificate) {
	for _, group := range tc.Groups {
		r.noteSigned(group.Signers.Has(r.Self), tc.View)
	}
	r.core.ObserveTC(tc)
	r.enterView()
}

// enterView follows the core into a new view.
func (r *Replica) enterView() {
	state := r.core.State()
	if state.View() == r.view {
		return
	}
	r.view = state.View()
	r.timer.Enter(r.now, state.TC == nil)
	r.detector.Enter(r.view)
	r.sweep()
	// A lying voter may have completed the certificate for us but not for the one who must build on it.
	if leader := r.leader(); leader != r.Self && r.Votes() {
		r.send(leader, &message.Certificates{QC: state.HighQC, TC: state.TC})
	}
}

func (r *Replica) leader() int { return r.leaders.Leader(r.view) }
