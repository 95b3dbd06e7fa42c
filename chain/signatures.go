package chain

import (
	"crypto/sha3"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/hotgraph/hotgraph/qc"
)

// requestRule says which signatures of requests are valid. Under ZIP 215, unlike the standard library's rule,
// checking many together accepts exactly what checking each does. So a crafted signature cannot split validators.
var requestRule = &ed25519.Options{Verify: ed25519.VerifyOptionsZIP_215}

// sign gives the standard library's bytes, also in constant time, but sooner.
func (r *Request) sign(cluster qc.Hash, key []byte) []byte {
	return ed25519.Sign(key, r.message(cluster))
}

func (r *Request) signed(cluster qc.Hash, keys *KeyCache) bool {
	if key := keys.expanded(r.Signer); key != nil {
		return ed25519.VerifyExpandedWithOptions(key, r.message(cluster), r.signature[:], requestRule)
	}
	return ed25519.VerifyWithOptions(r.Signer[:], r.message(cluster), r.signature[:], requestRule)
}

// allSigned checks all of a batch's requests together, at about half the cost of each.
func (b *Batch) allSigned(cluster qc.Hash, keys *KeyCache) bool {
	if len(b.Requests) <= 1 {
		return len(b.Requests) == 0 || b.Requests[0].signed(cluster, keys)
	}
	all := keys.verifier(len(b.Requests))
	defer keys.release(all)
	for _, r := range b.Requests {
		if key := keys.expanded(r.Signer); key != nil {
			all.AddExpandedWithOptions(key, r.message(cluster), r.signature[:], requestRule)
		} else {
			all.ForceNoPublicKeyExpansion().AddWithOptions(r.Signer[:], r.message(cluster), r.signature[:], requestRule)
		}
	}
	// The weights come from a hash of every key, message and signature, so bad ones cannot be chosen to cancel.
	weights := sha3.NewSHAKE128()
	_, _ = weights.Write(b.message(cluster)) // it never fails
	return all.VerifyBatchOnly(weights)
}
