package memory

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A certificate is a verified receipt whose one result is a shard's frontier. It is immutable.
type certificate struct {
	*anchor.Frontier
	encoded []byte // the receipt
	epoch   uint64 // of its validators
	// vouches says, by place in the frontier, whether f+1 of its signers are outside that writer's organisation.
	vouches []bool
}

// parseCertificate verifies nothing.
func parseCertificate(encoded []byte) (*certificate, *chain.Receipt, error) {
	c, receipt := &certificate{encoded: slices.Clone(encoded)}, new(chain.Receipt)
	if err := receipt.UnmarshalBinary(c.encoded); err != nil {
		return nil, nil, err
	}
	if outcome := receipt.Outcome; outcome.Status == chain.Ran && len(outcome.Results) == 1 {
		c.Frontier, _ = anchor.DecodeResult(outcome.Results[0]) // a refusal is no frontier either
	}
	if c.Frontier == nil {
		return nil, nil, fmt.Errorf("the certificate %w: it is the receipt of something other than a shard's frontier", qc.ErrInvalid)
	}
	c.epoch = receipt.Attestation.Epoch
	return c, receipt, nil
}

// keptEpochs is how many validator epochs a replica can lead a peer through.
const keptEpochs = 16

// A trust is the validator epochs that a replica knows. It is immutable, and only gives way to a later one.
type trust struct {
	lineage chain.Lineage
	// sets verify the newest epoch and, if it is known, the one before, whose certificate
	// serves for as long as the frontier stays the same.
	sets []*qc.Set
}

func (t trust) epoch() uint64 {
	if len(t.lineage) == 0 {
		return 0
	}
	return t.lineage.Latest().Epoch
}

func (t trust) with(h *chain.Handover, set *qc.Set) trust {
	lineage, sets := append(slices.Clip(t.lineage), h), append(slices.Clip(t.sets), set)
	return trust{lineage[max(0, len(lineage)-keptEpochs):], sets[max(0, len(sets)-2):]}
}

// assume appends an epoch without asking who vouches for it.
func (t trust) assume(h *chain.Handover) (trust, error) {
	set, err := h.Next.Set()
	if err != nil {
		return t, err
	}
	return t.with(h, set), nil
}

// follow goes on through the handovers that a quorum of each epoch has signed.
func (t trust) follow(handovers []*chain.Handover) (trust, error) {
	for _, h := range chain.Lineage(handovers).After(t.epoch()) {
		_, set, err := t.lineage.Follow(t.sets[len(t.sets)-1], []*chain.Handover{h})
		if err != nil {
			return t, err
		}
		t = t.with(h, set)
	}
	return t, nil
}

// pin goes on to the newest epoch of the caller's own client, whose cluster file is taken on trust.
func (t trust) pin(known chain.Lineage) (_ trust, err error) {
	latest := known[len(known)-1]
	if t.epoch() > 0 {
		if ours := t.lineage.Latest().ID; latest.Next.ID != ours {
			return t, fmt.Errorf("the replica is of cluster %s, and the client of %s: %w", ours.Short(), latest.Next.ID.Short(), ErrWrongShard)
		}
		if t, err = t.follow(known); err != nil {
			return t, err
		}
	}
	if latest.Next.Epoch <= t.epoch() {
		return t, nil
	}
	return t.assume(latest)
}

// An expiredError refuses a certificate whose validators are too old to verify it.
type expiredError struct {
	error
	claims *anchor.Frontier
}

func (e *expiredError) Unwrap() error { return e.error }

// verify returns the certificate in a receipt's encoding, if it is genuine.
func (t trust) verify(encoded []byte) (*certificate, error) {
	c, receipt, err := parseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t.sets, func(set *qc.Set) bool { return set.Epoch == c.epoch })
	switch {
	case c.epoch > t.epoch():
		return nil, fmt.Errorf("%w: the certificate is of validator epoch %d, and no handover leads there from %d: sync this replica", ErrUnprovableFreshness, c.epoch, t.epoch())
	case i < 0:
		return nil, &expiredError{errOldEpoch(c.epoch, t.epoch()), c.Frontier}
	}
	if err := receipt.Verify(t.sets[i]); err != nil {
		return nil, err
	}
	signers, validators := qc.Bitmap(receipt.Attestation.Signers).List(), t.lineage.Epoch(c.epoch).Validators
	inside := map[string]int{}
	for _, signer := range signers {
		inside[validators[signer].Org]++
	}
	for _, w := range c.Writers {
		c.vouches = append(c.vouches, len(signers)-inside[w.Org] > t.sets[i].Faulty())
	}
	return c, nil
}

// newer returns the certificate in encoded if it is genuine and later than ours, and otherwise nil.
func (t trust) newer(encoded []byte, ours *certificate) *certificate {
	c, _, err := parseCertificate(encoded)
	if err != nil || c.Revision <= ours.Revision && c.epoch <= ours.epoch {
		return nil
	}
	c, _ = t.verify(encoded)
	return c
}
