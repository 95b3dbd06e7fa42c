package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/internal/replica"
)

const (
	// recordWeight is what a block weighs, and a batch beyond its bytes.
	recordWeight = 1 << 10
	// idleSweep is the weight that a transaction may sweep even if it adds nothing.
	idleSweep = 4 << 10
)

func (w *writer) keep(s replica.Snapshot) error {
	h := w.next
	for _, kept := range []*replica.Snapshot{h.Older, h.Newer} {
		if kept != nil && kept.Height == s.Height {
			if kept.Digest != s.Digest {
				return fmt.Errorf("cannot keep snapshot %s: that of height %d is %s", s.Digest.Short(), s.Height, kept.Digest.Short())
			}
			*kept = s
			return nil
		}
	}
	held := w.files.has(s)
	switch {
	case s.Height > h.Height && !held:
		return fmt.Errorf("cannot go on from the snapshot of height %d: it has no file", s.Height)
	case s.Height > h.Height:
		h.Older, h.Newer, h.Height = nil, &s, s.Height
		return w.prune(s.Height)
	case !held || h.Newer != nil && s.Height < h.Newer.Height:
		return nil // newer ones overtook it while the write was on its way
	case h.Newer == nil:
		h.Newer = &s
		return nil
	}
	h.Older, h.Newer = h.Newer, &s
	return w.prune(h.Older.Height)
}

// prune hides the log up to a height, and leaves the deleting to sweep.
func (w *writer) prune(height uint64) error {
	h := w.next
	for _, block := range h.Blocks {
		for _, digest := range block.Batches {
			if block.Height <= height || slices.Contains(h.Batches, digest) {
				continue
			}
			p, err := w.find(digest)
			if err != nil {
				return err
			}
			if h.holds(digest, p) && p.named <= height {
				h.Batches = append(h.Batches, digest)
			}
		}
	}
	h.Pruned = height
	return nil
}

// sweep deletes a quarter more of the pruned log than the transaction adds, so it keeps ahead at any
// rate. Faster would only lengthen the list of free pages, which bbolt writes whole with every vote.
func (w *writer) sweep() error {
	h, allowance := w.next, idleSweep+w.added+w.added/4
	for h.Swept < h.Pruned && h.Overswept < allowance {
		height, found := w.nextFinal(h.Swept + 1)
		if !found || height > h.Pruned {
			h.Swept = h.Pruned
			break
		}
		weight, err := w.sweepBlock(height)
		if err != nil {
			return err
		}
		h.Swept, h.Overswept = height, h.Overswept+weight
	}
	h.Overswept -= min(h.Overswept, allowance)
	return nil
}

// nextFinal returns the first height from the given one that has a block: a fetched snapshot leaves a gap.
func (r records) nextFinal(from uint64) (height uint64, found bool) {
	start, cursor := finalKey(from), r.log.Cursor()
	for key, _ := cursor.Seek(start); bytes.HasPrefix(key, start[:1]); key, _ = cursor.Next() {
		if len(key) == len(start) {
			return binary.BigEndian.Uint64(key[1:]), true
		}
	}
	return 0, false
}

func (w *writer) sweepBlock(height uint64) (weight uint64, err error) {
	entry, err := w.final(height)
	if err != nil {
		return 0, err
	}
	for _, digest := range entry.Block.Batches {
		p, err := w.find(digest)
		if p != nil {
			weight += p.size
			err = w.release(digest, p)
		}
		if err != nil {
			return 0, err
		}
	}
	return weight + recordWeight*uint64(1+len(entry.Block.Batches)), w.remove(finalKey(height))
}
