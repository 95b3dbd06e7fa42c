package sim

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// survives reports whether rosters keep their promises if these hosts have forgotten all. One may, besides f liars.
func (w *world) survives(rosters []group, amnesiacs group) bool {
	return !slices.ContainsFunc(rosters, func(roster group) bool {
		lost := (roster & amnesiacs).size()
		return lost == roster.size() || lost > max(1, tolerated(roster.size())-(roster&w.faulty).size())
	})
}

// holdsAlone reports whether a host is one of two validators, and the other has yet to reach their epoch.
func (w *world) holdsAlone(h *host) bool {
	e := w.newest()
	return e.size() == 2 && e.votes(h.id) && w.hosts[e.ids[1-e.numbers[h.id]]].saved().Height < e.set.Height
}

// loseDisk gives an honest host an empty disk or an older copy, or makes such a copy.
func (w *world) loseDisk(lasting time.Duration) {
	h := pick(w.dice, w.hosts...)
	switch {
	case !h.honest || !w.survives(w.operator.rosters, w.amnesiacs|only(h.id)) || w.holdsAlone(h):
	case h.backup == nil && w.oneIn(3):
		for _, other := range w.hosts {
			other.backup = other.disk.Clone()
		}
	default:
		h.forget()
		w.after(pick(w.dice, lasting, w.latency), h.start)
	}
}

// forget puts the backup, or an empty disk, in the place of a host's own. The store would notice, and so this says that it is lost.
func (h *host) forget() {
	h.rollBack()
	if err := h.disk.Write([]replica.Write{replica.Lost(true)}); err != nil {
		panic(err)
	}
}

func (h *host) rollBack() {
	w := h.w
	h.crash()
	if h.disk, h.backup = h.backup, nil; h.disk == nil {
		h.disk = new(memdisk.Disk)
	}
	w.tracef(h, "loses its disk, and has one of height %d", h.saved().Height)
	w.amnesiacs |= only(h.id)
	w.disksLost++
	for _, e := range w.epochs {
		if e.votes(h.id) {
			e.forget(e.numbers[h.id])
		}
	}
}

// noteStored ends a host's amnesia once its log has a block that it helped to commit since. It then holds all that it had vouched for.
func (h *host) noteStored(writes []replica.Write) {
	if !h.w.amnesiacs.has(h.id) {
		return
	}
	for _, write := range writes {
		if f, ok := write.(replica.Finalise); ok && f.Commit != nil && f.Commit.Epoch == h.w.newest().file.Epoch {
			e := h.w.newest()
			if self := e.numbers[h.id]; f.Commit.Signers.Has(self) && f.Commit.View > e.pasts[self].forgotten {
				h.w.amnesiacs &^= only(h.id)
			}
		}
	}
}

func (h *host) saved() replica.Saved { return must(h.disk.Saved()) }

// lost returns the hosts whose disks say that they may have forgotten a signature.
func (w *world) lost() (lost group) {
	for _, h := range w.hosts {
		if h.saved().Lost {
			lost |= only(h.id)
		}
	}
	return lost
}

// spreadFile hands every host the newest file, if handovers may be gone for good: one that
// starts from a newer file never gets those before it, and lost disks may have held the other copies.
func (w *world) spreadFile() {
	newest := w.epochs[0].file
	for _, h := range w.hosts {
		if h.file.Epoch > newest.Epoch {
			newest = h.file
		}
	}
	for _, h := range w.hosts {
		if known := h.saved().Epochs; w.disksLost > 0 && newest != w.epochs[0].file && (len(known) == 0 || known.Latest().Epoch < newest.Epoch) {
			h.crash()
			h.file = newest
			h.start()
		}
	}
}

// convalesce has the liars behave until those who lost their disks sign again, if together they are more than f.
func (w *world) convalesce() {
	if lost := w.lost(); lost == 0 || w.faulty == 0 || within(w.operator.rosters, w.faulty|lost) {
		return
	}
	w.tracef(nil, "the liars behave")
	tricks, unheard := w.tricks, w.net.unheard
	w.tricks, w.net.unheard, w.convalescing = make([]trick, len(tricks)), [mostHosts]group{}, true
	for _, h := range w.hosts {
		if h.index != h.id {
			h.bench()
		} else {
			h.restore()
		}
	}
	w.mend()
	for w.violation == nil && (w.changing() || w.lost()&rosterOf(w.newest().file.Validators) != 0) {
		if w.runUntil(w.timeout, func() bool { return false }); w.now > w.calmSince+patience {
			w.violate("progress", "hosts %v do not sign again: %s", w.lost(), w.standings())
		}
	}
	w.tricks, w.net.unheard, w.convalescing = tricks, unheard, false
}
