package message

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

// Check refuses a message from validator from that is incomplete, or has a bad
// Ed25519 signature. It makes no pairing check: only the replica knows which are needed. keys may be nil.
func Check(set *qc.Set, limits chain.Limits, keys *chain.KeyCache, from int, m Message) error {
	switch m := m.(type) {
	case *chain.Batch:
		return m.Verify(set, limits, keys)
	case *consensus.Proposal:
		if m.Block == nil || m.Signature == nil || m.QC == nil {
			return errors.New("a proposal lacks its block, signature or QC")
		}
		if m.Block.Leader != from || m.Signature.Signer != from || m.Signature.Statement != m.Block.Statement(qc.Proposal) {
			return errors.New("a proposal is not signed by its sender for its block")
		}
		return set.VerifyShare(m.Signature)
	case *consensus.Timeout:
		if m.Share == nil || m.QC == nil {
			return errors.New("a timeout lacks its signature or QC")
		}
		want := qc.Statement{Kind: qc.Timeout, Epoch: m.Share.Epoch, View: m.Share.View, HighView: m.Share.HighView}
		if m.Share.Signer != from || m.Share.Statement != want || want.HighView >= want.View {
			return errors.New("a timeout is not its sender's, or names a QC of its own view or later")
		}
	case *qc.Share:
		if m.Signer < 0 || m.Signer >= set.Size() {
			return fmt.Errorf("a %v of validator %d, in a set of %d", m.Kind, m.Signer, set.Size())
		}
	case *Blocks:
		if len(m.Blocks) > MaxBlocks {
			return fmt.Errorf("a list of %d blocks, over the limit of %d", len(m.Blocks), MaxBlocks)
		}
	case *equivocation.Evidence:
		if m.A == nil || m.B == nil {
			return errors.New("evidence lacks a half")
		}
	}
	return nil
}
