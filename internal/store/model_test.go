package store

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	identity       = Identity{Cluster: qc.Hash{1}, Digest: qc.Hash{2}, Key: []byte("validator key")}
	verifier, keys = qctest.Model(4)
	set            = &qc.Set{Cluster: identity.Cluster, Digest: identity.Digest, Verifier: verifier}
	clientKey      = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path, identity)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fresh(t testing.TB) *Store { return open(t, filepath.Join(t.TempDir(), "state.db")) }

func newRequest(size int) *chain.Request {
	return chain.NewRequest(set.Cluster, clientKey, [16]byte{}, 1, [][]byte{slices.Repeat([]byte{'x'}, size)})
}

func newBatch(number int, request *chain.Request) *chain.Batch {
	return chain.NewBatch(set.Cluster, keys[0], 0, int64(number), []*chain.Request{request})
}

func certify(b *chain.Block, kind qc.Kind) *qc.Certificate {
	return qctest.Certify(set, keys, b.Statement(kind), 0, 1, 2)
}

func vote(b *chain.Block) *qc.Share {
	st := b.Statement(qc.Vote)
	return &qc.Share{Statement: st, Signer: 1, Signature: keys[1].SignShare(set.Message(st))}
}

func finalise(blocks ...*chain.Block) replica.Finalise {
	return replica.Finalise{Blocks: blocks, Commit: certify(blocks[len(blocks)-1], qc.CommitVote)}
}

// A model makes up writes, and keeps in memory what a store should answer after them.
type model struct {
	*rand.Rand
	requests []*chain.Request
	saved    replica.Saved
	log      []final
	made     []*chain.Batch
	isFinal  map[qc.Hash]bool
}

func newModel(seed uint64) *model {
	m := &model{Rand: rand.New(rand.NewPCG(seed, 0)), isFinal: map[qc.Hash]bool{}}
	for _, size := range []int{1, 60, 300, largeRecord - 200, largeRecord, 3 * pageSize} {
		m.requests = append(m.requests, newRequest(size))
	}
	return m
}

func pick[T any](m *model, list []T) T { return list[m.IntN(len(list))] }

func (m *model) block(height uint64) *chain.Block {
	b := chain.Block{View: 1 + m.Uint64N(1<<40), Height: height, Batches: chain.Hashes{}}
	for _, batch := range m.saved.Batches {
		if m.IntN(2) == 0 {
			b.Batches = append(b.Batches, batch.Digest)
		}
	}
	return b.Seal()
}

func (m *model) stored(batch *chain.Batch) bool {
	return m.isFinal[batch.Digest] || slices.Contains(m.saved.Batches, batch)
}

func (m *model) removeBlock(hash qc.Hash) {
	m.saved.Blocks = slices.DeleteFunc(m.saved.Blocks, func(b *chain.Block) bool { return b.Hash == hash })
}

func (m *model) removeBatch(digest qc.Hash) {
	m.saved.Batches = slices.DeleteFunc(m.saved.Batches, func(b *chain.Batch) bool { return b.Digest == digest })
}

func (m *model) next() replica.Write {
	block := m.block(m.saved.Height + 1 + m.Uint64N(3))
	switch n := m.IntN(40); {
	case n < 5:
		m.saved.State = &consensus.State{Voted: block.View, TimedOut: m.Uint64(), HighQC: certify(block, qc.Vote)}
		if n < 3 {
			m.saved.State.Vote = vote(block)
			m.saved.State.TC = qctest.CertifyTimeouts(set, keys, block.View+1, m.saved.State.HighQC, map[int]uint64{0: 0, 1: 1, 2: block.View})
		}
		return m.saved.State
	case n < 9:
		m.saved.Blocks = append(m.saved.Blocks, block)
		return block
	case n < 12:
		if len(m.saved.Blocks) > 0 && n < 11 {
			block = pick(m, m.saved.Blocks)
		}
		m.removeBlock(block.Hash)
		return replica.DropBlock(block.Hash)
	case n < 16:
		return m.finalise()
	case n < 17:
		evidence := &equivocation.Evidence{A: vote(block), B: vote(m.block(1))}
		m.saved.Evidence = append(m.saved.Evidence, evidence)
		return evidence
	case n < 18:
		m.saved.Fork = &equivocation.Fork{A: certify(m.block(1), qc.Vote), B: certify(block, qc.Vote), Blocks: chain.Blocks{block}}
		return m.saved.Fork
	case n < 24 && len(m.made) > 0:
		digest := pick(m, m.made[max(0, len(m.made)-8):]).Digest
		m.removeBatch(digest)
		return replica.DropBatch(digest)
	default:
		m.made = append(m.made, newBatch(len(m.made), pick(m, m.requests)))
		batch := m.made[len(m.made)-1]
		if n < 28 {
			batch = pick(m, m.made)
		}
		if !m.stored(batch) {
			m.saved.Batches = append(m.saved.Batches, batch)
		}
		return batch
	}
}

// finalise prefers open blocks, and so also names batches that are final already.
func (m *model) finalise() replica.Finalise {
	var blocks chain.Blocks
	for range 1 + m.IntN(3) {
		m.saved.Height++
		block := m.block(m.saved.Height)
		for _, b := range m.saved.Blocks {
			dropped := func(batch *chain.Batch) bool { return !m.stored(batch) && slices.Contains(b.Batches, batch.Digest) }
			if b.Height == block.Height && !slices.ContainsFunc(m.made, dropped) {
				block = b
			}
		}
		for _, digest := range block.Batches {
			m.isFinal[digest] = true
			m.removeBatch(digest)
		}
		m.removeBlock(block.Hash)
		m.log = append(m.log, final{Block: block})
		blocks = append(blocks, block)
	}
	f := finalise(blocks...)
	m.log[len(m.log)-1].Commit = f.Commit
	return f
}

func (m *model) write(t testing.TB, s *Store, transactions int) {
	t.Helper()
	for range transactions {
		writes := make([]replica.Write, m.IntN(16))
		for i := range writes {
			writes[i] = m.next()
		}
		must(t, s.Write(writes))
	}
}

func same[T any](a, b []T) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

// compare asks s everything. It fails the test on a wrong answer, and returns the errors that s gave.
func (m *model) compare(t testing.TB, s *Store) error {
	t.Helper()
	failures := map[string]error{}
	check := func(what string, err error, right bool) {
		t.Helper()
		switch {
		case errors.Is(err, ErrDamaged):
			failures[err.Error()] = err
		case err != nil || !right:
			t.Fatalf("wrong answer for %s (error: %v)", what, err)
		}
	}
	got, err := s.Saved()
	want := m.saved
	want.Blocks = slices.SortedStableFunc(slices.Values(want.Blocks), func(a, b *chain.Block) int { return cmp.Compare(a.Height, b.Height) })
	check("the state", err, reflect.DeepEqual(got.State, want.State) && got.Height == want.Height)
	check("what is open", err, same(got.Blocks, want.Blocks) && same(got.Batches, want.Batches))
	check("the faults", err, same(got.Evidence, want.Evidence) && reflect.DeepEqual(got.Fork, want.Fork))
	for height, want := range slices.Concat([]final{{}}, m.log, []final{{}}) {
		block, commit, err := s.Final(uint64(height))
		check(fmt.Sprint("height ", height), err, reflect.DeepEqual(final{block, commit}, want))
	}
	for i, want := range m.made {
		got, err := s.Batch(want.Digest)
		if !m.stored(want) {
			want = nil
		}
		check(fmt.Sprint("batch ", i), err, reflect.DeepEqual(got, want))
	}
	return errors.Join(slices.Collect(maps.Values(failures))...)
}
