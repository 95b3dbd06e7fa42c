package registry

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// A Registry holds every organisation's agents. Agent, and Apply with an operation that
// does not write, change nothing and may run concurrently. No other calls overlap.
type Registry struct {
	cluster qc.Hash
	onFence func(org, name string)
	orgs    map[string]*org
	// keys has every key that was ever used. It is nil for fenced keys and validators'.
	keys map[string]*chain.Agent
	// retired lists the keys that are nil in keys. It is only appended to, so a snapshot may share it.
	retired []string
	// reserved has the keys of the next epoch, from when that is agreed until it starts.
	reserved map[string]bool
	expiries expiries
	now      int64 // block time
}

// An org is one organisation of the cluster file.
type org struct {
	members    roster
	holders    map[string]*roster // by capability in force
	agents     int                // revoked ones included
	admins     int                // that are not revoked
	rekeys     int
	advertised int // bytes, as the quota counts them
	encoded    int // bytes of the advertisements in a snapshot
}

// A member is an agent with all that is kept of it.
type member struct {
	*facts
	org  *org
	slot int // its place in Registry.expiries, plus one
}

// facts are what a snapshot holds of a member. It shares them, so call thaw before any change.
type facts struct {
	// agent has the capabilities in force. Callers keep it, so it is replaced and never changed.
	agent    *chain.Agent
	fence    uint64
	revoked  bool
	ad       Advertisement
	expires  int64 // block time, or zero for never
	conflict *Conflict

	// These two spare a small operation the cost of encoding a large advertisement.
	adLength int
	adDigest qc.Hash
}

func (m *member) thaw() {
	own := *m.facts
	m.facts = &own
}

func (m *member) fullName() string { return m.agent.Org + "/" + m.agent.Name }

// New returns the registry of a valid cluster file at genesis. It calls onFence from
// within the operation that revokes or re-keys an agent.
func New(cluster *chain.Cluster, onFence func(org, name string)) *Registry {
	r := empty(onFence)
	r.Enter(cluster)
	return r
}

func empty(onFence func(org, name string)) *Registry {
	return &Registry{onFence: onFence, orgs: map[string]*org{}, keys: map[string]*chain.Agent{}}
}

// Agent returns the agent that signs with key, or nil if the key is unknown or fenced. Its
// capabilities are those in force now. It never changes, and the caller must not change it.
func (r *Registry) Agent(key []byte) *chain.Agent { return r.keys[string(key)] }

// FenceEpoch returns how often a registered agent has been fenced.
func (r *Registry) FenceEpoch(org, name string) uint64 { return r.orgs[org].members.get(name).fence }

// Apply runs one operation for an agent that [Registry.Agent] returned, and returns what
// [DecodeResult] reads. It keeps no reference to op.
func (r *Registry) Apply(call chain.Call, op []byte) []byte {
	call.Room = max(call.Room, chain.MinRoom)
	result, no := r.apply(call, op)
	if no != nil {
		return no.encode(call.Room)
	}
	return result
}

func (r *Registry) apply(call chain.Call, op []byte) ([]byte, *refusal) {
	var q request
	if no := q.read(op); no != nil {
		return nil, no
	}
	caller := call.Agent
	if caller == nil || r.Agent(caller.Key) == nil {
		return nil, &refusal{cause: fenced}
	}
	switch q.kind {
	case opList:
		return r.page(caller.Org, &r.orgs[caller.Org].members, &q, call.Room)
	case opFind:
		return r.find(call, &q)
	case opWhoAmI:
		q.name = caller.Name
	}
	org, name, no := splitAgent(caller.Org, q.name)
	if no != nil {
		return nil, no
	}
	var result []byte
	if Writes(op) {
		result, no = r.write(call, org, name, &q)
	} else {
		result, no = r.resolve(org, name, call.Room)
	}
	if no != nil {
		no.agent = org + "/" + name
	}
	return result, no
}

// write need not look at the room for its result: a Change fits chain.MinRoom.
func (r *Registry) write(call chain.Call, org, name string, q *request) ([]byte, *refusal) {
	caller := call.Agent
	switch {
	case !caller.May(chain.Admin):
		return nil, &refusal{cause: notAdmin}
	case org != caller.Org:
		return nil, &refusal{cause: otherOrg}
	}
	m := r.orgs[org].members.get(name)
	if m != nil {
		m.thaw()
	}
	switch {
	case m == nil && q.kind == opAdd:
		return r.add(caller.Org, name, q)
	case m == nil:
		return nil, &refusal{cause: noAgent}
	case q.kind == opRevoke:
		return r.revoke(m)
	case m.revoked:
		return nil, &refusal{cause: revoked}
	case q.kind == opRekey:
		return r.rekey(m, q.proof)
	case q.kind == opAdvertise:
		return r.advertise(call, m, q.ad)
	case m.agent.Role != q.role || !m.signsWith(q.proof):
		return nil, &refusal{cause: nameTaken}
	}
	return m.change(false), nil // the same add again
}
