package registry

import (
	"container/heap"
	"math"

	"github.com/hotgraph/hotgraph/chain"
)

func (r *Registry) advertise(call chain.Call, m *member, ad Advertisement) ([]byte, *refusal) {
	if no := ad.normalise(call.Agent.Org); no != nil {
		return nil, no
	}
	if ad.Epoch < m.ad.Epoch {
		return nil, &refusal{cause: staleEpoch, number: m.ad.Epoch}
	}
	if ad.Epoch == m.ad.Epoch {
		c := &Conflict{Epoch: ad.Epoch, Held: m.adDigest, Offered: ad.Digest(), By: call.Agent.Name}
		if c.Held == c.Offered {
			return m.change(false), nil
		}
		// The note is of bounded size, and no rule reads it.
		if m.conflict == nil || m.conflict.Epoch < c.Epoch {
			m.conflict = c
		}
		no := &refusal{cause: conflict, number: ad.Epoch, conflict: c}
		if m.adLength < call.Room {
			no.pair = []Advertisement{m.ad, ad}
		}
		return nil, no
	}
	if growth := ad.size() - m.ad.size(); growth > 0 {
		if no := advertisedField.checkQuota(m.org.advertised + growth); no != nil {
			return nil, no
		}
	}
	r.publish(m, ad)
	return m.change(true), nil
}

// publish puts ad in force in place of m's advertisement.
func (r *Registry) publish(m *member, ad Advertisement) {
	if m.slot > 0 {
		heap.Remove(&r.expiries, m.slot-1)
	}
	m.setAdvertisement(ad)
	m.expires = 0
	if ad.TTL > 0 {
		m.expires = r.now + min(int64(ad.TTL), math.MaxInt64-r.now)
		heap.Push(&r.expiries, m)
	}
	r.grant(m, ad.Capabilities)
}

func (m *member) setAdvertisement(ad Advertisement) {
	length := len(ad.append(nil))
	m.org.advertised += ad.size() - m.ad.size()
	m.org.encoded += length - m.adLength
	m.ad, m.adLength, m.adDigest = ad, length, ad.Digest()
}

// Advance moves to a block's time, before its operations run, and ends the advertisements
// that are due. Nothing needs a block for this: the first that could use one ends it.
func (r *Registry) Advance(blockTime int64) {
	r.now = max(r.now, blockTime)
	for len(r.expiries) > 0 && r.expiries[0].expires <= r.now {
		m := heap.Pop(&r.expiries).(*member)
		m.thaw()
		r.grant(m, nil)
	}
}

// grant replaces the capabilities that m has in force.
func (r *Registry) grant(m *member, capabilities []string) {
	holders := m.org.holders
	for _, name := range m.agent.Capabilities {
		if holders[name].remove(m); holders[name].empty() {
			delete(holders, name)
		}
	}
	for _, name := range capabilities {
		if holders[name] == nil {
			holders[name] = new(roster)
		}
		holders[name].insert(m)
	}
	agent := *m.agent
	agent.Capabilities = capabilities
	r.install(m, agent)
}

// expiries implements [heap.Interface] for the members whose advertisement will expire.
type expiries []*member

func (h expiries) Len() int           { return len(h) }
func (h expiries) Less(i, j int) bool { return h[i].expires < h[j].expires }

func (h expiries) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h *expiries) Push(x any) {
	m := x.(*member)
	*h = append(*h, m)
	m.slot = len(*h)
}

func (h *expiries) Pop() any {
	m := (*h)[len(*h)-1]
	*h, m.slot = (*h)[:len(*h)-1], 0
	return m
}
