package chain

import (
	"crypto/sha3"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/hotgraph/hotgraph/qc"
)

// requestRule says which signatures of requests are valid. Under ZIP 215, unlike the standard library's rule,
// checking many together accepts exactly what checking each does. So a crafted signature cannot split validators.
var requestRule = &ed25519.Options{Verify: ed25519.VerifyOptionsZIP_215}

func (r *Request) signed(cluster qc.Hash) bool {
	return ed25519.VerifyWithOptions(r.Signer[:], r.message(cluster), trailingSignature(r.encoded), requestRule)
}

// allSigned checks all of a batch's requests together, at about half the cost of each.
func (b *Batch) allSigned(cluster qc.Hash) bool {
	if len(b.Requests) <= 1 {
		return len(b.Requests) == 0 || b.Requests[0].signed(cluster)
	}
	all := ed25519.NewBatchVerifierWithCapacity(len(b.Requests))
	all.ForceNoPublicKeyExpansion()
	for _, r := range b.Requests {
		all.AddWithOptions(r.Signer[:], r.message(cluster), trailingSignature(r.encoded), requestRule)
	}
	// The weights come from a hash of every key, message and signature, so bad ones cannot be chosen to cancel.
	weights := sha3.NewSHAKE128()
	_, _ = weights.Write(b.message(cluster)) // it never fails
	return all.VerifyBatchOnly(weights)
}
