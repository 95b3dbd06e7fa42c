package memory

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
)

// write appends to the replica's own log, and keeps value. A nil value deletes.
func (s *state) write(signer ed25519.PrivateKey, key string, value []byte) error {
	w := s.writer(s.self)
	if len(key) > MaxKey || len(value) > MaxValue {
		return fmt.Errorf("%w: a key may have %d bytes and a value %d, not %d and %d", chain.ErrLimit, MaxKey, MaxValue, len(key), len(value))
	}
	if err := s.writable(w); err != nil {
		return err
	}
	e := &entry{key: key, value: value}
	if value != nil {
		e.digest = sha256.Sum256(value)
	}
	e.Entry = anchor.NewEntry(s.cert.ID, signer, w.mark(w.held()), e.content(), s.clock(key))
	if size := w.bytes + e.size(); size > s.withDeletions() || value != nil && size > s.writerBytes {
		return s.errTooLarge(w)
	}
	for _, m := range e.Clock {
		owner := s.writer(m.Writer)
		owner.cited = max(owner.cited, m.Counter)
	}
	w.push(e, s)
	return nil
}

func (s *state) writable(w *writer) error {
	switch {
	case w == nil:
		return fmt.Errorf("%w: the replica was opened without a key, and only reads", chain.ErrForbidden)
	case w.sealed():
		return errFenced(w)
	case w.confirmed < w.Head.Counter || len(w.loose) > 0:
		return fmt.Errorf("%w: this key has written entries that the file lacks, and a write would fork its log: merge from a peer, or re-key", ErrIncomplete)
	case w.held() >= w.Head.Counter+s.window:
		return fmt.Errorf("%w: %d entries are not anchored: call Sync", ErrFull, s.window)
	}
	return nil
}

func errFenced(w *writer) error {
	return fmt.Errorf("%w: re-key %q, and open the same file with the new key", ErrFenced, w.Agent())
}

// clock returns what a write to key has seen of each other log: its last write to that key, and its
// last entry of all unless an earlier clock has named that. The first stands even if the second is never anchored.
//
// It names only what is anchorable, so that nobody can keep this replica from anchoring, and
// nothing that would put a quarantined write, which no reader has seen, before the new one.
func (s *state) clock(key string) (clock []anchor.Mark) {
	r := s.registers[key]
	for _, w := range s.writers {
		tip := min(w.anchorable, w.held())
		if w.Head.Writer == s.self || tip == 0 {
			continue
		}
		writes, seen := r.upTo(w.log, tip), uint64(0)
		if e := s.newest(r, writes, false); e != nil {
			clock, seen = append(clock, e.Mark), e.Counter
		}
		if tip > max(seen, w.cited) && len(r.upTo(w.log, seen)) == len(writes) {
			clock = append(clock, w.mark(tip))
		}
	}
	slices.SortFunc(clock, anchor.CompareMarks)
	return clock
}
