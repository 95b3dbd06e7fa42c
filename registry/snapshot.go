package registry

import (
	"bytes"
	"container/heap"
	"crypto/ed25519"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// Size is about the bytes of a snapshot. It is the same on every copy, restored or not.
func (r *Registry) Size() int64 {
	const perAgent, perKey = 72, 36
	size := int64(len(r.retired)) * perKey
	for _, o := range r.orgs {
		size += int64(o.agents)*perAgent + int64(o.encoded)
	}
	return size
}

// Snapshot captures the registry between two blocks, to be written while it goes on.
// It copies one pointer for each agent.
func (r *Registry) Snapshot() io.WriterTo {
	type captured struct {
		name    string
		rekeys  int
		members []*facts
	}
	var orgs []captured
	for _, name := range slices.Sorted(maps.Keys(r.orgs)) {
		o := r.orgs[name]
		members := make([]*facts, 0, o.agents)
		for m := range o.members.after("") {
			members = append(members, m.facts)
		}
		orgs = append(orgs, captured{name, o.rekeys, members})
	}
	cluster, now, retired := r.cluster, r.now, r.retired
	return wire.Records(func(w *wire.RecordWriter) {
		b := wire.AppendUint(append(append(w.Begin(), chain.Version), cluster[:]...), uint64(now))
		w.End(wire.AppendInt(wire.AppendInt(b, len(retired)), len(orgs)))
		for _, key := range retired {
			w.End(append(w.Begin(), key...))
		}
		for _, o := range orgs {
			w.End(wire.AppendInt(wire.AppendInt(wire.AppendBytes(w.Begin(), o.name), o.rekeys), len(o.members)))
			for _, m := range o.members {
				w.End(m.append(w.Begin()))
			}
		}
	})
}

// Restore reads a snapshot, and no byte beyond it. onFence is as for [New].
func Restore(snapshot io.Reader, onFence func(org, name string)) (*Registry, error) {
	r, records := empty(onFence), wire.NewRecordReader(snapshot)
	var retired, orgs uint64
	records.Next(func(in *wire.Reader) {
		in.Version(chain.Version)
		in.Fill(r.cluster[:])
		r.now, retired, orgs = int64(in.Uint()), in.Uint(), in.Uint()
		if r.now < 0 {
			in.Failf("its time is out of range")
		}
	})
	records.Each(retired, func(in *wire.Reader) { r.retire(string(in.Take(in.Len()))) })
	for name := ""; orgs > 0 && records.Err() == nil; orgs-- {
		var members uint64
		records.Next(func(in *wire.Reader) {
			name = readAfter(in, name)
			r.found(name).rekeys, members = in.Int(math.MaxInt32), in.Uint()
		})
		last := ""
		records.Each(members, func(in *wire.Reader) { last = r.restoreMember(in, name, last) })
	}
	if err := records.Err(); err != nil {
		return nil, fmt.Errorf("registry: %w", err)
	}
	return r, nil
}

// readAfter reads a name that must sort after the one before, so that none comes twice.
func readAfter(in *wire.Reader, last string) string {
	name := readString(in)
	if name <= last || len(name) > maxNameBytes {
		in.Failf("name %.70q is out of order or too long", name)
	}
	return name
}

// restoreMember reads what [facts.append] wrote, and returns the member's name.
func (r *Registry) restoreMember(in *wire.Reader, org, last string) string {
	agent := &chain.Agent{Org: org, Name: readAfter(in, last), Role: chain.Role(in.Bytes()), Key: bytes.Clone(in.Take(ed25519.PublicKeySize))}
	m := &member{facts: &facts{agent: agent, fence: in.Uint(), revoked: in.Bool()}, org: r.orgs[org]}
	var ad Advertisement
	ad.read(in)
	m.expires, m.conflict = int64(in.Uint()), readConflict(in)
	switch {
	case in.Err() != nil:
	case !agent.Role.Valid() || m.expires < 0 || !slices.Equal(ad.Capabilities, sortedSet(ad.Capabilities)):
		in.Failf("agent %q has a bad role or advertisement", agent.Name)
	case r.Used(agent.Key) != m.revoked || m.revoked && r.Agent(agent.Key) != nil:
		in.Failf("the key of agent %q is another's", agent.Name)
	default:
		m.setAdvertisement(ad)
		m.org.admit(m)
		r.resume(m)
	}
	return agent.Name
}

// resume puts a restored member's key and advertisement in force, as far as they were.
func (r *Registry) resume(m *member) {
	switch {
	case m.revoked:
	case m.expires == 0:
		r.grant(m, m.ad.Capabilities)
	case m.expires > r.now:
		heap.Push(&r.expiries, m)
		r.grant(m, m.ad.Capabilities)
	default:
		r.grant(m, nil)
	}
}
