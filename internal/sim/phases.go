package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

const (
	holdWindow = 90 * time.Second
	// patience is how long a healed cluster has for each thing that is demanded of it.
	patience = 40 * time.Second
	// silence is longer than the lease clock's tick and two exchanges of status.
	silence = 1200 * time.Millisecond
)

// play breaks the cluster, heals a part of it, and demands progress and then silence.
func (w *world) play() {
	w.storm()
	healed := w.heal()
	if w.faulty != 0 && w.oneIn(2) {
		w.probe() // while the liars go on
	}
	w.awaitReceipts()
	for _, h := range w.hosts {
		if !h.honest {
			h.bench()
		}
	}
	w.awaitSilence(healed)
	if w.oneIn(3) {
		w.probe()
		w.awaitReceipts()
		w.awaitSilence(healed)
	}
}

func (w *world) boot() {
	w.divideTwins()
	for _, h := range w.hosts {
		h.start()
	}
}

func (w *world) storm() {
	w.boot()
	w.generateLoad()
	w.injectMishaps()
	w.scheme()
	if w.changes > 0 {
		w.operate()
	}
	// A whole run must fit into the lifetime of its requests.
	limit := min(time.Duration(w.blocks)*3*(w.timeout+w.pace), 90*time.Second)
	reach := func(height int) { w.runUntil(limit, func() bool { return len(w.log.blocks) >= height }) }
	if w.absence && w.tolerated() > 0 {
		absent := pick(w.dice, w.hosts...)
		reach(w.IntN(5))
		absent.bench()
		reach(w.blocks - w.IntN(8))
		absent.restore()
	}
	reach(w.blocks)
}

func (h *host) bench() {
	h.crash()
	h.benched = true
}

// restore has a host run, with a clock that is good enough.
func (h *host) restore() {
	if h.skew.Abs() > h.w.skew {
		h.crash()
	}
	h.benched = false
	h.start()
}

// heal ends all mishaps, and returns the honest hosts that are left running. Usually as many
// validators stay down as every epoch can spare, which leaves a bare quorum of those that sign.
func (w *world) heal() (healed []*host) {
	w.calm, w.calmSince, w.loss, w.lag, w.duplication, w.net.starving = true, w.now, 0, 0, 0, 0
	w.skew = min(w.skew, time.Duration(w.limits.Drift)/2)
	bare, liarsStay := !w.oneIn(4), w.oneIn(2)
	w.tracef(nil, "the storm ends")
	w.spreadFile()
	w.convalesce()
	lost := w.lost()
	missing := w.faulty | lost
	for _, i := range w.Perm(len(w.hosts)) {
		switch h := w.hosts[i]; {
		case !h.honest:
			if !liarsStay {
				h.bench()
			}
		case bare && w.newest().votes(h.id) && !lost.has(h.id) && within(w.operator.rosters, missing|only(h.id)):
			missing |= only(h.id)
			h.bench()
		default:
			healed = append(healed, h)
			h.restore()
		}
	}
	w.mend()
	return healed
}

// probe sends a lone write.
func (w *world) probe() {
	w.clients.serial++
	w.startCall(sign(w.clients.serial, graph.CancelOp("probe", "")))
}

func (w *world) awaitReceipts() {
	if !w.runUntil(patience, func() bool { return w.clients.waiting == 0 }) {
		w.violate("progress", "%d requests have no receipt after %v: %s", w.clients.waiting, patience, w.standings())
	}
}

// busy notes that the cluster is not silent before the given time.
func (w *world) busy(until time.Duration) { w.busyUntil = max(w.busyUntil, until) }

func (w *world) awaitSilence(healed []*host) {
	w.busy(w.now)
	// One that catches up may wait in silence before it tries another way.
	silent := func() bool { return w.now > w.busyUntil+silence }
	if !w.runUntil(patience, func() bool { return silent() && w.unsettled(healed) == nil }) && !silent() {
		w.violate("silence", "the cluster is still at work after %v: %s", patience, w.standings())
		return
	}
	if v := w.unsettled(healed); v != nil {
		w.violate(v.Rule, "%s: %s", v.Detail, w.standings())
	}
}
