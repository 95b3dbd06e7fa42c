package buffer

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/qc"
)

func ref(i byte) Ref { return Ref{qc.Hash{i}, uint64(i)} }

func certificate(view uint64) *qc.Certificate {
	return &qc.Certificate{Statement: qc.Statement{Kind: qc.Vote, View: view}, Signers: qc.Bitmap{7}, Signature: make([]byte, 48)}
}

func release(b *Buffer, key Ref) (views []uint64) {
	for _, c := range b.Release(func(r Ref) bool { return r == key }) {
		views = append(views, c.View)
	}
	return views
}

var entrySize = orphan{certificate: certificate(0)}.size()

func TestAKeyDropsItsOldestView(t *testing.T) {
	b := New(3, 100*entrySize)
	b.Hold(ref(2), certificate(1))
	for _, view := range []uint64{7, 5, 9, 9, 8, 2} {
		b.Hold(ref(1), certificate(view))
	}
	if got := b.Missing(); !slices.Equal(got, []Ref{ref(2), ref(1)}) {
		t.Errorf("missing: %v", got)
	}
	if got := release(b, ref(1)); !slices.Equal(got, []uint64{7, 8, 9}) {
		t.Errorf("released views %v", got)
	}
	if b.Waits(ref(1).Hash) || !b.Waits(ref(2).Hash) || b.Len() != 1 {
		t.Error("the wrong certificates still wait")
	}
}

func TestAFullBufferDropsTheOldestViewOfAnyKey(t *testing.T) {
	b := New(3, 2*entrySize)
	for _, i := range []byte{2, 3, 4, 1} {
		b.Hold(ref(i), certificate(uint64(i)))
	}
	if got := b.Missing(); !slices.Equal(got, []Ref{ref(3), ref(4)}) {
		t.Errorf("missing: %v", got)
	}
}

func TestBoundsAlwaysHold(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		perKey, entries := 1+rng.IntN(6), rng.IntN(20)
		b := New(perKey, entries*entrySize)
		for range 500 {
			key := ref(byte(rng.IntN(6)))
			if rng.IntN(10) > 0 {
				b.Hold(key, certificate(rng.Uint64N(100)))
			} else if views := release(b, key); len(views) > perKey || !slices.IsSorted(views) || b.Waits(key.Hash) {
				t.Fatalf("seed %d: released views %v, of at most %d", seed, views, perKey)
			}
			if b.Len() > entries || b.bytes != b.Len()*entrySize {
				t.Fatalf("seed %d: %d entries of at most %d, counted as %d bytes", seed, b.Len(), entries, b.bytes)
			}
		}
	}
}
