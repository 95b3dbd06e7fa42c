package chain_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

// A batch must be valid exactly if each of its requests is, or an honest validator could be made to send one that its peers refuse.
func TestABatchAcceptsWhatItsRequestsDo(t *testing.T) {
	good := cluster.Request("admin", 1, 5, "a")
	edited := func(edit func(signer, r, s []byte)) *chain.Request {
		data := good.Encode()
		signature := data[len(data)-ed25519.SignatureSize:]
		edit(data[2:2+ed25519.PublicKeySize], signature[:32], signature[32:])
		return must(chain.ParseRequest(data))
	}
	// Both are the neutral point. The second is y = p + 1, which is not reduced.
	neutral, unreduced := []byte{0: 1, 31: 0}, append(append([]byte{0xee}, bytes.Repeat([]byte{0xff}, 30)...), 0x7f)
	caches := map[string]*chain.KeyCache{"no cache": nil, "a cache": {}, "a full cache": chain.FullKeyCache()}
	for name, c := range map[string]struct {
		request *chain.Request
		valid   bool
	}{
		"a good one":          {good, true},
		"another R":           {edited(func(_, r, _ []byte) { r[0] ^= 1 }), false},
		"another S":           {edited(func(_, _, s []byte) { s[0] ^= 1 }), false},
		"an unreduced S":      {edited(func(_, _, s []byte) { s[31] |= 0xe0 }), false},
		"another key":         {edited(func(signer, _, _ []byte) { signer[0] ^= 1 }), false},
		"a key off the curve": {edited(func(signer, _, _ []byte) { clear(signer); signer[0] = 2 }), false},
		"an unreduced key":    {edited(func(signer, r, s []byte) { copy(signer, unreduced); copy(r, neutral); clear(s) }), true},
		"an unreduced R":      {edited(func(signer, r, s []byte) { copy(signer, neutral); copy(r, unreduced); clear(s) }), true},
		"points of order 4":   {edited(func(signer, r, s []byte) { clear(signer); clear(r); clear(s) }), true}, // no such key can be registered
	} {
		for cache, keys := range caches {
			if err := c.request.Verify(cluster.Set.Cluster, cluster.File.Limits, keys); (err == nil) != c.valid {
				t.Errorf("%s, alone, with %s: %v", name, cache, err)
			}
			for _, others := range []int{0, 1, 7, 200} {
				requests := slices.Insert(slices.Repeat([]*chain.Request{good}, others), others/2, c.request)
				if err := cluster.Batch(1, requests...).Verify(cluster.Set, cluster.File.Limits, keys); (err == nil) != c.valid {
					t.Errorf("%s, among %d others, with %s: %v", name, others, cache, err)
				}
			}
		}
	}
}

func TestARequestIsSignedAsByTheStandardLibrary(t *testing.T) {
	request := cluster.Request("admin", 1, 5, "a")
	want := ed25519.Sign(chaintest.AgentKey("admin"), append(qc.Request.Prefix(cluster.Set.Cluster), request.Digest[:]...))
	if !bytes.HasSuffix(request.Encode(), want) {
		t.Errorf("%x does not end with %x", request.Encode(), want)
	}
}

// BenchmarkBatchVerify has each signer come back after all the others have had their turn.
func BenchmarkBatchVerify(b *testing.B) {
	for _, signers := range []int{1000, 50_000} {
		requests := make([]*chain.Request, signers)
		for i := range requests {
			requests[i] = cluster.Request(strconv.Itoa(i), 1, 5, "a")
		}
		for _, size := range []int{20, 200} {
			var batches []*chain.Batch
			for some := range slices.Chunk(requests, size) {
				batches = append(batches, cluster.Batch(1, some...))
			}
			for _, keys := range []*chain.KeyCache{nil, {}} {
				b.Run(fmt.Sprintf("signers=%d/requests=%d/cache=%t", signers, size, keys != nil), func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						if err := batches[i%len(batches)].Verify(cluster.Set, cluster.File.Limits, keys); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
