package chain

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// MaxHandoverBytes caps the binary encoding of a [Handover], and so of any epoch but the first.
const MaxHandoverBytes = 1 << 20

// A Handover leads from one epoch to the next. It is the next epoch's cluster file,
// with the closing attestation of a quorum of the epoch before. It is immutable.
type Handover struct {
	Next *Cluster `json:"next"`
	// Signers is a [qc.Bitmap].
	Signers   Hex `json:"signers"`
	Signature Hex `json:"signature"`
}

// Closing returns what the validators of the epoch before c attest in order to start it.
func (c *Cluster) Closing() qc.Statement {
	return qc.Statement{Kind: qc.Closing, Epoch: c.Epoch - 1, Height: c.Start.Height, Hash: c.Digest()}
}

// Verify checks that set's epoch has closed, and that Next follows it.
func (h *Handover) Verify(set *qc.Set) error {
	switch next := h.Next; {
	case next == nil || next.Version != Version || next.ID != set.Cluster || next.Epoch != set.Epoch+1:
		return fmt.Errorf("handover %w: it does not lead on from epoch %d of cluster %s", qc.ErrInvalid, set.Epoch, set.Cluster.Short())
	case next.Addresses() != next.Start.Addresses:
		return fmt.Errorf("handover to epoch %d %w: its addresses are not those that were agreed", next.Epoch, qc.ErrInvalid)
	}
	certificate := &qc.Certificate{Statement: h.Next.Closing(), Signers: qc.Bitmap(h.Signers), Signature: h.Signature}
	if err := set.Verify(certificate, qc.Closing); err != nil {
		return fmt.Errorf("handover to epoch %d: its %w", h.Next.Epoch, err)
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (h *Handover) MarshalBinary() ([]byte, error) {
	b := wire.AppendBytes(wire.AppendBytes([]byte{tagHandover, Version}, h.Signers), h.Signature)
	return h.Next.appendHints(h.Next.appendAgreed(b)), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It keeps no reference to data.
func (h *Handover) UnmarshalBinary(data []byte) error {
	return wire.Decode("handover", data, func(r *wire.Reader) {
		readHeader(r, tagHandover)
		*h = Handover{new(Cluster), append(Hex(nil), r.Bytes()...), append(Hex(nil), r.Bytes()...)}
		h.Next.read(r)
	})
}

// A Lineage is the epochs of one cluster that somebody knows, oldest first. An entry without
// a signature was taken on trust from a cluster file, and may follow a gap. The first always is.
type Lineage []*Handover

// Latest returns the newest epoch. The lineage must not be empty.
func (l Lineage) Latest() *Cluster { return l[len(l)-1].Next }

// Epoch returns the epoch with this number, or nil.
func (l Lineage) Epoch(epoch uint64) *Cluster {
	if i := slices.IndexFunc(l, func(h *Handover) bool { return h.Next.Epoch == epoch }); i >= 0 {
		return l[i].Next
	}
	return nil
}

// At returns the newest epoch that starts at or below a height, which is in force once that height is applied, or nil.
func (l Lineage) At(height uint64) *Cluster {
	for _, h := range slices.Backward(l) {
		if h.Next.Start.Height <= height {
			return h.Next
		}
	}
	return nil
}

// After returns the handovers that lead on from an epoch without a gap.
func (l Lineage) After(epoch uint64) (handovers []*Handover) {
	for _, h := range l {
		if h.Next.Epoch == epoch+1 && len(h.Signature) > 0 {
			handovers, epoch = append(handovers, h), epoch+1
		}
	}
	return handovers
}
