package store

import (
	"fmt"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
)

func TestDataLevelsOff(t *testing.T) {
	const rounds, transactions = 16, 6
	for _, load := range []struct{ votes, batches, size int }{{40, 0, 1}, {10, 4, 100}, {1, 2, 50 << 10}} {
		t.Run(fmt.Sprintf("%+v", load), func(t *testing.T) {
			s, v := fresh(t), newVoter(load.batches, load.size)
			var sizes []int64
			for range rounds {
				for range transactions {
					must(t, s.Write(v.votes(load.votes)))
				}
				must(t, s.Write([]replica.Write{candidate(t, s, v.last.Height-1)}))
				s = reopen(t, s) // which waits for deletions
				size, _ := s.Size()
				sizes = append(sizes, size)
			}
			// Unpruned, it would triple.
			if early := sizes[rounds/3]; sizes[rounds-1] > early+early/4+2*smallSegment {
				t.Fatalf("the data goes on growing: %v", sizes)
			}
		})
	}
}

func TestBatchOutlivesItsFirstBlock(t *testing.T) {
	batch := newBatch(1, newRequest(10))
	block := func(height uint64, names bool) *chain.Block {
		b := chain.Block{Height: height, Batches: chain.Hashes{}}
		if names {
			b.Batches = chain.Hashes{batch.Digest}
		}
		return b.Seal()
	}
	for name, c := range map[string]struct {
		before, after []replica.Write // height 1, which names the batch, is pruned in between
		held          bool
	}{
		"named no more":            {},
		"saved again before":       {before: []replica.Write{batch}, held: true},
		"saved again after":        {after: []replica.Write{batch}, held: true},
		"saved again and dropped":  {before: []replica.Write{batch}, after: []replica.Write{replica.DropBatch(batch.Digest)}},
		"named by an open block":   {before: []replica.Write{block(3, true)}, held: true},
		"named by a final block":   {before: []replica.Write{finalise(block(3, true))}, held: true},
		"named by a void block":    {before: []replica.Write{finalise(block(3, true))}, after: []replica.Write{handover(2, 2)}},
		"named before and by void": {before: []replica.Write{finalise(block(3, true), block(4, true))}, after: []replica.Write{handover(2, 3)}, held: true},
	} {
		t.Run(name, func(t *testing.T) {
			m, s := newModel(0), fresh(t)
			m.made, m.top = []*chain.Batch{batch}, 4
			for _, height := range []uint64{1, 2} {
				candidate(t, m, height)
				m.snapshots = append(m.snapshots, candidate(t, s, height))
			}
			log := []replica.Write{batch, finalise(block(1, true), block(2, false))}
			for _, writes := range [][]replica.Write{log, c.before, {m.snapshots[0], m.snapshots[1]}, c.after} {
				must(t, m.Write(writes))
				must(t, s.Write(writes))
			}
			if wantNoGarbage(t, m, s); m.stored(batch.Digest) != c.held {
				t.Fatalf("held is %v", !c.held)
			}
		})
	}
}
