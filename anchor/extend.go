package anchor

import (
	"math"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// An extension is what the runs of one operation would do to a shard. Logs are named by their place in it.
type extension struct {
	*shard
	heads map[int]Mark
	named map[int]uint64 // the highest counter that a newly anchored clock names
}

func (m *Shards) extend(caller *chain.Agent, s *shard, r *wire.Reader, verify func(Mark) bool) *refusal {
	switch i, joined := s.byKey[Key(caller.Key)]; {
	case !joined:
		return &refusal{cause: notJoined, text: caller.Org + "/" + caller.Name}
	case s.Writers[i].Fenced:
		return &refusal{cause: fenced, text: s.Writers[i].Agent()}
	}
	x := extension{s, map[int]Mark{}, map[int]uint64{}}
	for range r.Count(MaxWriters, markBytes) {
		if no := x.follow(r, verify); no != nil {
			return no
		}
	}
	if no := done(r); no != nil {
		return no
	}
	if no := x.checkClocks(); no != nil {
		return no
	}
	for i, head := range x.heads {
		s.Writers[i].Head = head
	}
	if len(x.heads) > 0 {
		m.changed(s)
	}
	return nil
}

// follow reads one run, and checks that its chain passes through the anchored head and ends in a signed one.
func (x *extension) follow(r *wire.Reader, verify func(Mark) bool) *refusal {
	head := ReadMark(r)
	var hash qc.Hash
	r.Fill(hash[:])
	steps := uint64(r.Count(math.MaxInt32, len(hash)))
	i, known := x.byKey[head.Writer]
	_, twice := x.heads[i]
	switch {
	case r.Err() != nil || steps == 0 || steps > head.Counter || known && twice:
		return &refusal{cause: malformed}
	case !known:
		return &refusal{cause: noWriter}
	}
	w := &x.Writers[i]
	news := !w.Fenced && head.Counter > w.Head.Counter
	extends := false
	for counter := head.Counter - steps; counter < head.Counter; counter++ {
		extends = extends || counter == w.Head.Counter && hash == w.Head.Hash
		step, no := x.readStep(r, news && extends)
		if no != nil {
			return no
		}
		hash = link(hash, counter+1, step)
	}
	switch {
	case !news:
		return nil
	case !extends:
		return &refusal{cause: forked, text: w.Agent(), number: w.Head.Counter}
	case hash != head.Hash || !verify(head):
		return &refusal{cause: badSignature, text: w.Agent(), number: head.Counter}
	}
	x.heads[i] = head
	return nil
}

// readStep returns what [Entry.appendStep] wrote, and notes the counters in the clock of a new entry.
func (x *extension) readStep(r *wire.Reader, isNew bool) ([]byte, *refusal) {
	start := *r
	r.Take(len(qc.Hash{}))
	for range r.Count(maxClock, len(Key{})) {
		var owner Key
		r.Fill(owner[:])
		counter := r.Uint()
		if i, known := x.byKey[owner]; isNew && known {
			x.named[i] = max(x.named[i], counter)
		} else if isNew {
			return nil, &refusal{cause: unanchored, text: qc.Hash(owner).String(), number: counter}
		}
	}
	if r.Err() != nil {
		return nil, &refusal{cause: malformed}
	}
	return start.Take(start.Len() - r.Len()), nil
}

// checkClocks excuses a component whose owner is fenced: an honest writer may have seen entries
// that will now never be anchored. It names the first log at fault, whatever the order of the map.
func (x *extension) checkClocks() *refusal {
	first := len(x.Writers)
	for i, counter := range x.named {
		if w := &x.Writers[i]; !w.Fenced && counter > max(w.Head.Counter, x.heads[i].Counter) {
			first = min(first, i)
		}
	}
	if first == len(x.Writers) {
		return nil
	}
	return &refusal{cause: unanchored, text: x.Writers[first].Agent(), number: x.named[first]}
}
