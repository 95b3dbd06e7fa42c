package chain_test

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// A batch must be valid exactly if each of its requests is, or an honest validator could be made to send one that its peers refuse.
func TestABatchAcceptsWhatItsRequestsDo(t *testing.T) {
	good := cluster.Request("admin", 1, 5, "a")
	edited := func(edit func(signer, r, s []byte)) *chain.Request {
		data := bytes.Clone(good.Bytes())
		signature := data[len(data)-ed25519.SignatureSize:]
		edit(data[2:2+ed25519.PublicKeySize], signature[:32], signature[32:])
		return must(chain.ParseRequest(data))
	}
	for name, c := range map[string]struct {
		request *chain.Request
		valid   bool
	}{
		"a good one":        {good, true},
		"another R":         {edited(func(_, r, _ []byte) { r[0] ^= 1 }), false},
		"another S":         {edited(func(_, _, s []byte) { s[0] ^= 1 }), false},
		"an unreduced S":    {edited(func(_, _, s []byte) { s[31] |= 0xe0 }), false},
		"another key":       {edited(func(signer, _, _ []byte) { signer[0] ^= 1 }), false},
		"points of order 4": {edited(func(signer, r, s []byte) { clear(signer); clear(r); clear(s) }), true}, // no such key can be registered
	} {
		if err := c.request.Verify(cluster.Set.Cluster, cluster.File.Limits); (err == nil) != c.valid {
			t.Errorf("%s, alone: %v", name, err)
		}
		for _, others := range []int{0, 1, 7, 200} {
			requests := slices.Insert(slices.Repeat([]*chain.Request{good}, others), others/2, c.request)
			if err := cluster.Batch(1, requests...).Verify(cluster.Set, cluster.File.Limits); (err == nil) != c.valid {
				t.Errorf("%s, among %d others: %v", name, others, err)
			}
		}
	}
}
