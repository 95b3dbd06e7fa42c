package equivocation

import (
	"encoding"
	"errors"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/qc"
)

// A Dossier is evidence in a form to hand to a stranger, who needs only the
// cluster file to check it. As a file it is JSON.
type Dossier struct {
	Version  int         `json:"version"`
	Cluster  qc.Hash     `json:"cluster"`
	Evidence []Charge    `json:"evidence"`
	Fork     *ForkCharge `json:"fork,omitempty"`
	// Handovers lead to the charges' epochs, for a verifier who holds an earlier cluster file: see [chain.Cluster.Follow].
	Handovers []*chain.Handover `json:"handovers,omitempty"`
}

// A Charge is [Evidence], with what it shows spelt out.
type Charge struct {
	Culprit string `json:"culprit"`
	// Kind is "proposal", "vote" or "commit vote".
	Kind   string       `json:"kind"`
	Epoch  uint64       `json:"epoch"`
	View   uint64       `json:"view"`
	Blocks [2]qc.Hash   `json:"blocks"`
	Shares [2]chain.Hex `json:"shares"`
}

// A ForkCharge is a [Fork], with what it shows spelt out.
type ForkCharge struct {
	Epoch         uint64       `json:"epoch"`
	DoubleSigners []string     `json:"double_signers"`
	Views         [2]uint64    `json:"views"`
	Blocks        [2]qc.Hash   `json:"blocks"`
	Certificates  [2]chain.Hex `json:"certificates"`
	Path          chain.Hex    `json:"path"`
}

// NewDossier describes verified evidence, and a verified fork or nil. It leaves out what is of an epoch that lineage lacks.
func NewDossier(lineage chain.Lineage, evidence []*Evidence, fork *Fork) *Dossier {
	d := &Dossier{Version: chain.Version, Cluster: lineage.Latest().ID, Evidence: []Charge{}}
	for _, e := range evidence {
		if cluster := lineage.Epoch(e.A.Epoch); cluster != nil {
			d.Evidence = append(d.Evidence, newCharge(cluster, e))
		}
	}
	if fork != nil {
		if cluster := lineage.Epoch(fork.A.Epoch); cluster != nil {
			d.Fork = newForkCharge(cluster, fork)
		}
	}
	return d
}

func newCharge(cluster *chain.Cluster, e *Evidence) Charge {
	return Charge{
		Culprit: cluster.Validators[e.Culprit()].Name, Kind: e.A.Kind.String(), Epoch: e.A.Epoch, View: e.A.View,
		Blocks: [2]qc.Hash{e.A.Hash, e.B.Hash}, Shares: [2]chain.Hex{encode(e.A), encode(e.B)},
	}
}

func newForkCharge(cluster *chain.Cluster, f *Fork) *ForkCharge {
	return &ForkCharge{
		Epoch: cluster.Epoch, DoubleSigners: cluster.Names(f.DoubleSigners()),
		Views: [2]uint64{f.A.View, f.B.View}, Blocks: [2]qc.Hash{f.A.Hash, f.B.Hash},
		Certificates: [2]chain.Hex{encode(f.A), encode(f.B)}, Path: encode(f.Blocks),
	}
}

// encode is for the project's own layouts, whose encoders never fail.
func encode(v encoding.BinaryMarshaler) chain.Hex {
	b, _ := v.MarshalBinary()
	return b
}

// ParseDossier reads an evidence file without verifying it.
func ParseDossier(data []byte) (*Dossier, error) {
	d := new(Dossier)
	if err := textfile.JSON(data, chain.Version, d); err != nil {
		return nil, fmt.Errorf("not an evidence file: %w", err)
	}
	return d, nil
}

var errMisdescribed = fmt.Errorf("%w: its description is not what was signed", qc.ErrInvalid)

// Verify checks every signature in the dossier, and that every name, view and block
// in it is what those show. known are sets of the lineage that need not be built again.
func (d *Dossier) Verify(lineage chain.Lineage, known ...*qc.Set) error {
	if id := lineage.Latest().ID; d.Cluster != id {
		return fmt.Errorf("evidence %w: it is from cluster %s, not %s", qc.ErrInvalid, d.Cluster.Short(), id.Short())
	}
	limit := 0
	for _, h := range lineage {
		limit += exclusiveKinds * len(h.Next.Validators)
	}
	if len(d.Evidence) > limit {
		return fmt.Errorf("%d charges are over the limit of %d: one for each epoch, validator and kind", len(d.Evidence), limit)
	}
	sets := map[uint64]*qc.Set{}
	for _, set := range known {
		sets[set.Epoch] = set
	}
	in := func(epoch uint64, verify func(*chain.Cluster, *qc.Set) error) (err error) {
		cluster := lineage.Epoch(epoch)
		if cluster == nil {
			return fmt.Errorf("evidence %w: it is of epoch %d: check it with the cluster file of that epoch or an earlier one", qc.ErrInvalid, epoch)
		}
		if sets[epoch] == nil {
			if sets[epoch], err = cluster.Set(); err != nil {
				return err
			}
		}
		return verify(cluster, sets[epoch])
	}
	for i, charge := range d.Evidence {
		if err := in(charge.Epoch, charge.verify); err != nil {
			return fmt.Errorf("charge %d, against %q: %w", i+1, charge.Culprit, err)
		}
	}
	if d.Fork != nil {
		return in(d.Fork.Epoch, d.Fork.verify)
	}
	return nil
}

func (c Charge) verify(cluster *chain.Cluster, set *qc.Set) error {
	e := &Evidence{new(qc.Share), new(qc.Share)}
	if err := errors.Join(e.A.UnmarshalBinary(c.Shares[0]), e.B.UnmarshalBinary(c.Shares[1])); err != nil {
		return err
	}
	if err := e.Verify(set); err != nil {
		return err
	}
	want := newCharge(cluster, e)
	if c.Culprit != want.Culprit || c.Kind != want.Kind || c.Epoch != want.Epoch || c.View != want.View || c.Blocks != want.Blocks {
		return fmt.Errorf("evidence %w", errMisdescribed)
	}
	return nil
}

func (c *ForkCharge) verify(cluster *chain.Cluster, set *qc.Set) error {
	f := &Fork{A: new(qc.Certificate), B: new(qc.Certificate)}
	err := errors.Join(f.A.UnmarshalBinary(c.Certificates[0]), f.B.UnmarshalBinary(c.Certificates[1]), f.Blocks.UnmarshalBinary(c.Path))
	if err != nil {
		return fmt.Errorf("the fork's %w", err)
	}
	if err := f.Verify(set); err != nil {
		return err
	}
	if want := newForkCharge(cluster, f); !slices.Equal(c.DoubleSigners, want.DoubleSigners) || c.Views != want.Views || c.Blocks != want.Blocks {
		return fmt.Errorf("fork %w", errMisdescribed)
	}
	return nil
}

// Since returns the dossier without what is from before an epoch, which a holder of that epoch's file cannot check.
func (d *Dossier) Since(epoch uint64) *Dossier {
	since := *d
	since.Evidence = slices.DeleteFunc(slices.Clone(d.Evidence), func(c Charge) bool { return c.Epoch < epoch })
	if d.Fork != nil && d.Fork.Epoch < epoch {
		since.Fork = nil
	}
	return &since
}

// Merge adds the charges of other that are news: a fork, or another epoch, culprit or kind.
func (d *Dossier) Merge(other *Dossier) {
	for _, charge := range other.Evidence {
		if !slices.ContainsFunc(d.Evidence, func(c Charge) bool {
			return c.Epoch == charge.Epoch && c.Culprit == charge.Culprit && c.Kind == charge.Kind
		}) {
			d.Evidence = append(d.Evidence, charge)
		}
	}
	if other.Fork != nil && (d.Fork == nil || len(other.Fork.DoubleSigners) > len(d.Fork.DoubleSigners)) {
		d.Fork = other.Fork
	}
}
