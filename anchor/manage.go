package anchor

import (
	"crypto/sha256"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func (m *Shards) manage(caller *chain.Agent, v verb, name string, r *wire.Reader) *refusal {
	role := chain.Admin
	if v == verbCreate {
		role = chain.Submitter
	}
	org, short, _ := strings.Cut(name, "/")
	s := m.byName[name]
	switch {
	case v != verbCreate && v != verbSetWriters && v != verbRemove:
		return &refusal{cause: malformed}
	case !validPart(short):
		return &refusal{cause: badName, number: MaxName}
	case !caller.May(role):
		return &refusal{cause: needsRole, text: string(role)}
	case s == nil && v != verbCreate:
		return &refusal{cause: noShard}
	case v == verbRemove:
		return m.remove(s, r)
	}
	allowed, no := readAllowed(org, r)
	switch {
	case no != nil:
		return no
	case s == nil:
		return m.create(org, name, allowed)
	case v == verbSetWriters:
		return m.setWriters(s, allowed)
	case !slices.Equal(allowed, s.allowed):
		return &refusal{cause: nameTaken}
	}
	return nil
}

func validPart(part string) bool {
	return part != "" && len(part) <= MaxName && utf8.ValidString(part) && !strings.Contains(part, "/")
}

func readAllowed(home string, r *wire.Reader) ([]string, *refusal) {
	n := r.Count(math.MaxInt32, 1)
	if n > MaxWriters {
		return nil, &refusal{cause: longList, number: MaxWriters}
	}
	var allowed []string
	for range n {
		text := readString(r)
		org, name, ok := strings.Cut(text, "/")
		if !ok {
			org, name = home, text
		}
		if !validPart(org) || !validPart(name) || org == "*" {
			return nil, &refusal{cause: badWriter, text: text}
		}
		allowed = append(allowed, org+"/"+name)
	}
	if n == 0 {
		allowed = []string{home + "/*"}
	}
	slices.Sort(allowed)
	return slices.Compact(allowed), done(r)
}

func cost(names ...string) (bytes int) {
	for _, name := range names {
		bytes += ItemBytes + len(name)
	}
	return bytes
}

// charge changes what an organisation holds, unless that is then over its quota.
func (m *Shards) charge(org string, bytes int) *refusal {
	if m.bytes[org]+bytes > MaxOrgBytes {
		return &refusal{cause: overQuota, number: MaxOrgBytes}
	}
	m.bytes[org] += bytes
	m.size += int64(bytes)
	return nil
}

func (m *Shards) create(org, name string, allowed []string) *refusal {
	if no := m.charge(org, cost(name)+cost(allowed...)); no != nil {
		return no
	}
	m.created++
	id := sha256.Sum256(wire.AppendUint(wire.AppendBytes(append([]byte{tagShard, Version}, m.cluster[:]...), name), m.created))
	s := &shard{Frontier: Frontier{Shard: name, ID: id}, allowed: allowed, byKey: map[Key]int{}}
	m.byName[name] = s
	m.changed(s)
	return nil
}

func (m *Shards) setWriters(s *shard, allowed []string) *refusal {
	if no := m.charge(s.owner(), cost(allowed...)-cost(s.allowed...)); no != nil {
		return no
	}
	s.allowed = allowed
	for i, w := range s.Writers {
		if !w.Fenced && !s.lists(w.Org, w.Name) {
			m.fence(s, i)
		}
	}
	return nil
}

func (m *Shards) remove(s *shard, r *wire.Reader) *refusal {
	if no := done(r); no != nil {
		return no
	}
	for i := range s.Writers {
		m.deactivate(s, &s.Writers[i])
	}
	delete(m.byName, s.Shard)
	return m.charge(s.owner(), -cost(s.Shard)-cost(s.allowed...)-s.logBytes)
}

func (m *Shards) join(caller *chain.Agent, s *shard, r *wire.Reader) *refusal {
	key := Key(caller.Key)
	w := Writer{Org: caller.Org, Name: caller.Name, Head: Origin(s.ID, key)}
	i, joined := s.byKey[key]
	switch {
	case r.Done() != nil:
		return &refusal{cause: malformed}
	case caller.Role == chain.Reader:
		return &refusal{cause: needsRole, text: string(chain.Worker)}
	case !s.lists(w.Org, w.Name):
		return &refusal{cause: notListed, text: w.Agent()}
	case joined && s.Writers[i].Fenced:
		return &refusal{cause: fenced, text: w.Agent()}
	case joined:
		return nil
	case len(s.Writers) == MaxWriters:
		return &refusal{cause: full, number: MaxWriters}
	}
	if no := m.charge(s.owner(), cost(w.Agent())); no != nil {
		return no
	}
	w.Epoch = m.epochOf(w.Org, w.Name)
	s.Writers = append(s.Writers, w)
	m.index(s, len(s.Writers)-1)
	m.changed(s)
	return nil
}

// index enters a log in all that is derived from the frontier.
func (m *Shards) index(s *shard, i int) {
	w := &s.Writers[i]
	agent := w.Agent()
	s.byKey[w.Head.Writer] = i
	s.logBytes += cost(agent)
	if !w.Fenced {
		if m.active[agent] == nil {
			m.active[agent] = map[*shard]int{}
		}
		m.active[agent][s] = i
	}
}
