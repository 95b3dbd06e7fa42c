package membership

import (
	"fmt"
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Every result starts with its kind.
const (
	kindRefusal byte = iota + firstKind
	kindProposal
	kindState
)

// A State is the epoch in force, and what is proposed for the next.
type State struct {
	// Cluster is the file that was agreed. In a cluster's first epoch it has no addresses
	// and no proofs of possession, since each copy of the founding file may have its own,
	// and no agents if they take more than [chain.MaxHandoverBytes].
	Cluster *chain.Cluster `json:"cluster"`
	// Proposals are the open ones, oldest first.
	Proposals []Proposal `json:"proposals"`
	// Removed are the former members, by name.
	Removed []Removed `json:"removed,omitempty"`
}

// Next returns a proposal that changes nothing, for the caller to edit. It takes any addresses
// and proofs that the state lacks from local, which is the caller's own cluster file, or nil.
func (s *State) Next(local *chain.Cluster) *chain.Cluster {
	next := successor(s.Cluster)
	if local == nil {
		return next
	}
	known := local.Members()
	for _, members := range [][]chain.Validator{next.Validators, next.Followers} {
		for i, v := range members {
			if at := local.Member(v.Key); at >= 0 && v.PeerAddress == "" {
				members[i].PeerAddress, members[i].ClientAddress, members[i].Possession = known[at].PeerAddress, known[at].ClientAddress, known[at].Possession
			}
		}
	}
	return next
}

func successor(c *chain.Cluster) *chain.Cluster {
	next := *c
	next.Epoch, next.Start, next.Agents = c.Epoch+1, chain.Start{}, []chain.Agent{}
	next.Validators, next.Followers = slices.Clone(c.Validators), slices.Clone(c.Followers)
	return &next
}

// Removed is what is kept of a former member. Its name may return only in the same
// organisation, with new keys, and with a fence that is no lower.
type Removed struct {
	Name  string `json:"name"`
	Org   string `json:"org"`
	Fence uint64 `json:"fence"`
}

// A Proposal is a next epoch, and who wants it.
type Proposal struct {
	ID qc.Hash `json:"id"`
	// Next is left out of a write's result, and of a list that has no room for it.
	Next *chain.Cluster `json:"next,omitempty"`
	// Proposer is an organisation, and so are Approvals. Those are in the order in which they
	// came, and are left out of a write's result that has no room for them.
	Proposer  string   `json:"proposer"`
	Approvals []string `json:"approvals"`
	// Votes counts the validators of the organisations that approve, and Needed is a quorum.
	// Both are zero in the result of a [ReadyOp], which was agreed to when its follower joined.
	Votes  int `json:"votes"`
	Needed int `json:"needed"`
	// Accepted means that the epoch closes, or has closed, with this proposal as the next.
	Accepted bool `json:"accepted"`
	// Withdrawn means that its proposer has taken it back.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// DecodeResult returns a [*State] or a [*Proposal]. A refusal is returned as
// an error of type [*Error]; any other error means that b is not a result.
func DecodeResult(b []byte) (any, error) {
	var result any
	var no *Error
	err := wire.Decode("result", b, func(r *wire.Reader) {
		switch kind := r.Byte(); kind {
		case kindRefusal:
			no = readRefusal(r)
		case kindProposal:
			p := readProposal(r)
			result = &p
		case kindState:
			result = readState(r)
		default:
			r.Failf("membership has no result of kind %d", kind)
		}
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("the membership's %w", err)
	case no != nil:
		return nil, no
	}
	return result, nil
}

// append writes all but Next.
func (p Proposal) append(b []byte) []byte {
	b = wire.AppendInt(wire.AppendBytes(append(b, p.ID[:]...), p.Proposer), len(p.Approvals))
	for _, org := range p.Approvals {
		b = wire.AppendBytes(b, org)
	}
	return wire.AppendBool(wire.AppendBool(wire.AppendInt(wire.AppendInt(b, p.Votes), p.Needed), p.Accepted), p.Withdrawn)
}

func readProposal(r *wire.Reader) (p Proposal) {
	r.Fill(p.ID[:])
	p.Proposer = readString(r)
	p.Approvals = make([]string, r.Count(qc.MaxValidators, 2))
	for i := range p.Approvals {
		p.Approvals[i] = readString(r)
	}
	p.Votes, p.Needed, p.Accepted, p.Withdrawn = r.Int(qc.MaxValidators), r.Int(qc.MaxValidators), r.Bool(), r.Bool()
	return p
}

// result is the answer to a write. Without its approvals it fits chain.MinRoom.
func (p Proposal) result(room int) []byte {
	size := len(p.Proposer) + 2*len(p.ID)
	for _, org := range p.Approvals {
		size += 2 + len(org)
	}
	if size > room {
		p.Approvals = nil
	}
	return p.append([]byte{kindProposal})
}

// list measures before it copies, so that its cost follows its room.
func (m *Membership) list(room int) ([]byte, *refusal) {
	const lengthBytes = 4
	size := 1 + len(m.epoch.listed) + lengthBytes
	for _, p := range m.open {
		size += len(p.summary) + lengthBytes
	}
	if size > room {
		return nil, &refusal{cause: noRoom, number: uint64(size)}
	}
	b := wire.AppendInt(append([]byte{kindState}, m.epoch.listed...), len(m.open))
	for _, p := range m.open {
		var file []byte
		if size+len(p.file) <= room {
			file, size = p.file, size+len(p.file)
		}
		b = wire.AppendBytes(append(b, p.summary...), file)
	}
	return b, nil
}

func readState(r *wire.Reader) *State {
	s := &State{Cluster: readCluster(r, r.Bytes()), Removed: readRemoved(r)}
	s.Proposals = make([]Proposal, r.Count(qc.MaxValidators, len(qc.Hash{})))
	for i := range s.Proposals {
		s.Proposals[i] = readProposal(r)
		if file := r.Bytes(); len(file) > 0 {
			s.Proposals[i].Next = readCluster(r, file)
		}
	}
	return s
}

func appendRemoved(b []byte, removed []Removed) []byte {
	b = wire.AppendInt(b, len(removed))
	for _, v := range removed {
		b = wire.AppendUint(wire.AppendBytes(wire.AppendBytes(b, v.Name), v.Org), v.Fence)
	}
	return b
}

func readRemoved(r *wire.Reader) []Removed {
	const smallest = 5
	removed := make([]Removed, r.Count(math.MaxInt32, smallest))
	for i := range removed {
		removed[i] = Removed{readString(r), readString(r), r.Uint()}
	}
	return removed
}
