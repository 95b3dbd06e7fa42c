package store

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error (%v) that says %q", err, kind, words)
	}
}

func TestAgreesWithModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m, s := newModel(seed), fresh(t)
			must(t, m.compare(t, s))
			for round := range 12 {
				m.write(t, s, 1+round)
				must(t, m.compare(t, s))
				must(t, s.Close())
				s = open(t, s.path)
			}
			must(t, m.compare(t, s))
		})
	}
}

func TestRefusedWriteStoresNothing(t *testing.T) {
	m, s := newModel(1), fresh(t)
	m.write(t, s, 10)
	next := m.saved.Height + 1
	for words, bad := range map[string]replica.Write{
		"the log ends at height":           finalise(m.block(next + 1)),
		fmt.Sprint("height ", next-1, ":"): finalise(m.block(next - 1)),
		fmt.Sprint("height ", next+2, ":"): finalise(m.block(next), m.block(next+2)),
		"is not stored":                    finalise(chain.Block{Height: next, Batches: chain.Hashes{{9}}}.Seal()),
		"without a block":                  replica.Finalise{},
		"a commit certificate":             replica.Finalise{Blocks: chain.Blocks{m.block(next)}},
		"erase the safety record":          (*consensus.State)(nil),
		"cannot store a string":            "text",
	} {
		wantError(t, s.Write([]replica.Write{&consensus.State{Voted: 1}, newBatch(1<<20, m.requests[5]), bad}), nil, words)
		must(t, m.compare(t, s))
	}
	m.write(t, s, 3)
	must(t, s.Close())
	must(t, m.compare(t, open(t, s.path)))
}

func TestMoreOpenBatchesThanABlockHolds(t *testing.T) {
	m, s := newModel(1), fresh(t)
	var saves, drops []replica.Write
	for i := range chain.MaxBlockBatches + 1 {
		batch := newBatch(i, m.requests[0])
		m.made, saves, drops = append(m.made, batch), append(saves, batch), append(drops, replica.DropBatch(batch.Digest))
	}
	must(t, s.Write(saves))
	must(t, s.Close())
	s, m.saved.Batches = open(t, s.path), m.made
	must(t, m.compare(t, s))

	// The index is searched after all that it holds was dropped.
	must(t, s.Write(append(append(drops, saves[:20]...), drops...)))
	must(t, s.Close())
	m.saved.Batches = nil
	must(t, m.compare(t, open(t, s.path)))
}

func TestAnswersOutliveTheFile(t *testing.T) {
	s := fresh(t)
	small, large := newBatch(1, newRequest(10)), newBatch(2, newRequest(1<<20))
	block := chain.Block{View: 1, Height: 1, Batches: chain.Hashes{large.Digest}}.Seal()
	state, f := &consensus.State{Voted: 1, Vote: vote(block)}, finalise(block)
	must(t, s.Write([]replica.Write{small, large, f, state}))
	saved, err := s.Saved()
	must(t, err)
	batch, err := s.Batch(large.Digest)
	must(t, err)
	_, commit, err := s.Final(1)
	must(t, err)
	must(t, s.Close())
	if !reflect.DeepEqual([]any{saved.State, saved.Batches[0], batch, commit}, []any{state, small, large, f.Commit}) {
		t.Fatal("an answer changed when the file was closed")
	}
	_, err = s.Batch(qc.Hash{})
	wantError(t, err, nil, "not open")
	wantError(t, s.Write([]replica.Write{state}), nil, "not open")
}

func TestReadsBesideWrites(t *testing.T) {
	s, done := fresh(t), make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for range 2 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				if err := readTip(s); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	newModel(2).write(t, s, 30)
}

func readTip(s *Store) error {
	saved, err := s.Saved()
	if err != nil || saved.Height == 0 {
		return err
	}
	block, commit, err := s.Final(saved.Height)
	if block == nil || commit == nil {
		return errors.Join(err, errors.New("the last block or its certificate is missing"))
	}
	for _, digest := range block.Batches {
		if batch, err := s.Batch(digest); batch == nil {
			return errors.Join(err, errors.New("a final batch is missing"))
		}
	}
	return nil
}
