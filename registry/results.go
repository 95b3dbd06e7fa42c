package registry

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// Every result starts with its kind.
const (
	kindRefusal byte = iota + chain.FirstLedgerKind
	kindChange
	kindAgent
	kindPage
)

// A Change is the result of an add, revoke, rekey or advertise.
type Change struct {
	// Agent is "ORG/NAME".
	Agent string `json:"agent"`
	// Fence and Epoch are the agent's fence epoch and its advertisement's epoch afterwards.
	Fence uint64 `json:"fence"`
	Epoch uint64 `json:"epoch"`
	// Changed is false if the operation had been done already.
	Changed bool `json:"changed"`
}

// An Agent is what the registry says of an agent at one block's time.
type Agent struct {
	Org  string     `json:"org"`
	Name string     `json:"name"`
	Role chain.Role `json:"role"`
	// Key is its latest Ed25519 public key.
	Key chain.Hex `json:"key"`
	// Fence counts its keys that have been revoked or replaced.
	Fence   uint64 `json:"fence"`
	Revoked bool   `json:"revoked"`
	// Capabilities are those in force: the advertisement's, unless that has expired.
	Capabilities []string `json:"capabilities"`
	// Advertisement is the latest. Of a revoked agent's only the epoch is left.
	Advertisement Advertisement `json:"advertisement"`
	// Expires is zero if the advertisement has no TTL.
	Expires time.Time `json:"expires,omitzero"`
	Expired bool      `json:"expired"`
	// Conflict is the first conflict of the latest epoch that had one.
	Conflict *Conflict `json:"conflict,omitempty"`
	// At is the block time at which all this holds. It is zero before the first block.
	At time.Time `json:"at,omitzero"`
}

// FullName returns "ORG/NAME".
func (a *Agent) FullName() string { return a.Org + "/" + a.Name }

// Has reports whether a capability is in force. Without "ORG/" in front it is one of the agent's organisation.
func (a *Agent) Has(capability string) bool {
	issuer, name := split(a.Org, capability)
	return issuer == a.Org && slices.Contains(a.Capabilities, name)
}

// A Page is some agents, in the order of their names' bytes. It holds fewer than were
// asked for if the answer had no room for more.
type Page struct {
	Agents []Agent `json:"agents"`
	// Next is where the next page starts, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// DecodeResult returns a [*Change], [*Agent] or [*Page], whose keys share b's memory. A refusal
// is returned as an error of type [*Error]; any other error means that b is not a result.
func DecodeResult(b []byte) (any, error) {
	var result any
	var no *refusal
	err := wire.Decode("result", b, func(r *wire.Reader) {
		switch kind := r.Byte(); kind {
		case kindRefusal:
			no = readRefusal(r)
		case kindChange:
			result = &Change{Agent: readString(r), Fence: r.Uint(), Epoch: r.Uint(), Changed: r.Bool()}
		case kindAgent:
			agent := readAgent(r, readString(r), readTime(r))
			result = &agent
		case kindPage:
			result = readPage(r)
		default:
			r.Failf("the registry has no result of kind %d", kind)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the registry's %w", err)
	}
	if no != nil {
		return nil, no.explain()
	}
	return result, nil
}

func (m *member) change(changed bool) []byte {
	b := wire.AppendBytes([]byte{kindChange}, m.fullName())
	return wire.AppendBool(wire.AppendUint(wire.AppendUint(b, m.fence), m.ad.Epoch), changed)
}

// startView begins a result with what its agents have in common.
func (r *Registry) startView(kind byte, org string) []byte {
	return wire.AppendUint(wire.AppendBytes([]byte{kind}, org), uint64(r.now))
}

func (m *facts) append(b []byte) []byte { return m.appendTail(m.ad.append(m.appendHead(b))) }

// length is how many bytes append adds.
func (m *facts) length() int {
	const usual = 256 // keeps the scratch off the heap
	return m.adLength + len(m.appendTail(m.appendHead(make([]byte, 0, usual))))
}

func (m *facts) appendHead(b []byte) []byte {
	b = wire.AppendBytes(wire.AppendBytes(b, m.agent.Name), m.agent.Role)
	return wire.AppendBool(wire.AppendUint(append(b, m.agent.Key...), m.fence), m.revoked)
}

func (m *facts) appendTail(b []byte) []byte {
	return m.conflict.append(wire.AppendUint(b, uint64(m.expires)))
}

func readAgent(r *wire.Reader, org string, at time.Time) Agent {
	a := Agent{
		Org: org, Name: readString(r), Role: chain.Role(r.Bytes()), Key: r.Take(ed25519.PublicKeySize),
		Fence: r.Uint(), Revoked: r.Bool(), Capabilities: []string{}, At: at,
	}
	a.Advertisement.read(r)
	a.Expires, a.Conflict = readTime(r), readConflict(r)
	if a.Expired = !a.Expires.IsZero() && !at.Before(a.Expires); !a.Expired {
		a.Capabilities = a.Advertisement.Capabilities
	}
	return a
}

// readPage reads agents up to the last byte, which says whether there are more.
func readPage(r *wire.Reader) *Page {
	org, at, page := readString(r), readTime(r), &Page{Agents: []Agent{}}
	for r.Len() > 1 {
		page.Agents = append(page.Agents, readAgent(r, org, at))
	}
	if r.Bool() && len(page.Agents) > 0 {
		page.Next = page.Agents[len(page.Agents)-1].Name
	}
	return page
}

func readTime(r *wire.Reader) time.Time {
	if nanoseconds := int64(r.Uint()); nanoseconds != 0 {
		return time.Unix(0, nanoseconds).UTC()
	}
	return time.Time{}
}
