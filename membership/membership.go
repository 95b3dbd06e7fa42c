package membership

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Agents is what the rules ask of the registry.
type Agents interface {
	// Used reports whether an Ed25519 key is or ever was an agent's or a member's.
	Used(key []byte) bool
	// HasAgents reports whether an organisation has any.
	HasAgents(org string) bool
	// Reserve keeps the keys in an accepted file from becoming other agents' before its epoch starts.
	Reserve(next *chain.Cluster)
}

// A Membership holds the epoch in force and the proposals for the next. Apply with an
// operation that does not write changes nothing and may run concurrently. No other calls overlap.
type Membership struct {
	agents    Agents
	checkKeys func(*chain.Cluster) error

	epoch *epoch
	open  []*proposal // oldest first
	// These two answer repeats. Neither has a Next.
	withdrawn []Proposal // each organisation's last in this epoch
	accepted  []Proposal // the last keepAccepted, oldest first

	// The rest lasts for one block.
	next       *chain.Cluster // accepted
	leading    string         // the organisation of its leader
	checked    map[string]int // keys, by proposer
	checkedAll int
	failed     map[string]bool // organisations whose approval failed its recheck
}

const keepAccepted = 16

// New returns the membership of a valid cluster file at genesis. check verifies the members' keys
// in a proposal, with the same verdict on every copy. If it is nil, [chain.Cluster.Set] does.
func New(cluster *chain.Cluster, agents Agents, check func(*chain.Cluster) error) *Membership {
	return start(newEpoch(withoutHints(cluster), nil, map[string]bool{}), agents, check)
}

func start(e *epoch, agents Agents, check func(*chain.Cluster) error) *Membership {
	if check == nil {
		check = checkKeys
	}
	return &Membership{agents: agents, checkKeys: check, epoch: e, checked: map[string]int{}, failed: map[string]bool{}}
}

// Cluster returns the file in force, which in a first epoch has no addresses or proofs. The caller must not change it.
func (m *Membership) Cluster() *chain.Cluster { return m.epoch.file }

// Begin starts a block, whose leader must be a validator of the epoch in force.
func (m *Membership) Begin(block *chain.Block) { m.leading = m.epoch.file.Validators[block.Leader].Org }

// Apply runs one operation for a registered agent, and returns what [DecodeResult] reads. It keeps no reference to op.
func (m *Membership) Apply(call chain.Call, op []byte) []byte {
	result, no := m.apply(call.Agent, op, max(call.Room, chain.MinRoom))
	if no != nil {
		return no.encode()
	}
	return result
}

func (m *Membership) apply(caller *chain.Agent, op []byte, room int) ([]byte, *refusal) {
	r := wire.NewReader(op)
	var p Proposal
	no := &refusal{cause: malformed}
	switch kind := r.Byte(); {
	case kind == opList && r.Done() == nil:
		return m.list(room)
	case kind == opReady:
		no = &refusal{cause: notJoining}
	case Writes(op) && !caller.May(chain.Admin):
		no = &refusal{cause: notAdmin}
	case kind == opPropose:
		p, no = m.propose(caller.Org, op)
	case kind == opVote:
		var id qc.Hash
		approve := r.Bool()
		if r.Fill(id[:]); r.Done() == nil {
			p, no = m.vote(caller.Org, id, approve)
		}
	}
	if no != nil {
		return nil, no
	}
	return p.result(room), nil
}

// Ready runs a request whose signer is no agent. It returns nil, and does nothing,
// unless that is one [ReadyOp] under the key of a validator or a follower.
func (m *Membership) Ready(signer []byte, ops [][]byte) []byte {
	if len(ops) != 1 {
		return nil
	}
	r := wire.NewReader(ops[0])
	kind, number := r.Byte(), r.Uint()
	if kind != opReady || r.Done() != nil || m.epoch.file.Member(signer) < 0 {
		return nil
	}
	p, no := m.promote(signer, number)
	if no != nil {
		return no.encode()
	}
	return p.result(chain.MinRoom)
}

// Finish ends a block. If that accepted a proposal, the next epoch starts and Finish
// returns its file, which the registry must enter and nobody may change.
func (m *Membership) Finish(block *chain.Block) *chain.Cluster {
	clear(m.checked)
	clear(m.failed)
	if m.checkedAll = 0; m.next == nil {
		return nil
	}
	next := *m.next
	next.Start = chain.Start{Height: block.Height, Block: block.Hash, Time: block.Time, Addresses: next.Addresses()}
	m.enter(&next)
	return &next
}

// Removed returns the names that have left, which the caller must not change.
func (m *Membership) Removed() []Removed { return m.epoch.removed }

// CheckRecovery refuses a cluster that is to take over this one's state,
// unless its members have the keys of members in force, or keys that were never used.
func (m *Membership) CheckRecovery(cluster *chain.Cluster) error {
	old := m.epoch.file.Members()
	for _, v := range cluster.Members() {
		kept := func(old chain.Validator) bool {
			return bytes.Equal(old.Key, v.Key) && bytes.Equal(old.BLSKey, v.BLSKey)
		}
		if m.used(v) && !slices.ContainsFunc(old, kept) {
			return fmt.Errorf("member %q: %w, by an agent or by a member that was removed or re-keyed: make new keys", v.Name, ErrKeyUsed)
		}
	}
	return nil
}

// Recover starts the first epoch of a cluster that takes over this one's state, before the registry enters it.
func (m *Membership) Recover(cluster *chain.Cluster) error {
	if err := m.CheckRecovery(cluster); err != nil {
		return err
	}
	m.enter(withoutHints(cluster))
	m.accepted = nil
	return nil
}

func (m *Membership) enter(file *chain.Cluster) {
	m.epoch, m.open, m.withdrawn, m.next = m.epoch.then(file), nil, nil, nil
}
