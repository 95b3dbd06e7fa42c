package store

import (
	"fmt"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
)

func usedBytes(t testing.TB, s *Store) int64 {
	tx, err := s.db.Begin(false)
	must(t, err)
	defer func() { must(t, tx.Rollback()) }()
	return tx.Size()
}

func TestFileLevelsOff(t *testing.T) {
	const rounds, transactions = 16, 6
	for _, load := range []struct{ votes, batches, size int }{{40, 0, 1}, {10, 4, 100}, {1, 2, 50 << 10}} {
		t.Run(fmt.Sprintf("%+v", load), func(t *testing.T) {
			s, v := fresh(t), newVoter(load.batches, load.size)
			var sizes []int64
			for round := range rounds {
				for range transactions {
					must(t, s.Write(v.votes(load.votes)))
				}
				if h := s.last.Load(); h.Swept != h.Pruned {
					t.Fatalf("in round %d, sweeping is at %d of %d", round, h.Swept, h.Pruned)
				}
				must(t, s.Write([]replica.Write{candidate(t, s, v.last.Height-1)}))
				sizes = append(sizes, usedBytes(t, s))
			}
			// Unpruned, it would triple.
			if early := sizes[rounds/3]; sizes[rounds-1] > early+early/4 {
				t.Fatalf("the file goes on growing: %v", sizes)
			}
		})
	}
}

func TestSweepingIsSpreadOutAndResumes(t *testing.T) {
	s := fresh(t)
	must(t, s.Write(newVoter(1, 10).votes(41)))
	must(t, s.Write([]replica.Write{candidate(t, s, 100)}))
	for h := s.last.Load(); h.Swept < h.Pruned; h = s.last.Load() {
		s = reopen(t, s)
		sign(t, s)
		if now := s.last.Load().Swept; now == h.Swept || now > h.Swept+idleSweep/recordWeight && h.Swept < 36 {
			t.Fatalf("one small write swept from %d to %d", h.Swept, now)
		}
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
