package memory

import (
	"maps"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// sample has compacted, anchored and unanchored entries of two writers.
func sample(w *world) *node {
	a, b := w.node("a"), w.node("b")
	for i := range 3 {
		w.check(a.write(a.key, "x", []byte("1")))
		w.check(b.pull(a))
		if w.check(b.write(b.key, "x", nil)); i == 1 {
			w.check(b.sync())
		}
	}
	return b
}

func FuzzMerge(f *testing.F) {
	w := modelWorld(f)
	first := w.certificate()
	f.Add(sample(w).export(new(summary)))
	f.Fuzz(func(t *testing.T, bundle []byte) {
		fuzztest.BoundAllocation(t, bundle, func() { _, _ = parseBundle(w.id, bundle) })
		s := newState(w.inForce(), first, anchor.Key{}, DefaultWriterBytes)
		if err := s.take(bundle); err != nil && (len(s.registers) > 0 || s.cert != first) {
			t.Fatalf("it merged a bundle that it refused: %v", err)
		}
	})
}

func FuzzExport(f *testing.F) {
	w := modelWorld(f)
	n := sample(w)
	f.Add(n.summary())
	whole := len(n.export(new(summary)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var have *summary
		var err error
		if fuzztest.BoundAllocation(t, data, func() { have, err = parseSummary(w.id, data) }); err != nil {
			return
		}
		n.trust.newer(have.cert, n.cert)
		bundle := n.export(have)
		if _, err := verifyBundle(w.inForce(), w.id, bundle); err != nil || len(bundle) > whole {
			t.Fatalf("a bundle of %d bytes, of %d in all: %v", len(bundle), whole, err)
		}
	})
}

func FuzzRestore(f *testing.F) {
	n := sample(newWorld(f))
	n.restart()
	keys := slices.Sorted(maps.Keys(n.stored))
	for i, key := range keys {
		f.Add(uint8(i), n.stored[key])
	}
	f.Fuzz(func(t *testing.T, place uint8, value []byte) {
		stored := maps.Clone(n.stored)
		stored[keys[int(place)%len(keys)]] = value
		s, err := restore(inOrder(stored), n.self, DefaultWriterBytes)
		if err != nil {
			return
		}
		if _, err := parseBundle(s.cert.ID, s.export(new(summary))); err != nil {
			t.Fatal(err)
		}
	})
}
