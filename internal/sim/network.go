package sim

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

const mostHosts = 16

// network is the state of the links between hosts.
type network struct {
	cut     [mostHosts]group // by sender: the hosts that a partition keeps it from
	unheard [mostHosts]group // by sender: the same, for the separate audiences of twins
	// Shares of the starved kind do not reach the starving hosts.
	starved  qc.Kind
	starving group
	arrival  [mostHosts][mostHosts][2]time.Duration // of the last message of each link and class
	tap      func(to *host, m message.Message)      // lets a test see what is delivered
}

func (n *network) open(from, to *host) bool {
	return from.id != to.id && to.up() && !(n.cut[from.index] | n.unheard[from.index]).has(to.index)
}

// connect tells both ends, a little later, that their link is up.
func (w *world) connect(a, b *host) {
	if !w.net.open(a, b) || !w.net.open(b, a) {
		return
	}
	for _, ends := range [2][2]*host{{a, b}, {b, a}} {
		h, peer := ends[0], ends[1].id
		w.queue.push(w.now+w.around(2*w.latency), event{host: h, life: h.life, payload: func() {
			h.replica.Connected(h.clock(), peer)
			h.touch()
		}})
	}
}

func (w *world) sendAll(from *host, envelopes []replica.Envelope) {
	for _, e := range envelopes {
		w.send(from, e.To, e.Message)
	}
}

// send takes a message as it leaves a replica.
func (w *world) send(from *host, to int, m message.Message) {
	audience := everybody
	if to != replica.Everyone {
		audience = only(to)
	}
	if w.tricks[from.id] != 0 {
		w.lie(from, audience, m)
	} else {
		w.post(from, audience, m, 0)
	}
}

// post puts a message on the wire to some validators.
func (w *world) post(from *host, audience group, m message.Message, delay time.Duration) {
	m, err := w.admit(from.id, m)
	if err != nil {
		if from.honest {
			w.violate("false accusation", "a message of honest %v is refused: %v", from, err)
		}
		return
	}
	w.overhear(from, m)
	var class int
	if message.Bulk(m) {
		class = 1
	}
	var starving group
	if share := shareOf(m); share != nil && share.Kind == w.net.starved {
		starving = w.net.starving
	}
	for _, to := range w.hosts {
		if !audience.has(to.id) || !w.net.open(from, to) || starving.has(to.index) || w.chance(w.loss) {
			continue
		}
		at := w.now + w.around(w.latency)
		if w.chance(w.lag) {
			at += w.upTo(3 * w.timeout)
		}
		if last := &w.net.arrival[from.index][to.index][class]; w.ordered {
			at = max(at, *last)
			*last = at
		}
		delivery := event{host: to, life: to.life, action: doDeliver, from: int8(from.id), payload: m}
		w.queue.push(at+delay, delivery)
		if w.chance(w.duplication) {
			w.queue.push(at+delay+w.upTo(3*w.timeout), delivery)
		}
	}
}

// admit does once for all receivers what the node does before a message reaches its replica.
func (w *world) admit(from int, m message.Message) (message.Message, error) {
	if w.encoded {
		decoded, err := message.Decode(message.Encode(m))
		if err != nil {
			return nil, err
		}
		return decoded, message.Check(w.set, w.limits, from, decoded)
	}
	if batch, ok := m.(*chain.Batch); ok {
		// Its requests were verified when they were signed, and doing so again would take most of the run.
		bare := *batch
		bare.Requests = nil
		return m, message.Check(w.set, w.limits, from, &bare)
	}
	return m, message.Check(w.set, w.limits, from, m)
}
