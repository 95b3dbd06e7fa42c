package sim

import (
	"errors"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// A host is a machine that runs a member, or one that has been or hopes to be. Twins are two hosts with one key.
type host struct {
	w            *world
	index, id    int
	honest       bool
	file         *chain.Cluster
	disk, backup *memdisk.Disk
	life         int32 // changes with each crash and start
	skew         time.Duration
	benched      bool // stays down until the network heals
	process
}

// A process is what a crash loses. It is zero while the host is down.
type process struct {
	replica *replica.Replica
	// session is the replica's epoch as of its last flush.
	session *replica.Epoch
	epoch   *epoch
	writer
	keeper
	handed    *chain.Block     // the last that the replica gave the ledger
	installed replica.Snapshot // the last that was fetched
	scouted   int
	waiters   []*waiter

	pausedUntil     time.Duration
	flushDue        bool
	flushes         int
	wakeAt, alarmAt time.Duration // when the replica wants to wake, and when the next doWake comes
}

func (w *world) addHost(id int) {
	w.hosts = append(w.hosts, &host{
		w: w, index: len(w.hosts), id: id, honest: !w.faulty.has(id), file: w.epochs[0].file, disk: new(memdisk.Disk),
	})
}

func (h *host) up() bool { return h.replica != nil }

func (h *host) clock() time.Time { return origin.Add(h.w.now + h.skew) }

func (h *host) schedule(delay time.Duration, a action) {
	h.w.queue.push(h.w.now+delay, event{host: h, life: h.life, action: a})
}

// call runs f on a host after a delay, unless it has crashed by then.
func (h *host) call(delay time.Duration, f func()) {
	h.w.queue.push(h.w.now+delay, event{host: h, life: h.life, payload: f})
}

func (h *host) start() {
	w := h.w
	if h.up() || h.benched {
		return
	}
	h.life++
	h.skew = w.upTo(2*w.skew) - w.skew
	w.mostSkew = max(w.mostSkew, h.skew)
	// An operator may hand a host the file of an epoch that is well under way.
	if e := w.newest(); len(w.epochs) > 1 && len(e.finals) > 0 && e.numbers[h.id] >= 0 && !w.calm && w.oneIn(4) {
		h.file = e.file
	}
	config := replica.Config{
		Cluster: h.file, Seat: h.seat, Request: h.ownRequest,
		TimeoutMin: w.timeout, TimeoutMax: 32 * w.timeout, HoldWindow: holdWindow,
		Congested: func() bool { return (h.clock().UnixMilli()/16+int64(h.id))%3 == 0 },
	}
	if h.honest { // a twin that asked what it has signed would stop
		config.Nonce = w.Uint64() | 1
	}
	var err error
	if h.replica, err = replica.Recover(config, h.disk, h.clock(), h); err != nil {
		w.violate("restart", "%v cannot start: %v", h, err)
		h.process = process{}
		h.life++
		return
	}
	height := h.replica.Status().Final
	w.tracef(h, "starts with the file of epoch %d, %d final blocks and a clock off by %v", h.file.Epoch, height, h.skew)
	h.handed = &chain.Block{Height: height}
	h.touch()
	h.enter()
	if w.changes > 0 {
		h.call(w.upTo(w.timeout), h.scout)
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
				h.w.checkReleased(h, &o) // never sent, but a restart may show that it was signed
			}
		}
	}
	h.w.hangUp(h)
	h.life++
	h.process = process{}
}

func (h *host) handle(e event) {
	switch e.action {
	case doCall:
		e.payload.(func())()
	case doDeliver:
		if h.meshed(e.epoch) {
			h.receive(h.w.hosts[e.from], e.payload)
		}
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
		h.runJob()
	}
}

// meshed reports whether the mesh of an epoch still leads to the replica.
func (h *host) meshed(epoch uint8) bool { return uint8(h.replica.Epoch().Set.Epoch) == epoch }

func (h *host) receive(from *host, m any) {
	w := h.w
	if w.trace != nil {
		w.tracef(h, "gets from %v: %s", from, describe(m))
	}
	if w.net.tap != nil {
		w.net.tap(h, m)
	}
	if err := h.replica.Receive(h.clock(), h.epoch.numbers[from.id], m); err != nil {
		h.blame(from, m, err)
	}
	h.touch()
}

func (h *host) blame(from *host, m any, err error) {
	w := h.w
	w.tracef(h, "blames %v: %v", from, err)
	if h.honest && from.honest && (len(w.epochs) == 1 || !errors.Is(err, replica.ErrOtherEpoch)) {
		w.violate("false accusation", "%v blames honest %v for %s: %v", h, from, describe(m), err)
	}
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
	if h.replica.Epoch() != h.session {
		h.enter()
	}
	h.w.checkFlush(h, &fx)
	h.refuse(fx.Refused)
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
