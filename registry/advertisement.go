package registry

import (
	"crypto/sha256"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// An Advertisement is what an organisation says of one of its agents in one epoch.
type Advertisement struct {
	// Epoch is chosen by the organisation, and must rise. Epoch 0 is the cluster
	// file's capabilities, or none, and never expires.
	Epoch uint64 `json:"epoch"`
	// Capabilities are a set, issued by the agent's organisation. Results have them
	// sorted, and without "ORG/" in front.
	Capabilities []string `json:"capabilities"`
	// Endpoint says where the agent is reached. It is any text, and nothing here dials it.
	Endpoint string `json:"endpoint,omitempty"`
	// TTL counts from the time of the block that commits the advertisement.
	TTL time.Duration `json:"ttl_ns"`
}

// A Conflict is a pair of different advertisements for one agent and epoch, of which the second was refused.
type Conflict struct {
	Epoch uint64 `json:"epoch"`
	// Held and Offered are the two advertisements' digests.
	Held    qc.Hash `json:"held"`
	Offered qc.Hash `json:"offered"`
	// By is the admin who offered the second, without "ORG/" in front.
	By string `json:"by"`
}

// Digest identifies an advertisement as results have it.
func (a Advertisement) Digest() qc.Hash {
	return sha256.Sum256(a.append([]byte{opAdvertise, chain.Version}))
}

// normalise checks an advertisement for an agent of org, and brings equal ones to one form.
func (a *Advertisement) normalise(org string) *refusal {
	if a.Epoch == 0 {
		return &refusal{cause: epochZero}
	}
	if no := ttlField.check(int64(a.TTL)); no != nil {
		return no
	}
	if no := endpointField.check(int64(len(a.Endpoint))); no != nil {
		return no
	}
	if !utf8.ValidString(a.Endpoint) {
		return &refusal{cause: badEndpoint, text: a.Endpoint}
	}
	for i, full := range a.Capabilities {
		issuer, name, no := splitCapability(org, full)
		if no != nil {
			return no
		}
		if issuer != org {
			return &refusal{cause: foreignCapability, text: full}
		}
		a.Capabilities[i] = name
	}
	a.Capabilities = sortedSet(a.Capabilities)
	return nil
}

// sortedSet returns a new slice, which has no room for the repeats that it drops.
func sortedSet(names []string) []string {
	return slices.Clone(slices.Compact(slices.Sorted(slices.Values(names))))
}

// size is what the advertisement counts against [MaxAdvertised].
func (a Advertisement) size() int {
	size := len(a.Endpoint)
	for _, name := range a.Capabilities {
		size += CapabilityOverhead + len(name)
	}
	return size
}

func (a Advertisement) append(b []byte) []byte {
	b = wire.AppendInt(b, len(a.Capabilities))
	for _, name := range a.Capabilities {
		b = wire.AppendBytes(b, name)
	}
	return wire.AppendUint(wire.AppendUint(wire.AppendBytes(b, a.Endpoint), a.Epoch), uint64(a.TTL))
}

func (a *Advertisement) read(r *wire.Reader) {
	a.Capabilities = make([]string, r.Count(chain.MaxCapabilities, 1))
	for i := range a.Capabilities {
		a.Capabilities[i] = readString(r)
	}
	a.Endpoint, a.Epoch, a.TTL = readString(r), r.Uint(), time.Duration(r.Uint())
}

func (c *Conflict) append(b []byte) []byte {
	if b = wire.AppendBool(b, c != nil); c == nil {
		return b
	}
	b = append(append(wire.AppendUint(b, c.Epoch), c.Held[:]...), c.Offered[:]...)
	return wire.AppendBytes(b, c.By)
}

func readConflict(r *wire.Reader) *Conflict {
	if !r.Bool() {
		return nil
	}
	c := &Conflict{Epoch: r.Uint()}
	r.Fill(c.Held[:])
	r.Fill(c.Offered[:])
	c.By = readString(r)
	return c
}
