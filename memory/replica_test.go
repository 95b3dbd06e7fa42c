package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

// three returns writers that know of one another.
func three(w *world) (a, b, c *peer) {
	a, b, c = w.open("a"), w.open("b"), w.open("c")
	a.sync()
	b.sync()
	return a, b, c
}

func TestWritesAndMergesNeedNoCluster(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	commits := w.commits
	a.put("x", "1")
	a.put("x", "2")
	a.put("empty", "")
	b.put("x", "3")
	b.put("gone", "soon")
	w.check(b.Delete("gone"))
	b.pull(a)
	c.pull(b)
	c.sees("x", "2|3")
	if keys := must(c.Keys(""))(t); !slices.Equal(keys, []string{"empty", "x"}) || w.commits != commits {
		t.Fatalf("keys %q after %d commits", keys, w.commits-commits)
	}
	must(c.Get("x"))(t)[0].Value[0]++
	c.sees("x", "2|3")
}

func TestADecidingComponentWaitsAndOthersDoNot(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	b.put("x", "b's first")
	a.put("x", "a's")
	b.pull(a)
	b.put("y", "decides nothing")
	b.put("x", "over both")
	b.sees("x", "over both")
	c.pull(b)
	c.sees("y", "decides nothing")
	c.sees("x", "a's|b's first")
	if got := c.Status().Logs[1].Quarantined; got != 1 {
		t.Fatalf("%d entries are quarantined", got)
	}

	// A write goes over what its writer was shown, and so not over what is quarantined.
	c.put("x", "c's")
	commits := w.commits
	c.sync()
	c.sees("x", "over both|c's")
	c.told()
	if logs := c.Status().Logs; w.commits != commits+1 || logs[0].Anchored != 1 || logs[1].Strikes != 0 {
		t.Fatalf("%+v after %d commits", logs, w.commits-commits)
	}
}

func TestAnOwnersValidatorsDoNotAttestIt(t *testing.T) {
	cluster := chaintest.Real(4)
	cluster.File.Validators[1].Org = "org0"
	w := worldOn(t, cluster)
	a, b, c := three(w)
	a.put("x", "a's")
	b.pull(a)
	b.put("x", "b's")
	b.sync() // signed by org0, org0 and org2
	c.pull(b)
	c.sees("x", "a's")
	w.signers = []int{1, 2, 3}
	c.sync()
	c.sees("x", "b's")
}

func TestOneCommitAnchorsALongConversation(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	for i := range 10 {
		a.put("x", fmt.Sprint("a", i))
		b.pull(a)
		b.put("x", fmt.Sprint("b", i))
		a.pull(b)
	}
	commits := w.commits
	a.sync()
	c.pull(a)
	if c.sees("x", "b9"); w.commits != commits+1 {
		t.Fatalf("it took %d commits", w.commits-commits)
	}
}

func TestAnchorsFitTheClustersRequests(t *testing.T) {
	cluster := chaintest.Real(4)
	cluster.File.Limits.RequestBytes = 1024
	w := worldOn(t, cluster)
	a := w.open("a")
	for range 30 {
		a.put("x", "")
	}
	commits := w.commits
	if a.sync(); a.Status().Logs[0].Anchored != 30 || w.commits < commits+2 {
		t.Fatalf("%+v after %d commits", a.Status().Logs, w.commits-commits)
	}
}

func TestSupersededValuesAreCompacted(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	const writes, size = 50, 20_000
	for i := range writes {
		a.put("x", strings.Repeat(fmt.Sprint(i%10), size))
	}
	b.pull(a)
	b.put("x", "small")
	if got := len(b.everything()); got < writes*size {
		t.Fatalf("%d bytes are left before any anchor, which a fence could still undo", got)
	}
	b.sync()
	b = b.reopen("b")
	if bundle, held := len(b.everything()), b.Status().Logs[0].Bytes; bundle > size || held > size {
		t.Fatalf("%d bytes in a bundle and %d in memory", bundle, held)
	}
	c.pull(b)
	c.sees("x", "small")
	b.pull(a) // which still has the values
	if got := b.Status().Logs[0].Bytes; got > size {
		t.Fatalf("%d bytes came back", got)
	}
}

func TestARelayCannotHideALiveValue(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	a.put("x", "live")
	stripped := *a.state.writers[0].entries[0]
	stripped.value = nil
	w.check(b.Merge(w.fresh(&stripped)))
	b = b.reopen("b")
	_, err := b.Get("x")
	w.want(err, ErrIncomplete)
	b.pull(a)
	b.sees("x", "live")
}

func TestQuarantineAndLogsAreBounded(t *testing.T) {
	w := newWorld(t)
	const window = 8
	a, liar, crony := w.open("a"), w.pen("liar"), w.pen("crony")
	a.state.window = window
	flood := []*entry{crony.write("x", "never anchored")}
	for range 5 * window {
		flood = append(flood, liar.write("x", "waits", flood[0].Mark))
	}
	w.check(a.Merge(w.fresh(flood...)))
	if got := a.Status().Logs[1]; got.Quarantined != window || got.Held != window {
		t.Fatalf("got %+v", got)
	}
	var rivals []*entry
	for i := range 5 * window {
		rivals = append(rivals, (&pen{liar.agent, flood[2].Mark}).write("x", fmt.Sprint(i)))
	}
	if w.check(a.Merge(w.fresh(rivals...))); len(a.state.writers[1].loose) > window {
		t.Fatalf("%d rivals are kept", len(a.state.writers[1].loose))
	}

	for range window {
		a.put("y", "")
	}
	w.want(a.Put("y", nil), ErrFull)
	a.sync()
	a.put("y", "after a sync")

	small := w.open("b", func(c *Config) { c.WriterBytes = 3000 })
	big := crony.write("big", strings.Repeat("v", 10_000))
	w.want(small.Merge(w.fresh(flood[0], big)), ErrFull)
	small.sees("x", "never anchored")
	w.want(small.Put("big", big.value), ErrFull)
	w.want(a.Put(strings.Repeat("k", MaxKey+1), nil), chain.ErrLimit)
	w.want(a.Put("k", make([]byte, MaxValue+1)), chain.ErrLimit)
}

func TestAFullLogCanStillBeReplacedOrEmptied(t *testing.T) {
	w := newWorld(t)
	limit := func(c *Config) { c.WriterBytes = 50_000 }
	a, b := w.open("a", limit), w.open("b", limit)
	for _, letter := range []string{"1", "2", "3"} {
		value := strings.Repeat(letter, 45_000)
		a.put("x", value)
		b.pull(a)
		b.sees("x", value)
		w.want(a.Put("y", []byte(value)), ErrFull)
		w.check(a.Delete("x"))
		a.sync()
	}
}

func TestARekeyStartsAfreshWhenHeadersFillALog(t *testing.T) {
	w := newWorld(t)
	limit := func(c *Config) { c.WriterBytes = 3500 }
	a := w.open("a", limit)
	for i := range 10 {
		a.put("x", fmt.Sprint(i))
	}
	a.sync()
	w.want(a.Put("x", nil), ErrFull)
	w.rekey("a")
	w.check(a.Close())
	again := w.open("a", limit, func(c *Config) { c.Path = a.config.Path })
	again.sees("x", "9")
	again.put("x", "goes on")
	again.sees("x", "goes on")
}

func TestOwnersDecideWhoWrites(t *testing.T) {
	w := newWorld(t)
	b, reader := w.open("b"), w.open("org0")
	w.want(reader.Put("x", nil), chain.ErrForbidden)
	w.check(SetWriters(t.Context(), w.agent("org0"), shard, "org1/b", "a"))
	a := w.open("a")
	a.put("x", "dropped")
	w.check(SetWriters(t.Context(), w.agent("org0"), shard, "org1/b"))
	w.want(a.Sync(t.Context()), ErrFenced)
	a.sees("x", "")

	w.check(Remove(t.Context(), w.agent("org0"), shard))
	w.want(b.Sync(t.Context()), chain.ErrForbidden)
	w.want(reader.Sync(t.Context()), chain.ErrNotFound)
	w.check(Create(t.Context(), w.agent("org0"), shard))
	w.want(reader.Sync(t.Context()), ErrWrongShard)
	w.want(w.open("a").Merge(b.everything()), ErrWrongShard)
}

func TestReplicasAreSafeForConcurrentUse(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	var wg sync.WaitGroup
	for i, p := range []*peer{a, b, a, b} {
		other := []*peer{b, a}[i%2]
		wg.Go(func() {
			for round := range 10 {
				bundle, exported := other.Export(p.Summary())
				merged := p.Merge(bundle)
				if errors.Is(merged, ErrStaleCertificate) {
					merged = nil
				}
				if err := errors.Join(exported, merged, p.Put(fmt.Sprint(round%3), []byte{byte(i)}), p.Sync(t.Context())); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	a.pull(b)
	b.pull(a)
	if ours, theirs := views(a.state), views(b.state); ours != theirs || a.Status().Logs[1].Attested != 20 {
		t.Fatalf("got %s and %s", ours, theirs)
	}
}
