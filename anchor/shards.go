package anchor

import (
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Shards holds every organisation's shards. Size, and Apply with an operation that does not
// write, change nothing and may run concurrently. No other calls overlap.
type Shards struct {
	cluster qc.Hash
	epochOf func(org, name string) uint64
	byName  map[string]*shard
	created uint64 // how many shards there have been
	height  uint64

	// active has, by agent, the place of each of its logs that is not fenced.
	active map[string]map[*shard]int
	bytes  map[string]int // by owner
	size   int64
	effort map[string]int // by organisation, in this block
}

type shard struct {
	Frontier
	allowed  []string // "ORG/NAME" or "ORG/*", sorted
	byKey    map[Key]int
	logBytes int // what the logs count against the quota, which is more than their encoding
}

func (s *shard) owner() string {
	org, _, _ := strings.Cut(s.Shard, "/")
	return org
}

func (s *shard) lists(org, name string) bool {
	_, named := slices.BinarySearch(s.allowed, org+"/"+name)
	_, all := slices.BinarySearch(s.allowed, org+"/*")
	return named || all
}

// New returns no shards. epochOf gives a registered agent's fence epoch.
func New(epochOf func(org, name string) uint64) *Shards {
	return &Shards{
		epochOf: epochOf, byName: map[string]*shard{},
		active: map[string]map[*shard]int{}, bytes: map[string]int{}, effort: map[string]int{},
	}
}

// Advance begins a block of a cluster.
func (m *Shards) Advance(cluster qc.Hash, height uint64) {
	m.cluster, m.height = cluster, height
	clear(m.effort)
}

// Fence fences an agent, which was revoked or re-keyed, in every shard that it has joined.
func (m *Shards) Fence(org, name string) {
	for s, i := range m.active[org+"/"+name] { // in any order, since each is another shard
		m.fence(s, i)
	}
}

func (m *Shards) fence(s *shard, i int) {
	s.Writers[i].Fenced = true
	m.deactivate(s, &s.Writers[i])
	m.changed(s)
}

func (m *Shards) deactivate(s *shard, w *Writer) {
	agent := w.Agent()
	if delete(m.active[agent], s); len(m.active[agent]) == 0 {
		delete(m.active, agent)
	}
}

func (m *Shards) changed(s *shard) { s.Height, s.Revision = m.height, s.Revision+1 }

// Apply runs one operation, and returns what [DecodeResult] reads. It keeps no reference to op.
func (m *Shards) Apply(call chain.Call, op []byte) []byte {
	r := wire.NewReader(op)
	v, name := verb{r.Byte(), r.Byte()}, readString(r)
	if !strings.Contains(name, "/") {
		name = call.Agent.Org + "/" + name
	}
	if no := m.apply(call, v, name, r); no != nil {
		return no.encode(name)
	}
	if v == verbRemove {
		return []byte{kindRemoved, Version}
	}
	return m.byName[name].append([]byte{kindFrontier, Version})
}

func (m *Shards) apply(call chain.Call, v verb, name string, r *wire.Reader) *refusal {
	caller, s := call.Agent, m.byName[name]
	if r.Err() != nil {
		return &refusal{cause: malformed}
	}
	// A stranger gets one answer, whether or not the shard exists and however large it is.
	switch org, _, _ := strings.Cut(name, "/"); {
	case org == caller.Org:
	case v[0] == opManage:
		return &refusal{cause: otherOrg}
	case s == nil || !s.lists(caller.Org, caller.Name):
		return &refusal{cause: notListed, text: caller.Org + "/" + caller.Name}
	}
	// The room is looked at next, so that a refusal changes nothing. A join adds one log.
	size := ItemBytes + maxFullName
	if s != nil {
		size += s.logBytes + ItemBytes + maxFullName
	}
	switch {
	case v != verbRemove && size > max(call.Room, chain.MinRoom):
		return &refusal{cause: noRoom, number: uint64(size)}
	case v[0] == opManage:
		return m.manage(caller, v, name, r)
	case s == nil:
		return &refusal{cause: noShard}
	case v == verbRead:
		return done(r)
	case v == verbJoin:
		return m.join(caller, s, r)
	case m.effort[caller.Org] >= blockEffort:
		return &refusal{cause: busy}
	}
	verify := func(mark Mark) bool {
		m.effort[caller.Org]++
		return mark.Verify(s.ID)
	}
	switch v {
	case verbExtend:
		return m.extend(caller, s, r, verify)
	case verbForgery:
		return m.strike(s, r, verify)
	case verbFork:
		return m.expel(s, r, verify)
	}
	return &refusal{cause: malformed}
}

func done(r *wire.Reader) *refusal {
	if r.Done() != nil {
		return &refusal{cause: malformed}
	}
	return nil
}
