package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

type memberEntry struct {
	Name          string `json:"name"`
	Org           string `json:"org"`
	Role          string `json:"role"`
	PeerAddress   string `json:"peer_address"`
	ClientAddress string `json:"client_address"`
	Fence         uint64 `json:"fence"`
	Fingerprint   string `json:"fingerprint"`
}

func memberEntries(c *chain.Cluster) (entries []memberEntry) {
	for i, v := range c.Members() {
		entries = append(entries, memberEntry{v.Name, v.Org, client.RoleOf(c, i), v.PeerAddress, v.ClientAddress, v.Fence, card.Fingerprint(v)})
	}
	return entries
}

func memberTable(entries []memberEntry) string {
	return table("", "MEMBER\tORG\tROLE\tPEER ADDRESS\tCLIENT ADDRESS\tFENCE\tFINGERPRINT", entries, func(m memberEntry) string {
		return fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%d\t%s", m.Name, m.Org, m.Role, word(m.PeerAddress), word(m.ClientAddress), m.Fence, m.Fingerprint)
	})
}

var rolePhrases = map[string]string{
	client.RoleValidator: "a validator",
	client.RoleFollower:  "a follower, which does not vote",
	client.RoleJoining:   "a validator, once it has caught up",
}

// changes says in plain words all in which next differs from now. An approver relies on it to leave nothing out.
func changes(now, next *chain.Cluster) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	before, after := memberEntries(now), memberEntries(next)
	find := func(entries []memberEntry, name string) int {
		return slices.IndexFunc(entries, func(m memberEntry) bool { return m.Name == name })
	}
	for _, m := range before {
		if find(after, m.Name) < 0 {
			say("remove %s of %s", m.Name, m.Org)
		}
	}
	var order []int // of the members that keep their role
	for _, m := range after {
		i := find(before, m.Name)
		if i < 0 {
			say("add %s of %s as %s: peer address %s, client address %s, fence %d, fingerprint %s",
				m.Name, m.Org, rolePhrases[m.Role], word(m.PeerAddress), word(m.ClientAddress), m.Fence, m.Fingerprint)
			continue
		}
		old := before[i]
		if m.Role == old.Role {
			order = append(order, i)
		} else {
			say("make %s %s", m.Name, rolePhrases[m.Role])
		}
		if m.Fingerprint != old.Fingerprint {
			say("fence the keys of %s, and give it those with the fingerprint %s", m.Name, m.Fingerprint)
		}
		if m.PeerAddress != old.PeerAddress {
			say("change the peer address of %s from %s to %s", m.Name, word(old.PeerAddress), word(m.PeerAddress))
		}
		if m.ClientAddress != old.ClientAddress {
			say("change the client address of %s from %s to %s", m.Name, word(old.ClientAddress), word(m.ClientAddress))
		}
	}
	if !slices.IsSorted(order) {
		say("change the order of the members")
	}
	for _, a := range next.Agents {
		say("register %s/%s as %s: public key %x, capabilities %s", a.Org, a.Name, a.Role, []byte(a.Key), words(a.Capabilities))
	}
	from, to := limitsByName(now.Limits), limitsByName(next.Limits)
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if !bytes.Equal(from[name], to[name]) {
			say("change the limit %s from %s to %s", name, bytes.Trim(from[name], `"`), bytes.Trim(to[name], `"`))
		}
	}
	if next.Machine != now.Machine {
		say("change the state machine from %s to %s", word(now.Machine), word(next.Machine))
	}
	return lines
}

type proposalReport struct {
	membership.Proposal
	// Epoch is the one that it starts. That and Changes are unknown for a proposal that was no longer open.
	Epoch   uint64   `json:"epoch,omitempty"`
	Changes []string `json:"changes,omitempty"`
	InForce bool     `json:"in_force"`
}

func newProposalReport(open membership.Proposal, now *chain.Cluster) proposalReport {
	r := proposalReport{Proposal: open, Epoch: now.Epoch, Changes: []string{"unknown: the open proposals are too large to list"}}
	if open.Next != nil {
		r.Changes = changes(now, open.Next)
	}
	if len(r.Changes) == 0 {
		r.Changes = []string{"start a new epoch, with nothing else changed"}
	}
	return r
}

func (r proposalReport) String() string {
	text := fmt.Sprintf("proposal %s, by %s", r.ID, r.Proposer)
	for _, change := range r.Changes {
		text += "\n  - " + change
	}
	switch approved := fmt.Sprintf("\n  approved by %s: %s of the %d needed", strings.Join(r.Approvals, ", "), count(r.Votes, "vote"), r.Needed); {
	case r.Withdrawn:
		return text + "\n  withdrawn"
	case r.InForce && r.Epoch > 0:
		return text + approved + fmt.Sprintf("\n  accepted, and in force as epoch %d", r.Epoch)
	case r.Accepted:
		return text + approved + "\n  accepted"
	default:
		return text + approved + fmt.Sprintf("\n  others approve it with: hsnode member approve %s", r.ID)
	}
}

type unchangedReport struct {
	Epoch   uint64 `json:"epoch"`
	InForce bool   `json:"in_force"`
}

func (r unchangedReport) String() string {
	return fmt.Sprintf("nothing to change: that is so already, in epoch %d", r.Epoch)
}

type membersReport struct {
	Epoch     uint64           `json:"epoch"`
	Quorum    int              `json:"quorum"`
	Machine   string           `json:"machine"`
	Limits    chain.Limits     `json:"limits"`
	Members   []memberEntry    `json:"members"`
	Proposals []proposalReport `json:"proposals"`
}

// newMembersReport takes the addresses of a founding epoch from local, unless that is nil.
func newMembersReport(state *membership.State, local *chain.Cluster) membersReport {
	now := state.Next(local)
	r := membersReport{state.Cluster.Epoch, qc.Quorum(len(now.Validators)), now.Machine, now.Limits, memberEntries(now), []proposalReport{}}
	for _, p := range state.Proposals {
		r.Proposals = append(r.Proposals, newProposalReport(p, now))
	}
	return r
}

func (r membersReport) String() string {
	text := fmt.Sprintf("%s\n\nepoch %d, machine %s; a quorum is %d", memberTable(r.Members), r.Epoch, word(r.Machine), r.Quorum)
	for _, p := range r.Proposals {
		text += "\n\n" + p.String()
	}
	return text
}
