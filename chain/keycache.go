package chain

import (
	"sync"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

const (
	// cachedKeys bounds a KeyCache, at about 1.6 KiB a key.
	cachedKeys = 8192
	// missesPerSwap is how many keys a full KeyCache passes over for each that it takes. Expanding
	// a key that is not seen again is a loss, and a peer can send any number of those.
	missesPerSwap = 32
)

// A KeyCache makes checking requests quicker, and changes no verdict. It keeps signers' keys in the
// form that verification needs, and is safe for concurrent use. The zero value is ready, and nil keeps nothing.
type KeyCache struct {
	mu     sync.Mutex
	keys   map[signerKey]*ed25519.ExpandedPublicKey
	ring   []signerKey // the same keys, in the order in which they make way
	oldest int
	misses int

	verifiers sync.Pool // of empty ones, for their memory
}

type signerKey = [ed25519.PublicKeySize]byte

// expanded returns nil for a key that is not kept, or is no point of the curve.
func (c *KeyCache) expanded(signer signerKey) *ed25519.ExpandedPublicKey {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if key := c.keys[signer]; key != nil {
		return key
	}
	full := len(c.ring) == cachedKeys
	if c.misses = (c.misses + 1) % missesPerSwap; full && c.misses != 0 {
		return nil
	}
	key, err := ed25519.NewExpandedPublicKey(signer[:])
	if err != nil {
		return nil
	}
	if full {
		delete(c.keys, c.ring[c.oldest])
		c.ring[c.oldest], c.oldest = signer, (c.oldest+1)%cachedKeys
	} else {
		c.ring = append(c.ring, signer)
	}
	if c.keys == nil {
		c.keys = map[signerKey]*ed25519.ExpandedPublicKey{}
	}
	c.keys[signer] = key
	return key
}

// verifier returns an empty batch verifier, which the caller gives to release afterwards.
func (c *KeyCache) verifier(requests int) *ed25519.BatchVerifier {
	if c != nil {
		if v, ok := c.verifiers.Get().(*ed25519.BatchVerifier); ok {
			return v
		}
	}
	return ed25519.NewBatchVerifierWithCapacity(requests)
}

func (c *KeyCache) release(v *ed25519.BatchVerifier) {
	if c != nil {
		c.verifiers.Put(v.Reset())
	}
}
