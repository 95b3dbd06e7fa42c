package store

import (
	"fmt"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A voter makes the writes of successive votes, each of which finalises the block before.
type voter struct {
	request *chain.Request
	batches int // in a block
	last    *chain.Block
}

func newVoter(batches, size int) *voter { return &voter{newRequest(size), batches, new(chain.Block)} }

func (v *voter) votes(count int) (writes []replica.Write) {
	for range count {
		next := chain.Block{View: v.last.View + 1, Height: v.last.Height + 1, Parent: v.last.Hash}
		for i := range v.batches {
			batch := newBatch(int(next.Height)*v.batches+i, v.request)
			writes, next.Batches = append(writes, batch), append(next.Batches, batch.Digest)
		}
		if v.last.Height > 0 {
			writes = append(writes, finalise(v.last))
		}
		block := next.Seal()
		writes = append(writes, block, &consensus.State{Voted: block.View, HighQC: certify(v.last, qc.Vote), Vote: vote(block)})
		v.last = block
	}
	return writes
}

func (v *voter) fill(b *testing.B, height int) *Store {
	s, err := Open(newFolder(b), cluster)
	must(b, err)
	b.Cleanup(func() { _ = s.Close() })
	for range height / 500 {
		must(b, s.Write(v.votes(500)))
	}
	return s
}

func (v *voter) measure(b *testing.B, s *Store) {
	for b.Loop() {
		b.StopTimer()
		writes := v.votes(1)
		b.StartTimer()
		must(b, s.Write(writes))
	}
}

func BenchmarkVote(b *testing.B) {
	for _, height := range []int{0, 100_000} {
		b.Run(fmt.Sprint("height=", height), func(b *testing.B) {
			v := newVoter(1, 100)
			v.measure(b, v.fill(b, height))
		})
	}
}

func BenchmarkBulk(b *testing.B) {
	const batches = 4
	for _, size := range []int{100 << 10, 1 << 20} {
		b.Run(fmt.Sprintf("%dx%dKiB", batches, size>>10), func(b *testing.B) {
			b.SetBytes(int64(batches * size))
			v := newVoter(batches, size)
			v.measure(b, v.fill(b, 0))
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	s := newVoter(1, 100).fill(b, 100_000)
	must(b, s.Close())
	for b.Loop() {
		must(b, open(b, s.dir()).Close())
	}
}
