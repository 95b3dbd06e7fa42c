package chain

import (
	"encoding/binary"
	"testing"
)

// numberedKey returns bytes of which about half are points of the curve.
func numberedKey(i int) (key signerKey) {
	binary.BigEndian.PutUint64(key[8:], uint64(i))
	return key
}

// FullKeyCache returns a cache that has no room left.
func FullKeyCache() *KeyCache {
	c := new(KeyCache)
	for i := 0; len(c.keys) < cachedKeys; i++ {
		c.expanded(numberedKey(i))
	}
	return c
}

func TestAFullKeyCacheTakesFewStrangersButAnyRegular(t *testing.T) {
	const strangers = 100 * missesPerSwap
	c, taken := FullKeyCache(), 0
	oldest := c.ring[0]
	for i := range strangers {
		if key := c.expanded(numberedKey(-1 - i)); key != nil {
			taken++
			if key.CompressedY() != numberedKey(-1-i) || key != c.expanded(numberedKey(-1-i)) {
				t.Fatalf("key %d is another, or was not kept", i)
			}
		}
	}
	if taken == 0 || taken > strangers/missesPerSwap || len(c.keys) != cachedKeys || len(c.ring) != cachedKeys || c.keys[oldest] != nil {
		t.Fatalf("it took %d of %d keys, and holds %d in a ring of %d", taken, strangers, len(c.keys), len(c.ring))
	}
	for range missesPerSwap {
		c.expanded(oldest)
	}
	if c.keys[oldest] == nil {
		t.Error("a key that keeps coming is never taken")
	}
}
