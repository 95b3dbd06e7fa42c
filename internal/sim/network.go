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
	// filter lets a test lose a message, by returning nil, or put another in its place.
	filter func(from, to *host, m message.Message) message.Message
}

func (n *network) open(from, to *host) bool {
	return from.id != to.id && from.up() && to.up() && !(n.cut[from.index] | n.unheard[from.index]).has(to.index) && accepts(from, to) && accepts(to, from)
}

// accepts reports whether a host's mesh knows the key that a peer has now.
func accepts(h, peer *host) bool {
	if h.epoch == peer.epoch {
		return peer.session.Self >= 0
	}
	key := peer.epoch.key(peer.id)
	return key >= 0 && key == h.epoch.key(peer.id)
}

// connect tells both ends, a little later, that their link is up.
func (w *world) connect(a, b *host) {
	if !w.net.open(a, b) || !w.net.open(b, a) {
		return
	}
	for _, ends := range [2][2]*host{{a, b}, {b, a}} {
		h, session := ends[0], ends[0].session
		peer := h.epoch.numbers[ends[1].id]
		h.call(w.around(2*w.latency), func() {
			if h.replica.Epoch() == session {
				h.replica.Connected(h.clock(), peer)
				h.touch()
			}
		})
	}
}

// hangUp tells a host's peers that their links to it have broken, as a killed process does and a dead machine does not.
func (w *world) hangUp(gone *host) {
	if w.oneIn(2) {
		return
	}
	for _, h := range w.hosts {
		if !w.net.open(gone, h) || !w.net.open(h, gone) {
			continue
		}
		session, peer := h.session, h.epoch.numbers[gone.id]
		h.call(w.around(2*w.latency), func() {
			if h.replica.Epoch() == session && !gone.up() {
				h.replica.Disconnected(h.clock(), peer)
				h.touch()
			}
		})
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
	if from.session.Self < 0 {
		return
	}
	if w.tricks[from.id] == 0 {
		w.post(from, audience, m, 0)
	} else if m = w.misserved(from, to, m); m != nil {
		w.lie(from, audience, m)
	}
}

// post puts a message on the wire to some members, by their numbers in the sender's epoch.
func (w *world) post(from *host, audience group, m message.Message, delay time.Duration) {
	m, err := w.admit(from.epoch, from, m)
	// The answer to a fetch may hold batches of the epoch in which it was asked.
	if _, batch := m.(*chain.Batch); err != nil && (!batch || len(w.epochs) == 1) {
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
		if !w.net.open(from, to) || !audience.has(from.epoch.numbers[to.id]) || starving.has(to.index) || w.chance(w.loss) {
			continue
		}
		m, err := m, err
		if to.epoch != from.epoch {
			m, err = w.admit(to.epoch, from, m)
		}
		if w.net.filter != nil && err == nil {
			m = w.net.filter(from, to, m)
		}
		if err != nil || m == nil {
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
		delivery := event{host: to, life: to.life, action: doDeliver, from: int8(from.index), epoch: uint8(to.epoch.file.Epoch), payload: m}
		w.queue.push(at+delay, delivery)
		if w.chance(w.duplication) {
			w.queue.push(at+delay+w.upTo(3*w.timeout), delivery)
		}
	}
}

// admit does once for all receivers in an epoch what the node does before a message reaches its replica.
func (w *world) admit(e *epoch, sender *host, m message.Message) (message.Message, error) {
	from := e.numbers[sender.id]
	if w.encoded {
		decoded, err := message.Decode(message.Encode(m))
		if err != nil {
			return nil, err
		}
		return decoded, message.Check(e.set, e.file.Limits, nil, from, decoded)
	}
	if batch, ok := m.(*chain.Batch); ok {
		// Its requests were verified when they were signed, and doing so again would take most of the run.
		bare := *batch
		bare.Requests = nil
		return m, message.Check(e.set, e.file.Limits, nil, from, &bare)
	}
	return m, message.Check(e.set, e.file.Limits, nil, from, m)
}
