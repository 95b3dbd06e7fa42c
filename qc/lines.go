package qc

import (
	"sync"

	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
)

// lines is the part of a pairing that depends only on the point of G2, 24 KiB.
// gnark-crypto's fixed-point routines overwrite it, so they get copies.
type lines = [2][len(curve.LoopCounter) - 1]curve.LineEvaluationAff

var generatorLines = sync.OnceValue(func() *lines { return new(curve.PrecomputeLines(negatedGenerator())) })

// linesCacheSize holds every subset of 4 validators, and every quorum of 7 with every member.
const linesCacheSize = 64

// A signerSet is a Bitmap that can be a map key.
type signerSet [MaxValidators / 8]byte

// A linesCache keeps the lines of the aggregate keys that were used last.
type linesCache struct {
	mu      sync.Mutex
	clock   uint64
	entries map[signerSet]*linesEntry
}

type linesEntry struct {
	used  uint64
	lines func() *lines
}

// get returns the lines of the signers' aggregate key, which callers must not
// change. It computes them outside the lock, and once however many ask.
func (c *linesCache) get(signers signerSet, compute func() *lines) *lines {
	c.mu.Lock()
	entry := c.entries[signers]
	if entry == nil {
		if len(c.entries) >= linesCacheSize {
			c.evict()
		}
		entry = &linesEntry{lines: sync.OnceValue(compute)}
		c.entries[signers] = entry
	}
	c.clock++
	entry.used = c.clock
	c.mu.Unlock()
	return entry.lines()
}

func (c *linesCache) evict() {
	var oldest signerSet
	used := c.clock
	for signers, entry := range c.entries {
		if entry.used <= used {
			oldest, used = signers, entry.used
		}
	}
	delete(c.entries, oldest)
}
