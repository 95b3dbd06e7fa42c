package registry

import (
	"iter"
	"slices"
	"strings"
)

// A roster is a set of one organisation's members in the order of their names. It is
// kept in short runs, so that a change moves one run and not the whole set.
type roster struct {
	runs [][]*member // none is empty
}

const maxRun = 256

// locate returns where name is or belongs. The roster must not be empty.
func (s *roster) locate(name string) (run, at int, found bool) {
	compare := func(m *member, name string) int { return strings.Compare(m.agent.Name, name) }
	run, _ = slices.BinarySearchFunc(s.runs[:len(s.runs)-1], name, func(run []*member, name string) int {
		return compare(run[len(run)-1], name)
	})
	at, found = slices.BinarySearchFunc(s.runs[run], name, compare)
	return run, at, found
}

func (s *roster) empty() bool { return len(s.runs) == 0 }

func (s *roster) get(name string) *member {
	if !s.empty() {
		if run, at, found := s.locate(name); found {
			return s.runs[run][at]
		}
	}
	return nil
}

// insert adds a member that is not in the roster.
func (s *roster) insert(m *member) {
	if s.empty() {
		s.runs = [][]*member{{m}}
		return
	}
	i, at, _ := s.locate(m.agent.Name)
	run := slices.Insert(s.runs[i], at, m)
	if s.runs[i] = run; len(run) > maxRun {
		s.runs = slices.Replace(s.runs, i, i+1, slices.Clone(run[:maxRun/2]), slices.Clone(run[maxRun/2:]))
	}
}

// remove takes out a member that is in the roster.
func (s *roster) remove(m *member) {
	i, at, _ := s.locate(m.agent.Name)
	switch run := slices.Delete(s.runs[i], at, at+1); {
	case len(run) == 0:
		s.runs = slices.Delete(s.runs, i, i+1)
	case len(run) < cap(run)/4:
		s.runs[i] = slices.Clone(run) // the quota pays for members, not for room that they have left
	default:
		s.runs[i] = run
	}
}

// after yields the members whose names sort after name.
func (s *roster) after(name string) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		if s.empty() {
			return
		}
		first, at, found := s.locate(name)
		if found {
			at++
		}
		for _, run := range s.runs[first:] {
			for _, m := range run[at:] {
				if !yield(m) {
					return
				}
			}
			at = 0
		}
	}
}
