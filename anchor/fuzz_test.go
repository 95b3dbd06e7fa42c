package anchor_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func sampleOps(b *bench) [][]byte {
	a := b.history("org0/a").then(1)
	c := b.history("org1/c").then(1, a.head())
	return [][]byte{
		anchor.CreateOp("second", "a"), anchor.SetWritersOp(shard, "org0/*"), anchor.JoinOp(shard), anchor.ReadOp(shard),
		anchor.ExtendOp(shard, a.entries, c.entries), anchor.ForgeryOp(shard, c.then(2, inflated(a.head())).entries[1], 0),
		anchor.ForkOp(shard, a.head(), b.history("org0/a").then(2).head()), anchor.RemoveOp(shard),
	}
}

func FuzzApply(f *testing.F) {
	for _, op := range sampleOps(newBench(f)) {
		f.Add(op)
	}
	f.Fuzz(func(t *testing.T, op []byte) {
		b := newBench(t)
		b.ok("org0/admin", anchor.JoinOp(shard))
		before := b.snapshot()
		_, err := anchor.DecodeResult(b.Apply(b.call("org0/admin"), op))
		if errors.Is(err, wire.ErrMalformed) {
			t.Fatal(err)
		}
		if (err != nil || !anchor.Writes(op)) && !bytes.Equal(before, b.snapshot()) {
			t.Fatalf("the state changed, with the error %v", err)
		}
	})
}

func FuzzDecodeResult(f *testing.F) {
	b := newBench(f)
	for _, op := range sampleOps(b) {
		f.Add(b.Apply(b.call("org0/admin"), op))
	}
	f.Fuzz(func(t *testing.T, result []byte) {
		fuzztest.BoundAllocation(t, result, func() { _, _ = anchor.DecodeResult(result) })
	})
}

func FuzzRestore(f *testing.F) {
	f.Add(newBench(f).snapshot())
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		b := &bench{TB: t}
		var err error
		fuzztest.BoundAllocation(t, snapshot, func() { b.Shards, err = anchor.Restore(bytes.NewReader(snapshot), b.epochOf) })
		if err == nil && !bytes.HasPrefix(snapshot, b.snapshot()) {
			t.Fatal("it writes other bytes than it read")
		}
	})
}
