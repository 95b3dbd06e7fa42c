package store

import (
	"cmp"
	"fmt"

	"github.com/hotgraph/hotgraph/qc"
)

// LostBecause says why the data may lack something that the key has signed. It is empty unless [replica.Saved.Lost] is set.
func (s *Store) LostBecause() string { return s.last.Load().Lost }

// firstHead returns the head of new data. Only under an unused mark does it take the mark's id,
// so a first start has no step at which the two disagree.
func (m mark) firstHead(cluster qc.Hash) *head {
	switch {
	case m.problem != "":
		return &head{ID: newID(), Lost: "there was no data, and " + m.problem}
	case m.torn:
		return &head{ID: newID(), Lost: "there was no data, and " + markDamaged}
	case m.transaction > 0, m.cluster != qc.Hash{} && m.cluster != cluster:
		return &head{ID: newID(), Lost: "there was no data, though " + MarkFile + " says that this key has been used"}
	}
	return &head{ID: m.id}
}

// doubtSeed returns why the key may have signed in a cluster whose data is being seeded, or "".
// Recovering twice from one state and the same cards gives the same cluster.
func (m mark) doubtSeed(cluster qc.Hash) string {
	switch {
	case m.problem != "":
		return "the data was made anew, and " + m.problem
	case m.cluster == cluster && m.used(), m.former.has(cluster):
		return "the data was made anew, though " + MarkFile + " says that this key has been used in this cluster"
	}
	return ""
}

// doubt returns why the data with this head may not be the last that the key used, or "".
func (m mark) doubt(h *head) string {
	switch {
	case m.problem != "":
		return m.problem
	case m.id != h.ID:
		return "the data is not that which " + MarkFile + " names: one of them was copied from elsewhere"
	case m.transaction == 0 && h.Transaction > firstTransaction:
		return MarkFile + " is an unused one, though the data has been used"
	case h.Transaction < m.transaction:
		return fmt.Sprintf("the data is an older copy, or was cut short: it ends at transaction %d, and %s has seen %d", h.Transaction, MarkFile, m.transaction)
	case m.torn && h.Transaction == m.transaction:
		return markDamaged
	}
	return ""
}

// meetMark records any doubt, and only then brings the mark into line with the data.
func (s *Store) meetMark(path string) error {
	m, err := readMark(path)
	if err != nil {
		return err
	}
	if reason := m.doubt(s.last.Load()); reason != "" {
		if err := s.lose(reason); err != nil {
			return err
		}
	}
	h := s.last.Load()
	s.mark, err = openMark(path, m.then(h.ID, s.cluster, h.Transaction))
	return err
}

// lose also changes the id. The mark is about to go back, and other old copies would seem to be ahead of it.
func (s *Store) lose(reason string) error {
	return s.update(func(w *writer) error {
		w.next.ID, w.next.Lost = newID(), cmp.Or(w.next.Lost, reason)
		return nil
	})
}
