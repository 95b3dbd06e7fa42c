package equivocation

import (
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/qc"
)

const window = 90 * time.Second

var start = time.Unix(1000, 0)

func open(h *Holds, at time.Time, views ...uint64) {
	for _, view := range views {
		h.Open(at, cluster.Certify(statement(qc.Vote, view, 0)), &Evidence{vote(liar, view, 0), vote(liar, view, 1)})
	}
}

func views(holds []Hold) (list []uint64) {
	for _, hold := range holds {
		list = append(list, hold.QC.View)
	}
	return list
}

func TestACommitSettlesItsViewAndEarlierOnesForGood(t *testing.T) {
	h := NewHolds(window)
	open(h, start, 5, 7, 6, 5)
	before := h.List()
	h.Settle(6)
	h.Settle(2)
	open(h, start, 4, 6)
	if !slices.Equal(views(before), []uint64{5, 7, 6}) || !slices.Equal(views(h.List()), []uint64{7}) {
		t.Fatalf("holds %v became %v", views(before), views(h.List()))
	}
}

func TestAHoldIsSuspectedAfterItsWindow(t *testing.T) {
	h := NewHolds(window)
	open(h, start, 1)
	open(h, start.Add(time.Second), 2, 1)
	before, first, second := h.List(), start.Add(window), start.Add(window+time.Second)
	for _, step := range []struct {
		now, next time.Time
		suspected [2]bool
	}{{first.Add(-1), first, [2]bool{}}, {first, second, [2]bool{true, false}}, {second, time.Time{}, [2]bool{true, true}}} {
		next := h.Escalate(step.now)
		if got := [2]bool{h.List()[0].Suspected, h.List()[1].Suspected}; got != step.suspected || !next.Equal(step.next) {
			t.Fatalf("after %v: suspected %v, next at %v", step.now.Sub(start), got, next)
		}
	}
	if h.Settle(2); len(h.List()) > 0 || before[0].Suspected {
		t.Fatal("a suspected hold outlasts a commit, or a list that was handed out changed")
	}
}

func TestTheOldestHoldsAreKept(t *testing.T) {
	h := NewHolds(window)
	for view := range uint64(100) {
		open(h, start, view+1)
	}
	if got := views(h.List()); len(got) != holdsKept || got[0] != 1 {
		t.Fatalf("holds %v", got)
	}
}
