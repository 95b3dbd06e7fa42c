package memory

import (
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

func TestWhoSawDroppedEntriesGoesOn(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	a.put("x", "anchored")
	a.sync()
	a.put("y", "dropped")
	b.pull(a)
	b.put("x", "b's")
	w.rekey("a")
	w.want(a.Sync(t.Context()), errUnregistered)
	b.sync()
	b.told(Fence{"org0/a", 0, 1})
	c.pull(b)
	c.sees("x", "b's")
	c.sees("y", "")
	a.pull(b)
	w.want(a.Put("x", nil), ErrFenced)
}

func TestAFencedKeyCannotRewriteWhatItAnchored(t *testing.T) {
	w := newWorld(t)
	liar := w.pen("liar")
	rewritten := (&pen{liar.agent, liar.head}).write("x", "rewritten")
	first, second := liar.write("x", "true"), liar.write("y", "")
	w.check(liar.anchor(first, second))
	w.rekey("liar")
	c := w.open("c")
	w.check(c.Merge(w.fresh(rewritten)))
	c.sees("x", "")
	w.check(c.Merge(w.fresh(first, second)))
	c.sees("x", "true")
}

func TestAnEarlierCertificateProvesALogWhoseEndIsLost(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	a.put("x", "shared")
	a.sync()
	b.pull(a)
	a.put("y", "anchored, and lost with its disk")
	a.sync()
	w.rekey("a")
	b.sync()
	c.pull(b.reopen("b"))
	c.sees("x", "shared")
}

func TestAForkIsHiddenAndFenced(t *testing.T) {
	w := newWorld(t)
	liar := w.pen("liar")
	a, b, c := three(w)
	other := &pen{liar.agent, liar.head}
	w.check(a.Merge(w.fresh(liar.write("x", "for a"), liar.write("x", "for a again"))))
	forB := other.write("x", "for b")
	w.check(b.Merge(w.fresh(forB)))
	a.put("x", "over the history that loses")
	w.check(other.anchor(forB))
	a.sync()
	a.told(Fork{"org3/liar", 1}, Fence{"org3/liar", 0, 0})
	a.pull(b)
	c.pull(a)
	for _, p := range []*peer{a, c} {
		p.sees("x", "for b|over the history that loses")
	}
}

func TestASecondFileDoesNotForkAnAnchoredLog(t *testing.T) {
	w := newWorld(t)
	a := w.open("a")
	a.put("x", "1")
	a.sync()
	again := w.open("a")
	w.want(again.Put("x", nil), ErrIncomplete)
	again.pull(a)
	again.put("x", "2")
	again.sync()
}

func TestAClosedEpochCannotProveAFencedKeysEntries(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	a.put("x", "shared")
	a.sync()
	b.pull(a)
	a.put("y", "lost")
	a.sync()
	w.rekey("a")
	w.nextEpoch()
	b.sync()
	c.pull(b)
	b.sees("x", "shared")
	c.sees("x", "")
}

func TestNobodyWaitsForWhatAFencedWriterNeverShared(t *testing.T) {
	w := newWorld(t)
	liar, crony, c := w.pen("liar"), w.pen("crony"), w.open("c")
	shared := liar.write("x", "shared")
	w.check(liar.anchor(shared))
	w.check(c.Merge(w.fresh(shared)))
	withheld := liar.write("x", "withheld")
	w.check(liar.anchor(withheld))
	w.check(c.Merge(w.fresh(crony.write("x", "waits", withheld.Mark))))
	c.sees("x", "shared")
	w.rekey("liar")
	c.sync()
	c.sees("x", "shared|waits")
}

func TestAnExchangeBringsAForkToLight(t *testing.T) {
	w := newWorld(t)
	liar := w.pen("liar")
	a, b, _ := three(w)
	w.check(b.Merge(w.fresh((&pen{liar.agent, liar.head}).write("x", "for b"))))
	w.check(a.Merge(w.fresh(liar.write("x", "for a"))))
	b.pull(a)
	b.told(Fork{"org3/liar", 1})
	b.sees("x", "")
}

func TestAClockNamesNothingThatAForkHasMadeUnanchorable(t *testing.T) {
	w := newWorld(t)
	liar, crony, c := w.pen("liar"), w.pen("crony"), w.open("c")
	rival := (&pen{liar.agent, liar.head}).write("y", "rival")
	first := liar.write("y", "first")
	w.check(c.Merge(w.fresh(first, crony.write("x", "", first.Mark))))
	w.check(c.Merge(w.fresh(rival)))
	if clock := c.state.clock("x"); len(clock) > 0 {
		t.Fatalf("it names %+v", clock)
	}
}

func TestEvidenceTooLargeToCommitHoldsUpNoAnchor(t *testing.T) {
	cluster := chaintest.Real(4)
	cluster.File.Limits.RequestBytes = 64 << 10
	w := worldOn(t, cluster)
	liar, a := w.pen("liar"), w.open("a")
	var forged []anchor.Mark
	for i := range 1000 {
		forged = append(forged, anchor.Mark{Writer: anchor.Key{byte(i), byte(i >> 8)}, Counter: 1})
	}
	w.check(a.Merge(w.fresh(liar.write("x", "", forged...), liar.write("x", "", forged[0]))))
	a.put("x", "1")
	a.sync()
	if logs := a.Status().Logs; logs[1].Anchored != 1 || logs[0].Strikes != 1 {
		t.Fatalf("got %+v", logs)
	}
}

// The first overwrite names an entry of c's log, whose end is lost, and so cannot be settled.
func TestAnOverwrittenValueDoesNotComeBack(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	reader := w.open("org0")
	a.put("x", "old")
	reader.pull(a)
	c.put("y", "shared")
	b.pull(a, c)
	b.put("x", "newer")
	b.sync()
	b.put("x", "newest")
	c.put("y", "anchored, and lost with its disk")
	c.sync()
	w.nextEpoch()
	b.sync()
	reader.pull(b)
	b.sees("x", "newest")
	reader.sees("x", "newest")
}
