package pacemaker

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

const (
	// A gap between two blocks is slow if it is above both shortestSlow and slack times the usual one.
	shortestSlow = 20 * time.Millisecond
	// usualRank picks that one from the last few. Liars can stretch the gaps on both sides of their blocks, which is up to two in three.
	usualRank = roundsKept/3 - 1
	// A slow gap costs slowPoints and a quick one earns one back, so a leader that is late in every turn gains two.
	slowPoints, benchPoints, mostPoints = 3, 8, 32
	// benchViews is for how long one that leads slowly is passed over.
	benchViews = 512
)

// pace finds a validator that leads just slowly enough not to time out.
//
// It can date its block early or late, so a slow gap between two headers counts against the
// leaders of both. Its neighbours change as they are passed over, and only its own points keep rising.
type pace struct {
	gaps   []int64 // the last few, in nanoseconds
	points []int   // by validator
	// Of the last header.
	time   int64
	leader int
	// settled is the first view at which another may be passed over. Until then the rotation goes round
	// undisturbed, so that liars cannot shift it to give themselves every turn.
	settled uint64
}

// judge takes the next final header, and returns the validator to pass over, if any.
func (p *pace) judge(b *chain.Block) (slow int, found bool) {
	gap, before := b.Time-p.time, p.leader
	p.time, p.leader = b.Time, b.Leader
	if b.ParentView == 0 || b.View != b.ParentView+1 {
		return 0, false // a timeout has its own penalty
	}
	if p.gaps = append(p.gaps, gap); len(p.gaps) <= roundsKept {
		return 0, false
	}
	p.gaps = slices.Delete(p.gaps, 0, 1)
	sorted := [roundsKept]int64(p.gaps)
	slices.Sort(sorted[:])
	change := -1
	if gap > int64(shortestSlow) && gap/slack > sorted[usualRank] {
		change = slowPoints
	}
	for _, v := range [...]int{before, b.Leader} {
		p.points[v] = min(max(p.points[v]+change, 0), mostPoints)
	}
	if slow = before; p.points[b.Leader] > p.points[before] {
		slow = b.Leader
	}
	if change < 0 || p.points[slow] < benchPoints || b.View < p.settled {
		return 0, false
	}
	p.settled = b.View + 2*uint64(len(p.points))
	return slow, true
}

func (p pace) clone() pace {
	p.gaps, p.points = slices.Clone(p.gaps), slices.Clone(p.points)
	return p
}

func (p *pace) append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendInt(wire.AppendUint(b, uint64(p.time)), p.leader), p.settled)
	for _, points := range p.points {
		b = wire.AppendInt(b, points)
	}
	b = wire.AppendInt(b, len(p.gaps))
	for _, gap := range p.gaps {
		b = wire.AppendUint(b, uint64(gap))
	}
	return b
}

func (p *pace) read(r *wire.Reader, n int) {
	*p = pace{time: int64(r.Uint()), leader: r.Int(max(n-1, 0)), settled: r.Uint(), points: make([]int, n)}
	for v := range p.points {
		p.points[v] = r.Int(mostPoints)
	}
	for range r.Count(roundsKept, 1) {
		p.gaps = append(p.gaps, int64(r.Uint()))
	}
}
