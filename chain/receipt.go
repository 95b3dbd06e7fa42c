package chain

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Receipt proves an outcome to anyone who holds the cluster file. One Merkle
// path leads from the outcome to its block's entry, and another from there to a
// root that a quorum has attested. As a file it is JSON.
type Receipt struct {
	Version     int         `json:"version"`
	Cluster     qc.Hash     `json:"cluster"`
	Outcome     Outcome     `json:"outcome"`
	Index       uint64      `json:"index"`
	OutcomePath Hashes      `json:"outcome_path"`
	Entry       Entry       `json:"entry"`
	HistoryPath Hashes      `json:"history_path"`
	Attestation Attestation `json:"attestation"`
	// Handovers lead to the attestation's epoch, for a verifier who holds an
	// earlier cluster file. Only [Receipt.VerifyFrom] reads them, and only the JSON has them.
	Handovers []*Handover `json:"handovers,omitempty"`
}

// An Attestation is a quorum's signature of the history's root at one height.
type Attestation struct {
	Epoch  uint64  `json:"epoch"`
	Height uint64  `json:"height"`
	Root   qc.Hash `json:"root"`
	// Signers is a [qc.Bitmap].
	Signers   Hex `json:"signers"`
	Signature Hex `json:"signature"`
}

// ParseReceipt reads a receipt file without verifying it.
func ParseReceipt(data []byte) (*Receipt, error) {
	r := new(Receipt)
	if err := textfile.JSON(data, Version, r); err != nil {
		return nil, fmt.Errorf("not a receipt: %w", err)
	}
	return r, nil
}

// ErrSuperseded is wrapped by the refusal of a receipt from before the verifier's
// epoch. Its keys may have been fenced since, so it must be issued again.
var ErrSuperseded = errors.New("its keys may have been replaced since")

// VerifyFrom checks the receipt against the cluster file of its epoch, or of an earlier
// one from which its handovers lead on. It returns the epoch that signed it.
func (r *Receipt) VerifyFrom(cluster *Cluster) (*Cluster, error) {
	signed := r.Attestation.Epoch
	handovers := r.Handovers
	if r.Cluster != cluster.ID {
		handovers = nil // Verify says so best
	}
	lineage, set, err := cluster.Follow(handovers)
	switch {
	case r.Cluster == cluster.ID && signed < cluster.Epoch:
		return nil, fmt.Errorf("receipt %w: it was signed in epoch %d, and the cluster file is of epoch %d: %w", qc.ErrInvalid, signed, cluster.Epoch, ErrSuperseded)
	case err != nil:
		return nil, err
	case r.Cluster == cluster.ID && signed > set.Epoch:
		return nil, fmt.Errorf("receipt %w: it was signed in epoch %d, and nothing leads there from epoch %d: it takes a newer cluster file",
			qc.ErrInvalid, signed, set.Epoch)
	}
	if err := r.Verify(set); err != nil {
		return nil, err
	}
	return lineage.Latest(), nil
}

// Verify checks the receipt against the validators of its own epoch.
func (r *Receipt) Verify(set *qc.Set) error {
	a := r.Attestation
	switch {
	case r.Version != Version:
		return fmt.Errorf("receipt %w: format version %d, but this build reads version %d", qc.ErrInvalid, r.Version, Version)
	case r.Cluster != set.Cluster:
		return fmt.Errorf("receipt %w: it is from cluster %s, not %s", qc.ErrInvalid, r.Cluster.Short(), set.Cluster.Short())
	case !included(r.Outcome.append(nil), r.Index, r.OutcomePath, r.Entry.Count, r.Entry.Outcomes):
		return fmt.Errorf("receipt %w: its outcome is not in its block", qc.ErrInvalid)
	case !included(r.Entry.leaf(), r.Entry.Height-1, r.HistoryPath, a.Height, a.Root):
		return fmt.Errorf("receipt %w: its block is not in the attested history", qc.ErrInvalid)
	}
	statement := qc.Statement{Kind: qc.Attestation, Epoch: a.Epoch, Height: a.Height, Hash: a.Root}
	certificate := &qc.Certificate{Statement: statement, Signers: qc.Bitmap(a.Signers), Signature: a.Signature}
	if err := set.Verify(certificate, qc.Attestation); err != nil {
		return fmt.Errorf("the receipt's %w", err)
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (r *Receipt) MarshalBinary() ([]byte, error) {
	const proof = 2048
	b := append(append(make([]byte, 0, proof+r.Outcome.Size()), Version), r.Cluster[:]...)
	b = r.OutcomePath.append(wire.AppendUint(r.Outcome.append(b), r.Index))
	b = r.HistoryPath.append(r.Entry.append(b))
	a := r.Attestation
	b = append(wire.AppendUint(wire.AppendUint(b, a.Epoch), a.Height), a.Root[:]...)
	return wire.AppendBytes(wire.AppendBytes(b, a.Signers), a.Signature), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. The receipt keeps data.
func (r *Receipt) UnmarshalBinary(data []byte) error {
	return wire.Decode("receipt", data, func(in *wire.Reader) {
		in.Version(Version)
		r.Version = Version
		in.Fill(r.Cluster[:])
		r.Outcome.read(in)
		r.Index = in.Uint()
		r.OutcomePath.read(in)
		r.Entry.read(in)
		r.HistoryPath.read(in)
		a := &r.Attestation
		a.Epoch, a.Height = in.Uint(), in.Uint()
		in.Fill(a.Root[:])
		a.Signers, a.Signature = in.Bytes(), in.Bytes()
	})
}
