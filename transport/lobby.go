package transport

import (
	"net"
	"net/netip"
	"slices"
)

// fairShare is how many handshakes a source may have pending without standing
// out. Otherwise a flood of one connection from each of many addresses would
// single out the validator that opens two.
const fairShare = 8

// A lobby holds the pending handshakes, and chooses which one to give up.
type lobby struct {
	visitors []*visitor // oldest first
	sources  map[netip.Prefix]*source
}

type source struct {
	prefix  netip.Prefix
	pending int
}

// sourceOf groups addresses by who controls them: one IPv6 host has a whole /64.
func sourceOf(addr net.Addr) netip.Prefix {
	tcp, ok := addr.(*net.TCPAddr)
	if !ok {
		return netip.Prefix{}
	}
	ip := tcp.AddrPort().Addr().Unmap()
	return netip.PrefixFrom(ip, min(ip.BitLen(), 64)).Masked()
}

func (l *lobby) add(v *visitor, from netip.Prefix) {
	if l.sources == nil {
		l.sources = make(map[netip.Prefix]*source)
	}
	if l.sources[from] == nil {
		l.sources[from] = &source{prefix: from}
	}
	v.source = l.sources[from]
	v.source.pending++
	l.visitors = append(l.visitors, v)
}

func (l *lobby) remove(v *visitor) bool {
	i := slices.Index(l.visitors, v)
	if i < 0 {
		return false
	}
	l.visitors = slices.Delete(l.visitors, i, i+1)
	if v.source.pending--; v.source.pending == 0 {
		delete(l.sources, v.source.prefix)
	}
	return true
}

// victim picks, from the sources that hold most, the oldest visitor that has
// not finished its ClientHello. Part of one counts for nothing, as a byte is free.
//
// Every honest newcomer starts in that group too. So when it has shrunk to a
// quarter, the oldest of the others goes instead: strangers who send a hello
// and then stall cannot make each newcomer the next victim.
func (l *lobby) victim() *visitor {
	most := 0
	for _, v := range l.visitors {
		most = max(most, v.source.pending)
	}
	var silent, answered struct {
		oldest *visitor
		count  int
	}
	for _, v := range l.visitors {
		if most > fairShare && v.source.pending < most {
			continue
		}
		group := &silent
		if v.answered.Load() {
			group = &answered
		}
		if group.count++; group.oldest == nil {
			group.oldest = v
		}
	}
	if 3*silent.count > answered.count {
		return silent.oldest
	}
	return answered.oldest
}
