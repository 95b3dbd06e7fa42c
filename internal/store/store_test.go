package store

import (
	"bytes"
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
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m, s := newModel(seed), fresh(t)
			must(t, m.compare(t, s))
			for round := range 12 {
				m.write(t, s, 1+round)
				wantNoGarbage(t, m, s)
				s = reopen(t, s)
				wantNoGarbage(t, m, s)
			}
		})
	}
}

// wantNoGarbage counts the records.
func wantNoGarbage(t *testing.T, m *model, s *Store) {
	t.Helper()
	saved, batches := m.saved(), 0
	for _, batch := range m.made {
		if _, named := s.named[batch.Digest]; m.stored(batch.Digest) {
			batches++
		} else if named {
			t.Errorf("batch %s is gone, and still has a height", batch.Digest.Short())
		}
	}
	want := 2 + len(saved.Evidence) + len(saved.Epochs) + int(saved.Height+1-saved.Oldest) + batches
	if got := len(s.journal.Keys()); got != want {
		t.Errorf("%d records, want %d", got, want)
	}
	must(t, m.compare(t, s))
}

func TestRefusedWriteStoresNothing(t *testing.T) {
	m, s := newModel(1), fresh(t)
	for len(m.saved().Epochs) == 0 || len(m.saved().Snapshots) == 0 {
		m.write(t, s, 10)
	}
	saved := m.saved()
	next, kept := saved.Height+1, saved.Snapshots[0]
	epoch := saved.Epochs.Latest().Epoch
	current := chain.Block{Epoch: epoch, Height: next}.Seal()
	for words, bad := range map[string]replica.Write{
		"the log ends at height":           finalise(m.block(next + 1)),
		fmt.Sprint("height ", next-1, ":"): finalise(m.block(next - 1)),
		fmt.Sprint("height ", next+2, ":"): finalise(m.block(next), m.block(next+2)),
		"is not stored":                    finalise(chain.Block{Height: next, Batches: chain.Hashes{{9}}}.Seal()),
		"without a block":                  replica.Finalise{},
		"a commit certificate":             replica.Finalise{Blocks: chain.Blocks{current}},
		"it has no file":                   replica.Snapshot{Height: next},
		"cannot keep snapshot":             replica.Snapshot{Height: kept.Height},
		"after epoch":                      handover(0, next),
		"below the snapshot":               handover(epoch+1, kept.Height-1),
		"erase the safety record":          (*consensus.State)(nil),
		"cannot store a string":            "text",
	} {
		writes := []replica.Write{&consensus.State{Voted: m.view, TimedOut: m.view, HighQC: certify(m.block(1), qc.Vote)}, newBatch(1<<20, m.requests[5]), bad}
		wantError(t, s.Write(writes), nil, words)
		wantError(t, m.Write(writes), nil, "")
		must(t, m.compare(t, s))
	}
	m.write(t, s, 3)
	must(t, m.compare(t, reopen(t, s)))
}

func TestMoreOpenBatchesThanABlockHolds(t *testing.T) {
	m, s := newModel(1), fresh(t)
	var saves, drops []replica.Write
	for i := range chain.MaxBlockBatches + 1 {
		batch := newBatch(i, m.requests[0])
		m.made, saves, drops = append(m.made, batch), append(saves, batch), append(drops, replica.DropBatch(batch.Digest))
	}
	must(t, errors.Join(s.Write(saves), m.Write(saves)))
	s = reopen(t, s)
	must(t, m.compare(t, s))

	writes := append(append(drops, saves[:20]...), drops...)
	must(t, errors.Join(s.Write(writes), m.Write(writes)))
	must(t, m.compare(t, reopen(t, s)))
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
	v := newVoter(2, 100)
	for range 40 {
		must(t, s.Write(v.votes(1)))
	}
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

// A digest leaves out the origin's signature. A liar with new keys can have a batch of an
// earlier epoch ordered again, and a peer that lacks it takes it only under the new signature.
func TestBatchThatIsOrderedAgainKeepsItsLatestSignature(t *testing.T) {
	m := newModel(1)
	old := newBatch(1, m.requests[0])
	again := chain.NewBatch(qc.Hash{9}, keys[0], old.Origin, old.Sealed, old.Requests)
	if again.Digest != old.Digest || bytes.Equal(again.Append(nil), old.Append(nil)) {
		t.Fatal("the two are not one batch under two signatures")
	}
	s := fresh(t)
	for i, batch := range []*chain.Batch{old, again} {
		block := chain.Block{View: uint64(i + 1), Height: uint64(i + 1), Batches: chain.Hashes{batch.Digest}}.Seal()
		must(t, s.Write([]replica.Write{batch, replica.Finalise{Blocks: chain.Blocks{block}, Commit: set.Genesis(qc.CommitVote)}}))
	}
	got, err := reopen(t, s).Batch(old.Digest)
	if must(t, err); !bytes.Equal(got.Append(nil), again.Append(nil)) {
		t.Error("it has the old signature")
	}
}
