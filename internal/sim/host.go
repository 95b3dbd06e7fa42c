package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A host is a machine that runs a validator. Twins are two hosts with one key.
type host struct {
	w         *world
	index, id int
	honest    bool
	disk      disk
	life      int32 // changes with each crash and start
	skew      time.Duration
	benched   bool // stays down until the network heals
	process
}

// A process is what a crash loses. It is zero while the host is down.
type process struct {
	replica *replica.Replica
	ledger  *ledger.Ledger
	writer
	toApply []replica.Final
	handed  uint64 // the last height that the replica gave the ledger
	waiters []*waiter

	pausedUntil     time.Duration
	flushDue        bool
	flushes         int
	wakeAt, alarmAt time.Duration // when the replica wants to wake, and when the next doWake comes
}

func (w *world) addHost(id int) {
	w.hosts = append(w.hosts, &host{
		w: w, index: len(w.hosts), id: id, honest: !w.faulty.has(id), disk: disk{batches: map[qc.Hash]*chain.Batch{}},
	})
}

func (h *host) up() bool { return h.replica != nil }

func (h *host) clock() time.Time { return origin.Add(h.w.now + h.skew) }

func (h *host) schedule(delay time.Duration, a action) {
	h.w.queue.push(h.w.now+delay, event{host: h, life: h.life, action: a})
}

func (h *host) start() {
	w := h.w
	if h.up() || h.benched {
		return
	}
	h.life++
	h.skew = w.upTo(2*w.skew) - w.skew
	w.mostSkew = max(w.mostSkew, h.skew)
	w.tracef(h, "starts with %d final blocks and a clock off by %v", len(h.disk.log), h.skew)
	h.handed = uint64(len(h.disk.log))
	config := replica.Config{
		Cluster: w.cluster,
		Seat: func(*chain.Cluster) (replica.Seat, error) {
			return replica.Seat{Set: w.set, Self: h.id, Key: w.keys[h.id]}, nil
		},
		TimeoutMin: w.timeout, TimeoutMax: 32 * w.timeout, HoldWindow: holdWindow,
	}
	var err error
	h.replica, err = replica.Recover(config, &h.disk, h.clock(), h)
	if err != nil {
		w.violate("restart", "%v cannot start: %v", h, err)
		return
	}
	h.touch()
	for _, peer := range w.hosts {
		w.connect(h, peer)
	}
}

// crash loses all that is not on the disk. The transaction in flight may have made it.
func (h *host) crash() {
	if !h.up() {
		return
	}
	h.w.tracef(h, "crashes")
	if h.writing && h.w.oneIn(2) {
		h.store()
		for _, o := range h.owed {
			if o.after <= h.committed {
				h.w.checkReleased(h, &o.Effects) // never sent, but a restart may show that it was signed
			}
		}
	}
	h.life++
	h.process = process{}
}

func (h *host) handle(e event) {
	switch e.action {
	case doCall:
		e.payload.(func())()
	case doDeliver:
		h.receive(int(e.from), e.payload)
	case doFlush:
		h.flush()
	case doWake:
		h.wake()
	case doWrite:
		h.lingering = false
		h.begin()
	case doCommit:
		h.commit()
	case doApply:
		h.replica.Applied(h.clock(), h.apply(h.toApply[0]))
		if h.toApply = h.toApply[1:]; len(h.toApply) > 0 {
			h.schedule(h.w.sometimesSlow(h.w.applyTime), doApply)
		}
		h.touch()
	}
}

func (h *host) receive(from int, m any) {
	w := h.w
	if w.trace != nil {
		w.tracef(h, "gets from v%d: %s", from, describe(m))
	}
	if w.net.tap != nil {
		w.net.tap(h, m)
	}
	if err := h.replica.Receive(h.clock(), from, m); err != nil {
		w.tracef(h, "blames v%d: %v", from, err)
		if h.honest && !w.faulty.has(from) {
			w.violate("false accusation", "%v blames honest v%d for %s: %v", h, from, describe(m), err)
		}
	}
	h.touch()
}

// touch asks for a flush. Whatever else happens until then shares it.
func (h *host) touch() {
	if !h.flushDue {
		h.flushDue = true
		h.schedule(h.w.upTo(h.w.flushDelay), doFlush)
	}
}

func (h *host) flush() {
	h.flushDue = false
	fx := h.replica.Flush(h.clock())
	h.w.checkFlush(h, &fx)
	h.w.sendAll(h, fx.Early)
	if fx.Attested != nil {
		h.issueReceipts(fx.Attested)
	}
	h.wakeAt = 0
	if !fx.WakeAt.IsZero() {
		h.wakeAt = fx.WakeAt.Sub(origin) - h.skew
		h.setAlarm()
	}
	h.carryOut(&fx)
}

func (h *host) setAlarm() {
	if h.alarmAt == 0 || h.wakeAt < h.alarmAt {
		h.alarmAt = h.wakeAt
		h.schedule(h.wakeAt-h.w.now, doWake)
	}
}

// wake flushes only when the replica asked for it, so that a forgotten wake-up shows as a stall.
func (h *host) wake() {
	if h.alarmAt == 0 || h.w.now < h.alarmAt {
		return
	}
	switch h.alarmAt = 0; {
	case h.wakeAt > h.w.now:
		h.setAlarm()
	case h.wakeAt != 0:
		h.touch()
	}
}

func (h *host) apply(f replica.Final) replica.Applied {
	w := h.w
	result, err := h.ledger.Apply(f.Block, f.Batches)
	if err != nil {
		panic(err)
	}
	record := result.Record
	statement := h.ledger.History().Statement()
	w.checkApplied(h, record, statement.Hash)
	h.answer(record)
	return f.Report(h.ledger, result)
}

// Apply implements [replica.Ledger].
func (h *host) Apply(f replica.Final) (replica.Applied, error) { return h.apply(f), nil }

// Restore implements [replica.Ledger].
func (h *host) Restore(r replica.Restore) (_ replica.Restored, err error) {
	if h.ledger, err = ledger.New(r.Cluster, ledger.Only(func() *machine { return newMachine(h) })); err != nil {
		return replica.Restored{}, err
	}
	return r.Report(h.ledger), nil
}
