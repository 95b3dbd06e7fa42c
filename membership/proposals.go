package membership

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A proposal is an open one with its encodings. Snapshots share it, so it is replaced and never changed.
type proposal struct {
	Proposal
	summary []byte // of all but Next
	file    []byte // of Next
}

// tally returns p with these approvals.
func (m *Membership) tally(p proposal, approvals []string) *proposal {
	p.Approvals, p.Votes, p.Needed = approvals, 0, m.epoch.quorum()
	for _, org := range approvals {
		p.Votes += m.epoch.weights[org]
	}
	p.summary = p.append(nil)
	return &p
}

func find(list []Proposal, id qc.Hash) (Proposal, bool) {
	if at := slices.IndexFunc(list, func(p Proposal) bool { return p.ID == id }); at >= 0 {
		return list[at], true
	}
	return Proposal{}, false
}

func (m *Membership) index(id qc.Hash) int {
	return slices.IndexFunc(m.open, func(p *proposal) bool { return p.ID == id })
}

// proposes reports whether an organisation is the proposer of an open proposal.
func (m *Membership) proposes(org string) bool {
	return slices.ContainsFunc(m.open, func(p *proposal) bool { return p.Proposer == org })
}

// mayVote refuses an organisation without a say, and everyone once the epoch is closing.
func (m *Membership) mayVote(org string) *refusal {
	switch {
	case m.epoch.weights[org] == 0:
		return &refusal{cause: noWeight, name: org}
	case m.next != nil:
		return &refusal{cause: closed, number: m.epoch.file.Epoch}
	}
	return nil
}

func (m *Membership) propose(org string, op []byte) (Proposal, *refusal) {
	file := op[1:]
	if len(file) > MaxFileBytes {
		return Proposal{}, &refusal{cause: tooLarge, number: MaxFileBytes}
	}
	id := qc.Hash(sha256.Sum256(op))
	if _, done := find(m.accepted, id); done || m.index(id) >= 0 {
		return m.vote(org, id, true)
	}
	if no := m.mayVote(org); no != nil {
		return Proposal{}, no
	}
	next := new(chain.Cluster)
	if next.UnmarshalBinary(file) != nil {
		return Proposal{}, &refusal{cause: invalid}
	}
	if no := m.admit(org, next); no != nil {
		return Proposal{}, no
	}
	p := m.tally(proposal{Proposal: Proposal{ID: id, Next: next, Proposer: org}, file: bytes.Clone(file)}, []string{org})
	if p.Votes >= p.Needed {
		return m.accept(p.Proposal), nil
	}
	m.open = append(m.open, p)
	return p.Proposal, nil
}

func (m *Membership) vote(org string, id qc.Hash, approve bool) (Proposal, *refusal) {
	if p, done := find(m.accepted, id); done && approve {
		return p, nil
	} else if done {
		return Proposal{}, &refusal{cause: accepted}
	}
	if no := m.mayVote(org); no != nil {
		return Proposal{}, no
	}
	switch at := m.index(id); {
	case at >= 0 && approve:
		return m.approve(org, at)
	case at >= 0:
		return m.withdraw(org, at), nil
	}
	if p, gone := find(m.withdrawn, id); gone && !approve {
		return p, nil
	}
	return Proposal{}, &refusal{cause: noProposal, number: m.epoch.file.Epoch}
}

func (m *Membership) approve(org string, at int) (Proposal, *refusal) {
	p := m.open[at]
	if slices.Contains(p.Approvals, org) {
		return p.Proposal, nil
	}
	if p = m.tally(*p, append(slices.Clip(p.Approvals), org)); p.Votes < p.Needed {
		m.open[at] = p
		return p.Proposal, nil
	}
	if no := m.recheck(org, p.Next); no != nil {
		return Proposal{}, no
	}
	return m.accept(p.Proposal), nil
}

// withdraw passes a proposer's place to another that approves, if one is free to propose. Otherwise
// an organisation could propose its own removal first, and wipe out the approvals as they came.
func (m *Membership) withdraw(org string, at int) Proposal {
	p := *m.open[at]
	rest := slices.DeleteFunc(slices.Clone(p.Approvals), func(o string) bool { return o == org })
	if heir := slices.IndexFunc(rest, func(o string) bool { return !m.proposes(o) }); p.Proposer == org && heir >= 0 {
		p.Proposer = rest[heir]
	}
	if p.Proposer != org {
		m.open[at] = m.tally(p, rest)
		return m.open[at].Proposal
	}
	gone := Proposal{ID: p.ID, Proposer: org, Needed: p.Needed, Withdrawn: true}
	m.open = slices.Delete(m.open, at, at+1)
	m.withdrawn = append(slices.DeleteFunc(m.withdrawn, func(p Proposal) bool { return p.Proposer == org }), gone)
	return gone
}

// promote runs the ReadyOp of a member.
func (m *Membership) promote(key []byte, number uint64) (Proposal, *refusal) {
	id := qc.Hash(sha256.Sum256(wire.AppendBytes(ReadyOp(number), key)))
	if p, done := find(m.accepted, id); done {
		return p, nil
	}
	now := m.epoch.file
	at := now.Member(key) - len(now.Validators)
	switch {
	case number != now.Epoch:
		return Proposal{}, &refusal{cause: notReadyFor, number: now.Epoch}
	case at < 0 || !now.Followers[at].Joining:
		return Proposal{}, &refusal{cause: notJoining}
	case m.next != nil:
		return Proposal{}, &refusal{cause: closed, number: now.Epoch}
	case m.epoch.founding():
		return Proposal{}, &refusal{cause: noAddresses}
	}
	next, v := successor(now), now.Followers[at]
	v.Joining = false
	next.Validators, next.Followers = append(next.Validators, v), slices.Delete(next.Followers, at, at+1)
	if len(next.Followers) == 0 {
		next.Followers = nil // as in a file that was decoded
	}
	return m.accept(Proposal{ID: id, Next: next, Proposer: v.Org}), nil
}

// accept closes the epoch at the end of this block. All other proposals lapse.
func (m *Membership) accept(p Proposal) Proposal {
	m.agents.Reserve(p.Next)
	m.next, m.open = p.Next, nil
	p.Next, p.Accepted = nil, true
	if m.accepted = append(m.accepted, p); len(m.accepted) > keepAccepted {
		m.accepted = slices.Delete(m.accepted, 0, 1)
	}
	return p
}
