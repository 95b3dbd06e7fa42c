package equivocation

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/qc"
)

// ErrNoConflict is wrapped by the refusal of evidence or a fork whose halves honest validators could have signed.
var ErrNoConflict = errors.New("shows no conflict")

// Evidence is two proposals, votes or commit votes that one validator signed in one view, for different blocks.
type Evidence struct {
	A, B *qc.Share
}

// Culprit returns the number of the validator that the evidence accuses.
func (e *Evidence) Culprit() int { return e.A.Signer }

// Verify checks the evidence against the validators of its epoch.
func (e *Evidence) Verify(set *qc.Set) error {
	switch {
	case e.A == nil || e.B == nil:
		return fmt.Errorf("evidence %w: a half is missing", ErrNoConflict)
	case !exclusive(e.A.Kind):
		return fmt.Errorf("evidence %w: a validator may sign more than one %v", ErrNoConflict, e.A.Kind)
	case slotOf(e.A) != slotOf(e.B) || e.A.View != e.B.View:
		return fmt.Errorf("evidence %w: its halves differ in signer, kind or view", ErrNoConflict)
	case e.A.Statement == e.B.Statement:
		return fmt.Errorf("evidence %w: its halves say the same", ErrNoConflict)
	}
	// B first: it is the half that a third party may have made up.
	if err := set.VerifyShare(e.B); err != nil {
		return err
	}
	return set.VerifyShare(e.A)
}

const exclusiveKinds = 3

// exclusive reports whether a validator may sign only one statement of this kind in a view.
func exclusive(kind qc.Kind) bool {
	return kind == qc.Proposal || kind == qc.Vote || kind == qc.CommitVote
}

// A slot is one validator's one signature of a kind, within a view.
type slot struct {
	signer int
	kind   qc.Kind
}

func slotOf(share *qc.Share) slot { return slot{share.Signer, share.Kind} }
