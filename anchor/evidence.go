package anchor

import (
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// strike judges a forgery by signatures alone. What is anchored plays no part, so lag cannot look like one.
func (m *Shards) strike(s *shard, r *wire.Reader, verify func(Mark) bool) *refusal {
	var writer Key
	var content qc.Hash
	r.Fill(writer[:])
	r.Fill(content[:])
	e := ReadEntry(r, writer, content)
	index := r.Int(maxClock)
	i, no := s.accused(r, writer)
	if no != nil {
		return no
	}
	w := &s.Writers[i]
	if index >= len(e.Clock) || !verify(e.Mark) || verify(e.Clock[index]) {
		return &refusal{cause: noProof, text: w.Agent()}
	}
	if w.Fenced || slices.Contains(w.Strikes, e.Counter) {
		return nil
	}
	if w.Strikes = append(w.Strikes, e.Counter); len(w.Strikes) == MaxStrikes {
		m.fence(s, i)
	} else {
		m.changed(s)
	}
	return nil
}

// expel fences a writer that has signed two histories.
func (m *Shards) expel(s *shard, r *wire.Reader, verify func(Mark) bool) *refusal {
	a, b := ReadMark(r), ReadMark(r)
	i, no := s.accused(r, a.Writer)
	if no != nil {
		return no
	}
	if !a.Contradicts(b) || !verify(a) || !verify(b) {
		return &refusal{cause: noProof, text: s.Writers[i].Agent()}
	}
	if !s.Writers[i].Fenced {
		m.fence(s, i)
	}
	return nil
}

// accused returns the place of a writer's log, once the evidence is read.
func (s *shard) accused(r *wire.Reader, writer Key) (int, *refusal) {
	i, known := s.byKey[writer]
	if no := done(r); no != nil || known {
		return i, no
	}
	return 0, &refusal{cause: noWriter}
}
