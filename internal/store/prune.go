package store

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

func (w *writer) keep(s replica.Snapshot) error {
	h := w.next
	for _, kept := range []**replica.Snapshot{&h.Older, &h.Newer} {
		if old := *kept; old != nil && old.Height == s.Height {
			if old.Digest != s.Digest {
				return fmt.Errorf("cannot keep snapshot %s: that of height %d is %s", s.Digest.Short(), s.Height, old.Digest.Short())
			}
			*kept = &s
			return nil
		}
	}
	held := w.store.files.has(s)
	switch {
	case s.Height > h.Height && !held:
		return fmt.Errorf("cannot go on from the snapshot of height %d: it has no file", s.Height)
	case s.Height > h.Height:
		w.prune(s.Height)
		h.Older, h.Newer, h.Height = nil, &s, s.Height
	case !held || h.Newer != nil && s.Height < h.Newer.Height:
		// Newer ones overtook it while the write was on its way.
	case h.Newer == nil:
		h.Newer = &s
	default:
		h.Older, h.Newer = h.Newer, &s
		w.prune(h.Older.Height)
	}
	return nil
}

// prune deletes the log up to a height. Its batches that open blocks name become open.
func (w *writer) prune(height uint64) {
	h := w.next
	for _, block := range h.Blocks {
		for _, digest := range block.Batches {
			if last := w.named(digest); block.Height > height && last > h.Pruned && last <= height && !slices.Contains(h.Batches, digest) {
				h.Batches = append(h.Batches, digest)
			}
		}
	}
	for gone := h.Pruned + 1; gone <= min(height, h.Height); gone++ {
		w.remove(finalKey(gone))
	}
	h.Pruned = height
	for _, batches := range []map[qc.Hash]uint64{w.renamed, w.store.named} {
		for digest, last := range batches {
			if last <= height {
				w.release(digest)
			}
		}
	}
}
