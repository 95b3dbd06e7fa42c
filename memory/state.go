package memory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/qc"
)

// A state is one replica as a function of what it is given. Its caller stores [state.changes] and reports events.
type state struct {
	lattice
	trust   trust
	cert    *certificate
	writers []*writer // in the frontier's order
	self    anchor.Key

	window      uint64 // [MaxUnanchored], but for tests
	writerBytes int64

	events                []Event
	certDirty, trustDirty bool
}

// A writer is a log with the replica's bookkeeping of it.
type writer struct {
	*log
	// anchorable is how far the ledger would accept the log, given all else that is held.
	anchorable uint64
	// cited is the newest entry that this replica's own clocks have named.
	cited uint64
	// examined is how many confirmed entries have had their turn to compact others.
	examined uint64
	// waiting holds other logs' entries that cannot compact until more of this one is attested.
	waiting map[*entry]bool
	// hollow holds the counters of entries that are not compacted, yet came without their values.
	hollow map[uint64]bool
	// forgeries is the first few entries that are evidence against the writer.
	forgeries []*entry

	dirty    map[uint64]bool // counters whose records are out of date
	logDirty bool
}

// newState returns a replica that holds no entry yet. self is zero if it only reads.
func newState(t trust, c *certificate, self anchor.Key, writerBytes int64) *state {
	s := &state{
		lattice: lattice{map[anchor.Key]*log{}, map[string]register{}},
		trust:   t, self: self, window: MaxUnanchored, writerBytes: writerBytes, trustDirty: true,
	}
	s.adopt(c)
	return s
}

func (s *state) writer(key anchor.Key) *writer {
	if l := s.logs[key]; l != nil {
		return s.writers[l.index]
	}
	return nil
}

// merge is the only way in for what others say. It judges and joins in one step, so the
// gate sees the very frontier that the entries are joined to.
func (s *state) merge(b *verified) error {
	s.learn(b.trust)
	if err := gate(s.cert.Frontier, s.trust.epoch(), b.cert); err != nil {
		return err
	}
	return s.admit(b)
}

func (s *state) learn(t trust) {
	if t.epoch() > s.trust.epoch() {
		s.trust, s.trustDirty = t, true
	}
}

// admit takes in a bundle that has passed the gate.
func (s *state) admit(b *verified) (err error) {
	before := make([]log, len(s.writers))
	for i, w := range s.writers {
		before[i] = *w.log
	}
	if c := b.cert; c != nil && c.epoch == s.trust.epoch() && s.improves(c) {
		s.adopt(c)
	}
	for _, run := range b.runs {
		w := s.writer(run.writer)
		if w == nil {
			continue
		}
		full := false
		for _, e := range run.entries {
			full = !s.offer(w, e) || full
		}
		if c := run.witness; c != nil && c.epoch == s.trust.epoch() && c.Revision < s.cert.Revision && w.index < len(c.Writers) {
			w.confirm(c.Writers[w.index].Head, c.encoded, s)
		}
		if full {
			// What cannot be chained must not keep the room from what can.
			defer w.dropLoose(func(*entry) bool { return true })
			err = s.errTooLarge(w)
		}
	}
	s.settle(before)
	return err
}

// withDeletions is how large a log may grow by deletions, since they are how its writer makes room.
func (s *state) withDeletions() int64 { return s.writerBytes + s.writerBytes/2 }

func (s *state) errTooLarge(w *writer) error {
	return fmt.Errorf("%w: that of %q is too large for a WriterBytes of %d. A Sync frees overwritten and deleted values, but not the "+
		"headers of its %d entries: raise the limit, or re-key the writer to start a new log", ErrFull, w.Agent(), s.writerBytes, w.held())
}

// improves reports whether a certificate that has passed the gate says more than ours.
func (s *state) improves(c *certificate) bool {
	vouchesFurther := func(w *writer) bool { return c.vouches[w.index] && w.vouched < w.Head.Counter }
	return c.Revision > s.cert.Revision || c.epoch > s.cert.epoch || slices.ContainsFunc(s.writers, vouchesFurther)
}

func (s *state) adopt(c *certificate) {
	s.cert, s.certDirty = c, true
	for i, next := range c.Writers {
		if i == len(s.writers) {
			l := newLog(c.ID, i, next)
			s.logs[next.Head.Writer] = l
			s.writers = append(s.writers, &writer{log: l, waiting: map[*entry]bool{}, hollow: map[uint64]bool{}, dirty: map[uint64]bool{}})
		}
		w := s.writers[i]
		w.Writer, w.logDirty = next, true
		if c.vouches[i] {
			w.vouched = next.Head.Counter
		}
	}
}

// offer gives a log an entry whose signature is verified. It returns false if there is no room.
func (s *state) offer(w *writer, e *entry) bool {
	if e.forged > 0 {
		e.value = nil
	}
	// Values give way only once those that replace them are here, so a peer's log needs twice what its writer may hold.
	room := 2*s.withDeletions() - w.bytes - w.looseBytes
	known := w.find(e.Mark)
	switch {
	case known == nil:
		if w.compare(e.Mark); w.wants(e.Counter, s.window) {
			if e.size() > room {
				return false
			}
			w.addLoose(e)
		}
	case !known.hollow() || e.hollow():
	case int64(len(e.value)) > room:
		return false
	case w.loose[e.Hash] != nil:
		w.removeLoose(known)
		w.addLoose(e)
	case w.hollow[e.Counter]:
		s.setValue(w.log, known, e.value)
	}
	return true
}

// settle brings all that is derived in line with the logs, given copies of them from before they changed.
func (s *state) settle(before []log) {
	var due []*entry // to compact others
	for i, w := range s.writers {
		var was log
		if i < len(before) {
			was = before[i]
		}
		w.confirm(w.Head, s.cert.encoded, s)
		w.chainTail(s.window, s)
		if w.fork != was.fork && !w.Fenced {
			s.events = append(s.events, Fork{w.Agent(), w.fork[0].Counter})
		}
		if w.Fenced && !was.Fenced && i < len(before) {
			s.events = append(s.events, Fence{w.Agent(), w.Epoch, was.held() - min(was.held(), w.Head.Counter)})
		}
		if w.attested() != was.attested() || w.Fenced != was.Fenced {
			due, w.waiting = slices.AppendSeq(due, maps.Keys(w.waiting)), map[*entry]bool{}
		}
		w.logDirty = w.logDirty || w.fork != was.fork || w.confirmed != was.confirmed
		due, w.examined = append(due, w.entries[w.examined:w.confirmed]...), w.confirmed
	}
	s.compactBy(due)
	s.findAnchorable()
}

// compactBy gives confirmed entries their turn, and another to each that they take out. Every order ends alike.
func (s *state) compactBy(due []*entry) {
	drop := func(l *log, e *entry) {
		s.setValue(l, e, nil)
		due = append(due, e)
	}
	for i := 0; i < len(due); i++ {
		if e := due[i]; e.forged == 0 {
			for _, l := range s.compact(s.logs[e.Writer], e, drop) {
				s.writers[l.index].waiting[e] = true
			}
		}
	}
}

// setValue compacts a held entry, or gives a hollow one its value.
func (s *state) setValue(l *log, e *entry, value []byte) {
	w := s.writers[l.index]
	delete(w.hollow, e.Counter)
	if value != nil || e.value != nil {
		l.bytes += int64(len(value) - len(e.value))
		e.value, w.dirty[e.Counter] = value, true
	}
}

// added implements follower. A forged entry keeps its place in the chain, and is never joined.
func (s *state) added(l *log, e *entry) {
	w := s.writers[l.index]
	w.dirty[e.Counter] = true
	if e.forged == 0 {
		if s.join(l, e); e.hollow() {
			w.hollow[e.Counter] = true
		}
		return
	}
	m := e.Clock[e.forged-1]
	owner := qc.Hash(m.Writer).String()
	if l := s.logs[m.Writer]; l != nil {
		owner = l.Agent()
	}
	s.events = append(s.events, ByzantineClockComponent{l.Agent(), e.Counter, owner, m.Counter})
	if len(w.forgeries) < anchor.MaxStrikes {
		w.forgeries = append(w.forgeries, e)
	}
}

// removed implements follower.
func (s *state) removed(l *log, e *entry) {
	w := s.writers[l.index]
	w.dirty[e.Counter] = true
	delete(w.hollow, e.Counter)
	if e.forged == 0 {
		s.withdraw(l, e)
	}
	if w.anchorable >= e.Counter { // others may have depended on it
		for _, w := range s.writers {
			w.anchorable = 0
		}
	}
}
