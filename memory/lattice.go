package memory

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
)

// A lattice is a shard's writes, by key. Its join is set union: it refuses nothing and asks nobody.
// What readers see is a function of that set and of what is attested, whatever order they came in.
//
// Of two writes to a key, a comes before b if it is earlier in the same log, or if a
// component of b's clock counts and names a or a later entry of a's log. Either way b's
// hash covers a's, so no replica can ever order the two the other way round.
type lattice struct {
	logs      map[anchor.Key]*log
	registers map[string]register
}

// A register holds the writes to one key that are not compacted: a lane for each writer, in the frontier's order.
type register []lane

type lane struct {
	log    *log
	writes []*entry // oldest first, and never none
}

func (r register) find(l *log) (int, bool) {
	return slices.BinarySearchFunc(r, l.index, func(a lane, index int) int { return cmp.Compare(a.log.index, index) })
}

// upTo returns l's writes whose counters are at most counter.
func (r register) upTo(l *log, counter uint64) []*entry {
	i, ok := r.find(l)
	if !ok {
		return nil
	}
	n, exact := slices.BinarySearchFunc(r[i].writes, counter, func(e *entry, c uint64) int { return cmp.Compare(e.Counter, c) })
	if exact {
		n++
	}
	return r[i].writes[:n]
}

// join adds the newest entry of l.
func (t *lattice) join(l *log, e *entry) {
	r := t.registers[e.key]
	i, ok := r.find(l)
	if !ok {
		r = slices.Insert(r, i, lane{log: l})
		t.registers[e.key] = r
	}
	r[i].writes = append(r[i].writes, e)
}

// withdraw takes back the newest entry of l, which was never anchored and so has compacted nothing.
func (t *lattice) withdraw(l *log, e *entry) {
	t.shorten(e.key, l, func(writes []*entry) []*entry { return slices.Delete(writes, len(writes)-1, len(writes)) })
}

func (t *lattice) shorten(key string, l *log, cut func([]*entry) []*entry) {
	r := t.registers[key]
	i, _ := r.find(l)
	switch r[i].writes = cut(r[i].writes); {
	case len(r[i].writes) > 0:
	case len(r) > 1:
		t.registers[key] = slices.Delete(r, i, i+1)
	default:
		delete(t.registers, key)
	}
}

// A standing is what a clock component is worth. Only a pending one ever changes.
type standing uint8

const (
	pending standing = iota
	counts           // it names an anchored entry, as validators outside its owner's organisation attest
	void             // it names what will never be anchored
)

// standing also returns the component's owner, which is nil, and the component pending, if it is not a known writer.
func (t *lattice) standing(m anchor.Mark) (*log, standing) {
	switch owner := t.logs[m.Writer]; {
	case owner == nil:
		return nil, pending
	case m.Counter <= owner.attested() && owner.holds(m.Counter, m.Hash):
		return owner, counts
	case m.Counter <= owner.attested(), owner.Fenced && m.Counter > owner.Head.Counter:
		return owner, void
	default:
		return owner, pending
	}
}

// quarantined reports whether a pending component of e's clock would put a write of r before e.
func (t *lattice) quarantined(r register, e *entry) bool {
	for i, m := range e.Clock {
		owner, standing := t.standing(m)
		// Nobody is waited for who has been shut out.
		if owner == nil || standing != pending || owner.sealed() && m.Counter > owner.confirmed {
			continue
		}
		decided := 0
		if i > 0 {
			if same, standing := t.standing(e.Clock[i-1]); same == owner && standing == counts {
				decided = len(r.upTo(owner, e.Clock[i-1].Counter))
			}
		}
		if len(r.upTo(owner, m.Counter)) > decided {
			return true
		}
	}
	return false
}

// newest returns the last of a lane's writes that is not quarantined, or nil. A replica that writes has a log
// of its own, and never doubts the clocks in it.
func (t *lattice) newest(r register, writes []*entry, own bool) *entry {
	for _, e := range slices.Backward(writes) {
		if own || !t.quarantined(r, e) {
			return e
		}
	}
	return nil
}

// view returns the writes to a key that nothing comes after, deletions included. self may be nil.
func (t *lattice) view(key string, self *log) []*entry {
	r := t.registers[key]
	var shown []*entry
	covered := map[anchor.Key]uint64{}
	for _, lane := range r {
		e := t.newest(r, lane.writes, lane.log == self)
		if e == nil {
			continue
		}
		shown = append(shown, e)
		for _, m := range e.Clock {
			if owner, standing := t.standing(m); standing == counts || lane.log == self && owner != nil && owner.holds(m.Counter, m.Hash) {
				covered[m.Writer] = max(covered[m.Writer], m.Counter)
			}
		}
	}
	return slices.DeleteFunc(shown, func(e *entry) bool { return e.Counter <= covered[e.Writer] })
}

// compact takes out the writes that come before e, a confirmed entry of l, and hands each to drop.
// None of them can be shown again, and no other can arrive: all that e names is held already.
//
// It returns the logs on which a component is pending. While there is one it does nothing, since e may yet be
// quarantined, unless e has been taken out itself: then no view would ever read the clock that hides those writes.
func (t *lattice) compact(l *log, e *entry, drop func(*log, *entry)) (waitFor []*log) {
	for _, m := range e.Clock {
		// The ledger anchors no clock that names an unknown writer.
		if owner, standing := t.standing(m); owner != nil && standing == pending {
			waitFor = append(waitFor, owner)
		}
	}
	if len(waitFor) > 0 && len(t.registers[e.key].upTo(l, e.Counter)) > 0 {
		return waitFor
	}
	cut := func(l *log, counter uint64) {
		if gone := t.registers[e.key].upTo(l, counter); len(gone) > 0 {
			for _, e := range gone {
				drop(l, e)
			}
			t.shorten(e.key, l, func(writes []*entry) []*entry { return writes[len(gone):] })
		}
	}
	cut(l, e.Counter-1)
	for _, m := range e.Clock {
		if owner, standing := t.standing(m); standing == counts {
			cut(owner, m.Counter)
		}
	}
	return waitFor
}
