package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/qc"
)

// clients submit graphs, claim their tasks, and complete some and abandon others.
type clients struct {
	serial       int
	waiting      int
	acknowledged int
	completions  []*chain.Request // to send next
}

// A call is a request that its client sends to one validator after another until it has a receipt.
type call struct {
	*chain.Request
	tries int
	done  bool
}

// A waiter is a call at one host.
type waiter struct {
	*call
	record *chain.Record // nil until the request has run
	index  int
}

// generateLoad starts calls until the storm is over.
func (w *world) generateLoad() {
	if w.calm {
		return
	}
	if w.clients.waiting < w.window {
		w.startCall(w.nextRequest())
	}
	w.after(w.upTo(2*w.pace), w.generateLoad)
}

func (w *world) nextRequest() *chain.Request {
	c := &w.clients
	if len(c.completions) > 0 {
		request := c.completions[0]
		c.completions = c.completions[1:]
		return request
	}
	c.serial++
	claim := graph.ClaimOp(graph.Filter{}, 1)
	switch w.IntN(8) {
	case 0:
		return sign(c.serial, submitOp(c.serial))
	case 1:
		return sign(c.serial, submitOp(c.serial), claim)
	case 2, 3, 4:
		return sign(c.serial, claim)
	default:
		return sign(c.serial, graph.GetGraphOp("g1"))
	}
}

func (w *world) startCall(request *chain.Request) {
	c := &call{Request: request}
	w.clients.waiting++
	w.try(c)
	if w.oneIn(10) {
		w.offer(c, pick(w.dice, w.hosts...)) // an impatient client
	}
}

func (w *world) try(c *call) {
	if c.done {
		return
	}
	wait := w.timeout / 2
	if h := pick(w.dice, w.hosts...); w.offer(c, h) {
		if w.calm && !w.convalescing && h.honest {
			return // it will not crash, so it must answer
		}
		wait = min(3*(w.timeout+4*w.latency)<<min(c.tries, 6), 2*time.Second)
		c.tries++
	}
	w.after(max(w.around(wait), time.Millisecond), func() { w.try(c) })
}

// offer hands a call to a host, and reports whether it was taken.
func (w *world) offer(c *call, h *host) bool {
	if !h.up() || w.now < h.pausedUntil {
		return false
	}
	h.replica.WantReceipt(h.clock(), 0)
	if err := h.replica.Submit(c.Request); err != nil {
		if errors.Is(err, chain.ErrLimit) {
			w.giveUp(c)
		}
		return false
	}
	w.tracef(h, "takes request %.4x", c.Digest[:])
	h.waiters = append(h.waiters, &waiter{call: c})
	h.touch()
	return true
}

// giveUp ends a call that the limits no longer allow.
func (w *world) giveUp(c *call) {
	if len(c.Ops) <= w.newest().file.Limits.RequestOps {
		w.violate("requests", "request %.4x is refused, and is within the limits", c.Digest[:])
	}
	if !c.done {
		c.done = true
		w.clients.waiting--
	}
}

// refuse ends the calls that a new epoch does not let a host order. One that is no member any more can answer none.
func (h *host) refuse(requests []qc.Hash) {
	w, outside := h.w, h.session.Self < 0
	if len(requests) == 0 && !outside {
		return
	}
	h.waiters = slices.DeleteFunc(h.waiters, func(waiter *waiter) bool {
		switch {
		case outside:
			w.after(w.latency, func() { w.try(waiter.call) })
		case slices.Contains(requests, waiter.Digest):
			w.giveUp(waiter.call)
		default:
			return false
		}
		return true
	})
}

// answer asks for the receipts of the calls that a block has run. One that a block dated far back did not run is sent again.
func (h *host) answer(record *chain.Record) {
	h.waiters = slices.DeleteFunc(h.waiters, func(waiter *waiter) bool {
		i := slices.IndexFunc(record.Outcomes, func(o chain.Outcome) bool { return o.Request == waiter.Digest })
		switch {
		case i < 0 || waiter.record != nil:
		case record.Outcomes[i].Status == chain.Ran:
			waiter.record, waiter.index = record, i
			h.replica.WantReceipt(h.clock(), record.Block.Height)
		case record.Outcomes[i].Status == chain.Untimely:
			h.w.tracef(h, "did not run request %.4x, which is untimely", waiter.Digest[:])
			h.w.after(h.w.latency, func() { h.w.try(waiter.call) })
			return true
		}
		return false
	})
}

func (h *host) issueReceipts(attested *qc.Certificate) {
	w := h.w
	h.waiters = slices.DeleteFunc(h.waiters, func(waiter *waiter) bool {
		if waiter.record == nil || waiter.record.Block.Height > attested.Height {
			return false
		}
		if waiter.done {
			return true
		}
		receipt, err := h.ledger.History().Prove(h.epoch.set, waiter.record, waiter.index, attested)
		if err == nil {
			err = receipt.Verify(h.epoch.set)
		}
		if err != nil {
			w.violate("receipts", "%v issues a bad receipt: %v", h, err)
			return true
		}
		w.tracef(h, "acknowledges request %.4x at height %d", waiter.Digest[:], receipt.Entry.Height)
		w.acknowledge(waiter.call, receipt)
		return true
	})
}

func (w *world) acknowledge(c *call, receipt *chain.Receipt) {
	c.done = true
	w.clients.waiting--
	w.clients.acknowledged++
	w.checkReceipt(c.Request, receipt)
	result, _ := graph.DecodeResult(receipt.Outcome.Results[len(c.Ops)-1]) // a refusal is an answer too
	if claims, ok := result.(*graph.Claims); ok {
		for _, claim := range claims.Claims {
			if !w.oneIn(4) {
				w.clients.completions = append(w.clients.completions, sign(0, graph.CompleteOp(claim.Graph, claim.Task, claim.Token, nil)))
			}
		}
	}
}
