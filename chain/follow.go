package chain

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// Follow verifies handovers in order, from the lineage's latest epoch, whose set is given. It passes over
// those to epochs that are not later. It returns a longer lineage and its set: after an error, as far as it got.
func (l Lineage) Follow(set *qc.Set, handovers []*Handover) (Lineage, *qc.Set, error) {
	l = slices.Clip(l)
	for _, h := range handovers {
		if h == nil || h.Next == nil {
			return l, set, fmt.Errorf("handover %w: it is empty", qc.ErrInvalid)
		}
		if h.Next.Epoch <= set.Epoch {
			continue
		}
		if err := h.Verify(set); err != nil {
			return l, set, err
		}
		if err := h.Next.Validate(); err != nil {
			return l, set, fmt.Errorf("epoch %d: %w", h.Next.Epoch, err)
		}
		next, err := h.Next.Set()
		if err != nil {
			return l, set, fmt.Errorf("epoch %d: %w", h.Next.Epoch, err)
		}
		l, set = append(l, h), next
	}
	return l, set, nil
}

// Follow returns the lineage from c through handovers, which it verifies, and the set of its latest epoch.
func (c *Cluster) Follow(handovers []*Handover) (Lineage, *qc.Set, error) {
	set, err := c.Set()
	if err != nil {
		return nil, nil, err
	}
	return Lineage{{Next: c}}.Follow(set, handovers)
}

// Until returns the handovers that lead up to an epoch without a gap.
func (l Lineage) Until(epoch uint64) (handovers []*Handover) {
	for _, h := range slices.Backward(l) {
		if h.Next.Epoch == epoch && len(h.Signature) > 0 {
			handovers, epoch = append(handovers, h), epoch-1
		}
	}
	slices.Reverse(handovers)
	return handovers
}
