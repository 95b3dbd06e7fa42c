package membership

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// Limits of one proposal.
const (
	// MaxFileBytes caps its binary encoding, and leaves a handover room for the start and the signature.
	MaxFileBytes = chain.MaxHandoverBytes - 4096
	MaxAgents    = 1024
)

// A key costs a pairing or so to check. A block looks at no further proposal of an organisation for which it has
// checked orgKeys. Once it has checked blockKeys it looks only at those of its leader's, so that each gets a turn.
const (
	blockKeys = 512
	orgKeys   = 32
)

// admit holds a new proposal of org against every rule, the cheap ones first.
func (m *Membership) admit(org string, next *chain.Cluster) *refusal {
	switch now := m.epoch.file; {
	case next.ID != now.ID:
		return &refusal{cause: otherCluster}
	case next.Epoch != now.Epoch+1:
		return &refusal{cause: otherEpoch, number: now.Epoch + 1}
	case next.Start != chain.Start{}:
		return &refusal{cause: startSet}
	case len(next.Agents) > MaxAgents:
		return &refusal{cause: tooManyAgents, number: MaxAgents}
	case m.proposes(org):
		return &refusal{cause: oneOpen, name: org}
	case m.checkedAll >= blockKeys && org != m.leading || m.checked[org] >= orgKeys:
		return &refusal{cause: busy}
	}
	keys := len(next.Validators) + len(next.Followers) + len(next.Agents)
	m.checked[org] += keys
	m.checkedAll += keys
	if validate(next) != nil {
		return &refusal{cause: invalid}
	}
	if no := cmp.Or(m.follows(next), m.leavesRoom(next), m.leavesHolders(next)); no != nil {
		return no
	}
	if m.checkKeys(next) != nil {
		return &refusal{cause: badKeys}
	}
	return nil
}

// leavesRoom refuses to lower the size of requests so far that none could propose to raise it again.
func (m *Membership) leavesRoom(next *chain.Cluster) *refusal {
	undo := successor(next)
	undo.Limits = m.epoch.file.Limits
	size := chain.RequestOverhead + chain.OpOverhead + len(ProposeOp(undo))
	if next.Limits.RequestBytes < min(size, undo.Limits.RequestBytes) {
		return &refusal{cause: noWayBack, number: uint64(size)}
	}
	return nil
}

// leavesHolders refuses to remove so many validators that the state could leave with them. Any f may miss the closing
// block, and those who do need more honest holders among the next validators than may lie there.
func (m *Membership) leavesHolders(next *chain.Cluster) *refusal {
	faulty := func(c *chain.Cluster) int { return (len(c.Validators) - 1) / 3 }
	if len(next.Validators)-faulty(m.epoch.file) <= 2*faulty(next) {
		return &refusal{cause: tooFewStay}
	}
	return nil
}

// validate is [chain.Cluster.Validate] for a file whose start is not known yet.
func validate(next *chain.Cluster) error {
	started := *next
	started.Start.Height = 1
	return started.Validate()
}

func checkKeys(c *chain.Cluster) error {
	_, err := c.Set()
	return err
}

// recheck comes before acceptance, since a key may have become an agent's while the proposal was
// open. An organisation may fail it once a block, so that refused approvals cost little.
func (m *Membership) recheck(org string, next *chain.Cluster) *refusal {
	if m.failed[org] {
		return &refusal{cause: busy}
	}
	no := m.follows(next)
	m.failed[org] = no != nil
	return no
}

// follows holds a valid file against the cluster's past.
func (m *Membership) follows(next *chain.Cluster) *refusal {
	for i, v := range next.Members() {
		if no := m.checkMember(v); no != nil {
			return no
		}
		named := func(old chain.Validator) bool { return old.Name == v.Name }
		if i < len(next.Validators) && !slices.ContainsFunc(m.epoch.file.Validators, named) {
			return &refusal{cause: notJoined, name: v.Name}
		}
	}
	for _, a := range next.Agents {
		switch name := a.Org + "/" + a.Name; {
		case a.Role != chain.Admin || m.agents.HasAgents(a.Org):
			return &refusal{cause: notNewAdmin, name: name}
		case m.agents.Used(a.Key):
			return &refusal{cause: keyUsed, name: name}
		}
	}
	return nil
}

func (m *Membership) checkMember(v chain.Validator) *refusal {
	old, stays := m.epoch.members[v.Name]
	former, returns := m.epoch.former(v.Name)
	keepsKey, keepsBLS := stays && bytes.Equal(v.Key, old.Key), stays && bytes.Equal(v.BLSKey, old.BLSKey)
	fence := old.Fence
	if !keepsKey {
		fence++
	}
	switch {
	case stays && v.Org != old.Org, returns && v.Org != former.Org:
		return &refusal{cause: otherOrg, name: v.Name}
	case keepsKey != keepsBLS:
		return &refusal{cause: oneKeyChanged, name: v.Name}
	case stays && (v.Fence != fence || fence < old.Fence):
		return &refusal{cause: wrongFence, name: v.Name, number: fence}
	case returns && v.Fence < former.Fence:
		return &refusal{cause: fenceGoesBack, name: v.Name, number: former.Fence}
	case !keepsKey && m.used(v):
		return &refusal{cause: keyUsed, name: v.Name}
	}
	return nil
}

func (m *Membership) used(v chain.Validator) bool {
	return m.agents.Used(v.Key) || m.epoch.blsKeys[string(v.BLSKey)]
}
