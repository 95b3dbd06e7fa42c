package chaintest

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// Rekeyed returns the epoch after that of a [Real] cluster, and the handover to it. The validators
// with these numbers have new keys in it. edit, unless nil, may change all of its file but keys.
func (c *Cluster) Rekeyed(edit func(*chain.Cluster), numbers ...int) (*Cluster, *chain.Handover) {
	next, keys := *c.File, slices.Clone(c.Keys)
	next.Epoch, next.Agents, next.Validators = next.Epoch+1, []chain.Agent{}, slices.Clone(next.Validators)
	for _, i := range numbers {
		key := qc.NewSecretKey(sha256.Sum256(fmt.Appendf(nil, "test validator %d of epoch %d", i, next.Epoch)))
		v, public := &next.Validators[i], key.Public()
		keys[i], v.Key, v.BLSKey, v.Possession, v.Fence = key, chain.Hex(public.Identity), public.BLS, public.Possession, v.Fence+1
	}
	if edit != nil {
		edit(&next)
	}
	next.Start = chain.Start{Height: c.File.Start.Height + 1, Block: qc.Hash{1}, Time: 1, Addresses: next.Addresses()}
	set, err := next.Set()
	if err != nil {
		panic(err)
	}
	closing := c.Certify(next.Closing())
	return &Cluster{&next, set, keys}, &chain.Handover{Next: &next, Signers: chain.Hex(closing.Signers), Signature: closing.Signature}
}
