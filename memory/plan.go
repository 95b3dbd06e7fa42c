package memory

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
)

// A plan chooses the operations of one sync.
type plan struct {
	maxBytes int
	// goal is what was anchorable of each log when the sync began, and all of the replica's own.
	// What comes later is not waited for, or a sync might never end.
	goal  []uint64
	fresh bool // an operation has brought a certificate
	stale bool // the last one was refused, so the frontier must be read again
}

// next returns the next operation, or nil when all is done.
func (p *plan) next(s *state) ([]byte, error) {
	self := s.writer(s.self)
	if p.goal == nil {
		for _, w := range s.writers {
			p.goal = append(p.goal, w.anchorable)
		}
		if self != nil {
			p.goal[self.index] = self.held()
		}
	}
	fresh, stale := p.fresh, p.stale
	p.fresh, p.stale = true, false
	if stale {
		return anchor.ReadOp(s.cert.Shard), nil
	}
	if op := s.evidenceOp(p.maxBytes); op != nil {
		return op, nil
	}
	if self != nil && !self.Fenced && p.unmet(s) {
		if op := s.extendOp(p.maxBytes); op != nil {
			return op, nil
		}
	}
	switch {
	case !fresh:
		return anchor.ReadOp(s.cert.Shard), nil
	case self == nil:
	case self.Fenced:
		return nil, errFenced(self)
	case self.Head.Counter < p.goal[self.index]:
		return nil, fmt.Errorf("%w: its writes name entries that are neither anchored nor here: merge from a peer", ErrIncomplete)
	case self.confirmed < p.goal[self.index]:
		return nil, fmt.Errorf("%w: this key has anchored entries that the file lacks, which may not follow its own: merge from a peer, or re-key", ErrIncomplete)
	}
	return nil, nil
}

func (p *plan) unmet(s *state) bool {
	for i, goal := range p.goal {
		if w := s.writers[i]; w.Head.Counter < min(goal, w.held()) {
			return true
		}
	}
	return false
}

func (s *state) findAnchorable() {
	cut := make([]uint64, len(s.writers))
	for i, w := range s.writers {
		cut[i] = max(w.anchorable, w.Head.Counter)
	}
	s.advance(cut, func(*entry) bool { return true })
	for i, w := range s.writers {
		w.anchorable = cut[i]
	}
}

// advance moves a counter for each log on, over the entries whose clocks name nothing beyond
// those counters, until take declines one. That is the ledger's rule for an anchor.
func (s *state) advance(cut []uint64, take func(*entry) bool) {
	beyond := func(m anchor.Mark) bool {
		owner := s.logs[m.Writer]
		return owner == nil || !owner.Fenced && m.Counter > cut[owner.index]
	}
	for moved := true; moved; {
		moved = false
		for i, w := range s.writers {
			for ; cut[i] < w.held() && w.confirmed == w.Head.Counter; cut[i]++ {
				e := w.entries[cut[i]]
				if e.forged > 0 || slices.ContainsFunc(e.Clock, beyond) {
					break
				}
				if !take(e) {
					return
				}
				moved = true
			}
		}
	}
}

// evidenceOp returns an operation that commits evidence which the ledger lacks, or nil.
// It passes over a forgery that does not fit maxBytes, or its writer could make every sync fail.
func (s *state) evidenceOp(maxBytes int) []byte {
	for _, w := range s.writers {
		if w.Fenced {
			continue
		}
		if w.fork != nil {
			return anchor.ForkOp(s.cert.Shard, w.fork[0], w.fork[1])
		}
		for _, e := range w.forgeries {
			if slices.Contains(w.Strikes, e.Counter) {
				continue
			}
			if op := anchor.ForgeryOp(s.cert.Shard, &e.Entry, e.forged-1); len(op) <= maxBytes {
				return op
			}
		}
	}
	return nil
}

// extendOp returns an operation that anchors as much of every log as fits maxBytes, or nil if there is nothing to anchor.
func (s *state) extendOp(maxBytes int) []byte {
	const runBytes = 200
	cut, runs := make([]uint64, len(s.writers)), make([][]*anchor.Entry, len(s.writers))
	for i, w := range s.writers {
		cut[i] = w.Head.Counter
	}
	size := 0
	s.advance(cut, func(e *entry) bool {
		run, need := &runs[s.logs[e.Writer].index], e.StepBytes()
		if len(*run) == 0 {
			need += runBytes
		}
		if size > 0 && size+need > maxBytes {
			return false
		}
		*run, size = append(*run, &e.Entry), size+need
		return true
	})
	if size == 0 {
		return nil
	}
	return anchor.ExtendOp(s.cert.Shard, slices.DeleteFunc(runs, func(run []*anchor.Entry) bool { return len(run) == 0 })...)
}
