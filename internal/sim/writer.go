package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/replica"
)

// A writer stores records in order, one transaction at a time, and holds back what must wait for them.
type writer struct {
	unwritten, inFlight []replica.Write
	writing, lingering  bool
	// Transactions are numbered from 1. Sends wait for number barrier, and queries for number wanted.
	begun, committed, barrier, wanted int
	owed                              []owed
	queries                           []query
}

type owed struct {
	replica.Effects
	after int
	epoch *epoch // whose mesh it is for
}

type query struct {
	replica.Query
	after int
	epoch *epoch
}

func (h *host) carryOut(fx *replica.Effects) {
	h.unwritten = append(h.unwritten, fx.Save...)
	covering := h.begun
	if len(h.unwritten) > 0 {
		covering++
	}
	if fx.Sync {
		h.barrier, h.wanted = covering, covering
	}
	for _, q := range fx.Serve {
		h.queries, h.wanted = append(h.queries, query{q, covering, h.epoch}), covering
	}
	if fx.Waits() {
		h.owed = append(h.owed, owed{*fx, h.barrier, h.epoch})
	}
	h.proceed()
	if fx.Sync && !h.w.calm && h.w.chance(h.w.crashOnSign) {
		h.w.after(h.w.upTo(3*h.w.diskLatency), func() { h.w.bounce(h, h.w.upTo(h.w.latency)) })
	}
}

// proceed does all that no longer waits for the disk, and sees to the next transaction.
func (h *host) proceed() {
	done := 0
	for ; done < len(h.owed) && h.owed[done].after <= h.committed; done++ {
		h.release(&h.owed[done])
	}
	h.owed = h.owed[:copy(h.owed, h.owed[done:])]
	for ; len(h.queries) > 0 && h.queries[0].after <= h.committed; h.queries = h.queries[1:] {
		if h.queries[0].epoch != h.epoch {
			continue
		}
		replies, err := h.queries[0].Answer(h.disk)
		if err != nil {
			h.w.violate("storage", "%v cannot answer a fetch: %v", h, err)
		}
		for _, m := range replies {
			h.w.send(h, h.queries[0].From, m)
		}
	}
	if h.wanted > h.begun {
		h.begin()
	} else if len(h.unwritten) > 0 && !h.lingering && !h.writing {
		h.lingering = true
		h.schedule(h.w.upTo(h.w.linger), doWrite)
	}
}

func (h *host) release(o *owed) {
	h.w.checkReleased(h, o)
	if o.epoch == h.epoch {
		h.w.sendAll(h, o.Send)
	}
	for _, final := range o.Apply {
		h.enqueue(job{final: final})
	}
	h.storeChunks(&o.Effects)
}

func (h *host) begin() {
	if h.writing || len(h.unwritten) == 0 {
		return
	}
	h.inFlight, h.unwritten = h.unwritten, h.inFlight[:0]
	h.writing = true
	h.begun++
	h.schedule(h.w.sometimesSlow(h.w.diskLatency), doCommit)
}

func (h *host) commit() {
	h.store()
	h.proceed()
}

func (h *host) store() {
	if err := h.disk.Write(h.inFlight); err != nil {
		h.w.violate("storage", "%v: %v", h, err)
	}
	h.noteStored(h.inFlight)
	h.writing, h.committed = false, h.begun
	h.w.busy(h.w.now)
}

// sometimesSlow returns how long a disk or a ledger takes this time.
func (w *world) sometimesSlow(usual time.Duration) time.Duration {
	if !w.calm && w.chance(w.stalls) {
		return w.upTo(4 * w.timeout)
	}
	return w.around(usual)
}
