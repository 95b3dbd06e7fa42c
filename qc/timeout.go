package qc

import (
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A TimeoutCertificate (TC) is a quorum of timeouts for one view, with a QC as
// high as the highest that they name.
type TimeoutCertificate struct {
	Epoch     uint64
	View      uint64
	Groups    []TimeoutGroup // by ascending HighView
	Signature []byte
	HighQC    Certificate
}

// A TimeoutGroup is the validators whose timeouts named a QC of one view.
type TimeoutGroup struct {
	HighView uint64
	Signers  Bitmap
}

// HighView returns the highest QC view that the timeouts name.
func (tc *TimeoutCertificate) HighView() uint64 {
	var high uint64
	for _, group := range tc.Groups {
		high = max(high, group.HighView)
	}
	return high
}

// VerifyTimeouts checks all of tc but the signature of its HighQC, which the
// caller often holds already and must otherwise pass to [Set.Verify].
func (s *Set) VerifyTimeouts(tc *TimeoutCertificate) error {
	if err := s.verifyTimeouts(tc); err != nil {
		return fmt.Errorf("timeout certificate for view %d %w", tc.View, err)
	}
	return nil
}

func (s *Set) verifyTimeouts(tc *TimeoutCertificate) error {
	if err := s.checkEpoch(tc.Epoch); err != nil {
		return err
	}
	if tc.HighQC.Kind != Vote || tc.HighQC.Epoch != tc.Epoch || tc.HighQC.View < tc.HighView() {
		return fmt.Errorf("%w: it lacks a QC as high as view %d", ErrInvalid, tc.HighView())
	}
	if len(tc.Groups) > s.Size() {
		return fmt.Errorf("%w: it has %d groups, and the set %d validators", ErrInvalid, len(tc.Groups), s.Size())
	}
	groups := make([]Group, len(tc.Groups))
	for i, group := range tc.Groups {
		if i > 0 && group.HighView <= tc.Groups[i-1].HighView {
			return fmt.Errorf("%w: its groups are out of order", ErrInvalid)
		}
		signers, err := group.Signers.members(s.Size())
		if err != nil {
			return err
		}
		timeout := Statement{Kind: Timeout, Epoch: tc.Epoch, View: tc.View, HighView: group.HighView}
		groups[i] = Group{s.Message(timeout), signers}
	}
	return s.checkQuorum(groups, tc.Signature)
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (tc *TimeoutCertificate) MarshalBinary() ([]byte, error) {
	b := wire.AppendUint(wire.AppendUint(nil, tc.Epoch), tc.View)
	b = wire.AppendInt(b, len(tc.Groups))
	for _, group := range tc.Groups {
		b = wire.AppendBytes(wire.AppendUint(b, group.HighView), group.Signers)
	}
	return tc.HighQC.append(wire.AppendBytes(b, tc.Signature)), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (tc *TimeoutCertificate) UnmarshalBinary(data []byte) error {
	return wire.Decode("timeout certificate", data, func(r *wire.Reader) {
		tc.Epoch, tc.View = r.Uint(), r.Uint()
		tc.Groups = make([]TimeoutGroup, r.Count(MaxValidators, 3))
		for i := range tc.Groups {
			tc.Groups[i] = TimeoutGroup{r.Uint(), readBitmap(r)}
		}
		tc.Signature = readSignature(r)
		tc.HighQC.read(r)
	})
}
