package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/qc"
)

// A mishap is a fault that is nobody's lie. It undoes itself after about the given time.
type mishap func(w *world, lasting time.Duration)

var mishaps = []mishap{(*world).crashOne, (*world).losePower, (*world).partition, (*world).pause, (*world).starve}

// injectMishaps goes on until the storm is over.
func (w *world) injectMishaps() {
	w.after(w.upTo(2*w.mishapGap), func() {
		if w.calm {
			return
		}
		if len(w.mishaps) > 0 {
			pick(w.dice, w.mishaps...)(w, w.upTo(pick(w.dice, w.timeout, w.mishapGap, 2*w.mishapGap)))
		}
		w.divideTwins()
		w.injectMishaps()
	})
}

// bounce crashes a host and starts it again later.
func (w *world) bounce(h *host, downFor time.Duration) {
	if !w.calm {
		h.crash()
		w.after(downFor, h.start)
	}
}

func (w *world) crashOne(lasting time.Duration) { w.bounce(pick(w.dice, w.hosts...), lasting) }

func (w *world) losePower(lasting time.Duration) {
	w.tracef(nil, "all lose power")
	for _, h := range w.hosts {
		w.bounce(h, w.upTo(lasting))
	}
}

func (w *world) pause(lasting time.Duration) {
	if h := pick(w.dice, w.hosts...); h.up() {
		w.tracef(h, "pauses for %v", lasting)
		h.pausedUntil = max(h.pausedUntil, w.now+lasting)
		w.busy(h.pausedUntil)
	}
}

// partition splits the hosts in two, in one direction or both.
func (w *world) partition(lasting time.Duration) {
	side, oneWay := pick(w.dice, w.subset(), only(w.IntN(len(w.hosts)))), w.oneIn(4)
	w.tracef(nil, "hosts %v are cut off for %v (one way: %v)", side&(only(len(w.hosts))-1), lasting, oneWay)
	for i := range w.hosts {
		if side.has(i) {
			w.net.cut[i] |= ^side
		} else if !oneWay {
			w.net.cut[i] |= side
		}
	}
	w.after(lasting, w.mend)
}

// mend ends all partitions. Links may have dropped messages without ever breaking, so the replicas are not always told.
func (w *world) mend() {
	cut := w.net.cut
	w.net.cut = [mostHosts]group{}
	if w.oneIn(3) {
		return
	}
	for i, a := range w.hosts {
		for j, b := range w.hosts[:i] {
			if cut[i].has(j) || cut[j].has(i) {
				w.connect(a, b)
			}
		}
	}
}

// starve loses one kind of share, which leaves blocks certified but not final, or final for only some.
func (w *world) starve(lasting time.Duration) {
	w.net.starved = pick(w.dice, qc.Proposal, qc.Vote, qc.CommitVote, qc.CommitVote, qc.CommitVote, qc.Timeout, qc.Attestation)
	if w.changes > 0 && w.oneIn(3) {
		w.net.starved = pick(w.dice, qc.Closing, qc.Snapshot)
	}
	w.net.starving = pick(w.dice, everybody, w.subset(), ^only(w.IntN(w.size)))
	if w.net.starved == qc.CommitVote && w.oneIn(6) {
		lasting += 10 * (w.timeout/6 + 2*(w.latency+w.diskLatency)) // some twenty blocks
	}
	w.tracef(nil, "hosts %v get no %v for %v", w.net.starving&(only(len(w.hosts))-1), w.net.starved, 2*lasting)
	w.after(2*lasting, func() { w.net.starving = 0 })
}

// divideTwins gives each of two twins its own audience. Both hear everybody, so both lead when their turn comes.
func (w *world) divideTwins() {
	side, overlap := w.subset(), pick(w.dice, 0, w.subset())
	for _, twin := range w.hosts[w.machines():] {
		w.net.unheard[twin.id], w.net.unheard[twin.index] = side&^overlap, ^side&^overlap
	}
}
