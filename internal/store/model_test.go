package store

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	cluster        = qc.Hash{1}
	verifier, keys = qctest.Model(4)
	set            = &qc.Set{Cluster: cluster, Digest: qc.Hash{2}, Verifier: verifier}
	clientKey      = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
)

// smallSegment has every test start, empty and delete segments.
const smallSegment = 12 << 10

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := openWith(dir, cluster, smallSegment)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// newFolder returns that of a validator which has never started.
func newFolder(t testing.TB) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, MarkFile), NewMark(), 0o600))
	return dir
}

func fresh(t testing.TB) *Store { return open(t, newFolder(t)) }

func (s *Store) dir() string { return filepath.Dir(s.files.folder) }

func reopen(t testing.TB, s *Store) *Store {
	t.Helper()
	must(t, s.Close())
	return open(t, s.dir())
}

func handover(epoch, start uint64) *chain.Handover {
	next := &chain.Cluster{Version: chain.Version, ID: cluster, Epoch: epoch, Start: chain.Start{Height: start}, Agents: []chain.Agent{}}
	return &chain.Handover{Next: next, Signers: []byte{7}, Signature: []byte("signed")}
}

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

// A model makes up writes, and gives them to a disk in memory, which a store should then agree with.
type model struct {
	*rand.Rand
	memdisk.Disk
	requests  []*chain.Request
	made      []*chain.Batch
	snapshots []replica.Snapshot
	view, top uint64 // the highest so far
}

func newModel(seed uint64) *model {
	m := &model{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, size := range []int{1, 60, 300, 1800, 2000, smallSegment} {
		m.requests = append(m.requests, newRequest(size))
	}
	return m
}

func pick[T any](m *model, list []T) T { return list[m.IntN(len(list))] }

func (m *model) saved() replica.Saved {
	saved, _ := m.Saved()
	return saved
}

func (m *model) stored(digest qc.Hash) bool {
	batch, _ := m.Batch(digest)
	return batch != nil
}

// block names some open batches, and now and then an old one, or one twice.
func (m *model) block(height uint64) *chain.Block {
	m.view++
	b := chain.Block{View: m.view, Height: height, Batches: chain.Hashes{}}
	for _, batch := range m.saved().Batches {
		if m.IntN(2) == 0 {
			b.Batches = append(b.Batches, batch.Digest)
		}
	}
	for range min(len(m.made), m.IntN(4)) {
		if digest := m.recent().Digest; m.stored(digest) {
			b.Batches = append(b.Batches, digest)
		}
	}
	return b.Seal()
}

func (m *model) recent() *chain.Batch {
	return pick(m, m.made[max(0, len(m.made)-pick(m, []int{8, 30})):])
}

func (m *model) next() replica.Write {
	saved := m.saved()
	block := m.block(saved.Height + 1 + m.Uint64N(6))
	switch n := m.IntN(46); {
	case n < 5:
		state := &consensus.State{Voted: block.View, TimedOut: block.View / 2, HighQC: certify(block, qc.Vote)}
		if n < 3 {
			state.Vote = vote(block)
			state.TC = qctest.CertifyTimeouts(set, keys, block.View+1, state.HighQC, map[int]uint64{0: 0, 1: 1, 2: block.View})
		}
		return state
	case n < 9:
		return block
	case n < 12:
		if len(saved.Blocks) > 0 && n < 11 {
			block = pick(m, saved.Blocks)
		}
		return replica.DropBlock(block.Hash)
	case n < 16:
		return m.finalise(saved)
	case n < 17:
		return &equivocation.Evidence{A: vote(block), B: vote(m.block(1))}
	case n < 18:
		return &equivocation.Fork{A: certify(m.block(1), qc.Vote), B: certify(block, qc.Vote), Blocks: chain.Blocks{block}}
	case n < 19:
		return replica.Lost(m.IntN(2) == 0)
	case n < 20:
		return m.handover(saved)
	case n < 24 && len(m.snapshots) > 0:
		s := pick(m, m.snapshots[max(0, len(m.snapshots)-3):])
		if held, _ := m.Manifest(s.Digest); held == nil && s.Height > saved.Height {
			return block
		}
		s.Certificate = pick(m, []*qc.Certificate{nil, certify(block, qc.Vote)})
		return s
	case n < 30 && len(m.made) > 0:
		return replica.DropBatch(m.recent().Digest)
	case n < 34 && len(m.made) > 0:
		return m.recent()
	default:
		m.made = append(m.made, newBatch(len(m.made), pick(m, m.requests)))
		return m.made[len(m.made)-1]
	}
}

func (m *model) handover(saved replica.Saved) *chain.Handover {
	epoch, start := uint64(1), max(saved.Height+2, 6)-m.Uint64N(7)
	if len(saved.Epochs) > 0 {
		if epoch += saved.Epochs.Latest().Epoch + m.Uint64N(2); m.IntN(4) == 0 {
			return handover(pick(m, saved.Epochs).Next.Epoch, 0)
		}
	}
	for _, s := range saved.Snapshots {
		start = max(start, s.Height)
	}
	return handover(epoch, start)
}

// finalise prefers open blocks.
func (m *model) finalise(saved replica.Saved) replica.Finalise {
	var blocks chain.Blocks
	for i := range 1 + m.Uint64N(3) {
		block := m.block(saved.Height + 1 + i)
		for _, b := range saved.Blocks {
			if b.Height == block.Height && !slices.ContainsFunc(b.Batches, func(digest qc.Hash) bool { return !m.stored(digest) }) {
				block = b
			}
		}
		blocks = append(blocks, block)
	}
	if len(saved.Epochs) > 0 && m.IntN(4) == 0 {
		return replica.Finalise{Blocks: blocks}
	}
	return finalise(blocks...)
}

// snapshot gives both disks a candidate, sometimes above the log.
func (m *model) snapshot(t testing.TB, s *Store) {
	height := max(m.saved().Height+2, 8) - m.Uint64N(8)
	state := fmt.Sprint("the state at height ", height)
	want, err := m.WriteSnapshot(height, strings.NewReader(state))
	must(t, err)
	got, err := s.WriteSnapshot(height, strings.NewReader(state))
	if err != nil || got != want {
		t.Fatalf("got snapshot %v (error: %v), want %v", got, err, want)
	}
	m.snapshots = append(m.snapshots, want)
}

func (m *model) write(t testing.TB, s *Store, transactions int) {
	t.Helper()
	for range transactions {
		if m.IntN(4) == 0 {
			m.snapshot(t, s)
		}
		before, writes := m.Clone(), make([]replica.Write, m.IntN(16))
		for i := range writes {
			writes[i] = m.next()
			must(t, m.Write(writes[i:i+1]))
			m.top = max(m.top, m.saved().Height)
		}
		m.Disk = *before
		must(t, errors.Join(m.Write(writes), s.Write(writes)))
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
	want := m.saved()
	check("the state", err, reflect.DeepEqual(got.State, want.State) && got.Lost == want.Lost && same(got.Epochs, want.Epochs))
	check("the log", err, got.Height == want.Height && got.Oldest == want.Oldest && same(got.Snapshots, want.Snapshots))
	check("what is open", err, same(got.Blocks, want.Blocks) && same(got.Batches, want.Batches))
	check("the faults", err, same(got.Evidence, want.Evidence) && reflect.DeepEqual(got.Fork, want.Fork))
	for height := range m.top + 2 {
		block, commit, err := s.Final(height)
		wantBlock, wantCommit, _ := m.Final(height)
		check(fmt.Sprint("height ", height), err, reflect.DeepEqual(block, wantBlock) && reflect.DeepEqual(commit, wantCommit))
	}
	for i, made := range m.made {
		got, err := s.Batch(made.Digest)
		want, _ := m.Batch(made.Digest)
		check(fmt.Sprint("batch ", i), err, reflect.DeepEqual(got, want))
	}
	for _, snap := range m.snapshots {
		got, err := s.Chunk(snap.Digest, 0)
		want, _ := m.Chunk(snap.Digest, 0)
		check(fmt.Sprint("snapshot ", snap.Height), err, same(got, want))
	}
	return errors.Join(slices.Collect(maps.Values(failures))...)
}
