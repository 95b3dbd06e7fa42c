package anchor_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
)

func TestWhoMayDoWhat(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		agent string
		op    []byte
		want  error
	}{
		{"org0/a", anchor.CreateOp("other"), chain.ErrForbidden},
		{"org1/admin", anchor.CreateOp("org0/other"), chain.ErrForbidden},
		{"org0/submitter", anchor.SetWritersOp(shard), chain.ErrForbidden},
		{"org0/submitter", anchor.RemoveOp(shard), chain.ErrForbidden},
		{"org1/admin", anchor.RemoveOp(shard), chain.ErrForbidden},
		{"org0/reader", anchor.JoinOp(shard), chain.ErrForbidden},
		{"org1/d", anchor.JoinOp(shard), chain.ErrForbidden},
		{"org1/d", anchor.ReadOp(shard), chain.ErrForbidden},
		{"org0/e", anchor.ExtendOp(shard, b.history("org0/a").then(1).entries), chain.ErrForbidden},
		{"org1/c", anchor.ReadOp("notes"), chain.ErrNotFound},
		{"org0/admin", anchor.SetWritersOp("other"), chain.ErrNotFound},
		{"org0/admin", anchor.CreateOp("notes"), chain.ErrExists},
		{"org0/admin", anchor.CreateOp(""), chain.ErrInvalid},
		{"org0/admin", anchor.CreateOp("org0/a/b"), chain.ErrInvalid},
		{"org0/admin", anchor.CreateOp(strings.Repeat("n", anchor.MaxName+1)), chain.ErrInvalid},
		{"org0/admin", anchor.CreateOp("other", "*/*"), chain.ErrInvalid},
		{"org0/admin", anchor.CreateOp("other", make([]string, anchor.MaxWriters+1)...), chain.ErrLimit},
		{"org0/admin", append(anchor.RemoveOp(shard), 0), chain.ErrInvalid},
	} {
		b.refused(c.agent, c.op, c.want)
	}
	before := b.frontier()
	b.ok("org0/admin", anchor.CreateOp(shard, "org1/c", "*"))
	if after := b.ok("org0/a", anchor.JoinOp("notes")); !reflect.DeepEqual(before, after) {
		t.Fatalf("repeats changed %+v to %+v", before, after)
	}
}

func TestALogHasOneHistory(t *testing.T) {
	b := newBench(t)
	a := b.history("org0/a").then(1).then(2)
	b.refused("org0/a", anchor.ExtendOp(shard, a.entries[1:]), anchor.ErrForked) // a gap
	if f := b.ok("org0/a", anchor.ExtendOp(shard, a.entries)); f.Writers[0].Head != a.head() || f.Height != b.height {
		t.Fatalf("got %+v", f)
	}
	rival := b.history("org0/a").then(1).then(9).then(3)
	b.refused("org0/a", anchor.ExtendOp(shard, rival.entries), anchor.ErrForked)
	b.refused("org0/a", anchor.ExtendOp(shard, rival.entries[2:]), anchor.ErrForked)
	b.refused("org0/b", anchor.ExtendOp(shard, b.history("org0/b").then(1).entries, rival.entries), anchor.ErrForked)

	next := a.then(3)
	unsigned, swapped := *next.entries[2], *next.entries[2]
	unsigned.Signature[0]++
	swapped.Content[0]++
	b.refused("org0/b", anchor.ExtendOp(shard, []*anchor.Entry{&unsigned}), chain.ErrInvalid)
	b.refused("org0/b", anchor.ExtendOp(shard, []*anchor.Entry{&swapped}), chain.ErrInvalid)
	b.refused("org0/b", anchor.ExtendOp(shard, next.entries, a.then(4).then(5).entries), chain.ErrInvalid)

	// Another writer may carry it, from wherever it believes the head to be.
	moved := b.ok("org1/c", anchor.ExtendOp(shard, next.entries))
	if again := b.ok("org0/a", anchor.ExtendOp(shard, a.entries)); moved.Writers[0].Head != next.head() || !reflect.DeepEqual(moved, again) {
		t.Fatalf("got %+v, then %+v", moved, again)
	}
}

func TestClocksNameAnchoredEntries(t *testing.T) {
	b := newBench(t)
	a := b.history("org0/a").then(1)
	c := b.history("org1/c").then(1, a.head())
	a = a.then(2, c.head())
	b.refused("org1/c", anchor.ExtendOp(shard, c.entries), anchor.ErrUnanchored)
	b.refused("org1/c", anchor.ExtendOp(shard, b.history("org1/c").then(1, b.history("org0/stranger").then(1).head()).entries), anchor.ErrUnanchored)
	b.ok("org1/c", anchor.ExtendOp(shard, c.entries, a.entries))

	// What a fenced writer left unanchored cannot hold up those who saw it.
	a = a.then(3)
	c = c.then(2, a.head()).then(3)
	b.refused("org1/c", anchor.ExtendOp(shard, c.entries), anchor.ErrUnanchored)
	b.rekey("org0/a")
	f := b.ok("org1/c", anchor.ExtendOp(shard, a.entries, c.entries))
	if f.Writers[0].Head.Counter != 2 || f.Writers[2].Head.Counter != 3 {
		t.Fatalf("got %+v", f)
	}
}

func TestFences(t *testing.T) {
	b := newBench(t)
	b.ok("org0/admin", anchor.CreateOp("second"))
	b.ok("org0/a", anchor.JoinOp("second"))
	before := b.frontier()
	b.rekey("org0/a")
	for _, name := range []string{shard, "second"} {
		f := b.ok("org0/a", anchor.JoinOp(name))
		if old, now := f.Writers[0], f.Writers[len(f.Writers)-1]; !old.Fenced || now.Fenced || now.Epoch != 1 || now.Agent() != "org0/a" {
			t.Fatalf("%s: got %+v", name, f)
		}
	}
	f := b.ok("org0/admin", anchor.SetWritersOp(shard, "a"))
	if f.Revision != before.Revision+4 || !f.Writers[1].Fenced || !f.Writers[2].Fenced || f.Writers[3].Fenced {
		t.Fatalf("got %+v", f)
	}
	b.ok("org0/admin", anchor.SetWritersOp(shard))
	b.refused("org0/b", anchor.JoinOp(shard), anchor.ErrFenced)
	b.refused("org0/b", anchor.ExtendOp(shard, b.history("org0/b").then(1).entries), anchor.ErrFenced)
}

func TestThreeForgeriesFence(t *testing.T) {
	b := newBench(t)
	a := b.history("org0/a").then(1) // never anchored: naming it is lag
	liar := b.history("org1/c").then(1, a.head())
	b.refused("org0/b", anchor.ForgeryOp(shard, liar.entries[0], 0), chain.ErrInvalid)
	b.refused("org0/b", anchor.ForgeryOp(shard, liar.entries[0], 1), chain.ErrInvalid)
	framed := *liar.entries[0]
	framed.Clock = []anchor.Mark{inflated(a.head())}
	b.refused("org0/b", anchor.ForgeryOp(shard, &framed, 0), chain.ErrInvalid)

	for strikes := 1; strikes <= anchor.MaxStrikes; strikes++ {
		liar = liar.then(0, inflated(a.head()))
		op := anchor.ForgeryOp(shard, liar.entries[strikes], 0)
		b.ok("org0/reader", op)
		if w := b.ok("org0/b", op).Writers[2]; len(w.Strikes) != strikes || w.Fenced != (strikes == anchor.MaxStrikes) {
			t.Fatalf("after %d forgeries, each sent twice: %+v", strikes, w)
		}
	}
}

func TestAForkFences(t *testing.T) {
	b := newBench(t)
	one, other := b.history("org0/a").then(1), b.history("org0/a").then(2)
	unsigned := other.head()
	unsigned.Hash[0]++
	elsewhere := b.history("org0/a")
	elsewhere.shard[0]++
	for _, m := range []anchor.Mark{one.head(), one.then(2).head(), unsigned, b.history("org0/b").then(1).head(), elsewhere.then(2).head()} {
		b.refused("org0/b", anchor.ForkOp(shard, one.head(), m), chain.ErrInvalid)
	}
	if f := b.ok("org0/b", anchor.ForkOp(shard, one.head(), other.head())); !f.Writers[0].Fenced {
		t.Fatalf("got %+v", f)
	}
}

func TestStateIsBounded(t *testing.T) {
	b := newBench(t)
	for i := 3; i < anchor.MaxWriters; i++ {
		b.Apply(b.call(fmt.Sprint("org0/w", i)), anchor.JoinOp(shard))
	}
	b.refused("org0/late", anchor.JoinOp(shard), chain.ErrLimit)
	cramped := b.call("org0/a")
	cramped.Room = chain.MinRoom
	if _, err := anchor.DecodeResult(b.Apply(cramped, anchor.ReadOp(shard))); !errors.Is(err, chain.ErrNoRoom) {
		t.Fatal(err)
	}

	var list []string
	for i := range anchor.MaxWriters {
		list = append(list, fmt.Sprint(i))
	}
	var err error
	for i := 0; err == nil; i++ {
		_, err = anchor.DecodeResult(b.Apply(b.call("org0/admin"), anchor.CreateOp(fmt.Sprint(i), list...)))
	}
	if !errors.Is(err, chain.ErrQuota) || b.Size() > anchor.MaxOrgBytes {
		t.Fatalf("%v at %d bytes", err, b.Size())
	}
	b.ok("org1/admin", anchor.CreateOp("theirs", list...))
	b.ok("org0/admin", anchor.RemoveOp(shard))
	b.rekey("org0/a") // which has joined a shard that is gone
	if f := b.ok("org0/admin", anchor.CreateOp(shard, list...)); f.ID == b.id || len(f.Writers) > 0 {
		t.Fatalf("the name came back as %+v", f)
	}
}

func TestWorkInABlockIsBounded(t *testing.T) {
	b := newBench(t)
	a := b.history("org0/a")
	op := anchor.ForkOp(shard, a.then(1).head(), a.then(2).head())
	var err error
	for i := 0; i < 1000 && err == nil; i++ {
		_, err = anchor.DecodeResult(b.Apply(b.call("org0/b"), op))
	}
	if _, other := anchor.DecodeResult(b.Apply(b.call("org1/c"), op)); !errors.Is(err, anchor.ErrBusy) || other != nil {
		t.Fatalf("got %v, and for another organisation %v", err, other)
	}
	b.ok("org0/b", op)
}

func TestARestoredCopyGoesOnAlike(t *testing.T) {
	b := newBench(t)
	a := b.history("org0/a").then(1)
	b.ok("org0/a", anchor.ExtendOp(shard, a.entries))
	b.ok("org0/a", anchor.ForgeryOp(shard, b.history("org1/c").then(1, inflated(a.head())).entries[0], 0))
	b.rekey("org0/b")

	twin := &bench{TB: t, epochs: map[string]uint64{"org0/b": 1}, height: b.height}
	stream := bytes.NewReader(append(b.snapshot(), "next"...))
	var err error
	if twin.Shards, err = anchor.Restore(stream, twin.epochOf); err != nil || stream.Len() != len("next") {
		t.Fatalf("%v, with %d bytes left", err, stream.Len())
	}
	for _, b := range []*bench{b, twin} {
		b.rekey("org1/c")
		b.ok("org0/a", anchor.ExtendOp(shard, a.then(2).entries))
		b.ok("org0/b", anchor.JoinOp(shard))
		b.ok("org0/admin", anchor.CreateOp("second"))
	}
	if !slices.Equal(b.snapshot(), twin.snapshot()) || b.Size() != twin.Size() {
		t.Fatal("the copies differ")
	}
}

func TestAStrangerLearnsNothingOfAShard(t *testing.T) {
	b := newBench(t)
	for i := range 10 {
		b.ok(fmt.Sprint("org0/w", i), anchor.JoinOp(shard))
	}
	answers := func() (all []string) {
		call := b.call("org1/admin")
		for _, call.Room = range []int{call.Room, chain.MinRoom} {
			for _, op := range [][]byte{anchor.ReadOp(shard), anchor.JoinOp(shard), anchor.CreateOp(shard), anchor.SetWritersOp(shard), anchor.RemoveOp(shard)} {
				all = append(all, string(b.Apply(call, op)))
			}
		}
		return all
	}
	present := answers()
	if b.ok("org0/admin", anchor.RemoveOp(shard)); !slices.Equal(present, answers()) {
		t.Fatalf("got %q, and without the shard %q", present, answers())
	}
}
