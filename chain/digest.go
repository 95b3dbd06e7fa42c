package chain

import (
	"crypto/sha256"
	"math"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Digest returns the epoch's digest: the hash of all in the file but the addresses and proofs of possession.
func (c *Cluster) Digest() qc.Hash { return sha256.Sum256(c.appendAgreed(nil)) }

// Addresses returns the hash of what [Cluster.Digest] leaves out.
func (c *Cluster) Addresses() qc.Hash { return sha256.Sum256(c.appendHints([]byte{tagHandover})) }

// MarshalBinary implements [encoding.BinaryMarshaler].
func (c *Cluster) MarshalBinary() ([]byte, error) { return c.appendHints(c.appendAgreed(nil)), nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It validates nothing, and keeps no reference to data.
func (c *Cluster) UnmarshalBinary(data []byte) error { return wire.Decode("cluster", data, c.read) }

func (c *Cluster) appendAgreed(b []byte) []byte {
	b = append(append(b, tagEpoch, Version), c.ID[:]...)
	b = wire.AppendBytes(wire.AppendUint(b, c.Epoch), c.Machine)
	s := &c.Start
	b = wire.AppendUint(wire.AppendUint(b, s.Height), uint64(s.Time))
	b = append(append(append(b, s.Block[:]...), s.Addresses[:]...), s.State[:]...)
	counts, amounts := c.Limits.fields()
	for _, v := range counts {
		b = wire.AppendInt(b, *v)
	}
	for _, v := range amounts {
		b = wire.AppendUint(b, uint64(*v))
	}
	for _, members := range [][]Validator{c.Validators, c.Followers} {
		b = wire.AppendInt(b, len(members))
		for _, v := range members {
			b = appendTexts(b, v.Name, v.Org, string(v.Key), string(v.BLSKey))
			b = wire.AppendBool(wire.AppendUint(b, v.Fence), v.Joining)
		}
	}
	b = wire.AppendInt(b, len(c.Agents))
	for _, a := range c.Agents {
		b = appendTexts(b, a.Name, a.Org, string(a.Role), string(a.Key))
		b = appendTexts(wire.AppendInt(b, len(a.Capabilities)), a.Capabilities...)
	}
	return b
}

func (c *Cluster) appendHints(b []byte) []byte {
	for _, v := range c.Members() {
		b = appendTexts(b, v.PeerAddress, v.ClientAddress, string(v.Possession))
	}
	return b
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = wire.AppendBytes(b, text)
	}
	return b
}

func (c *Cluster) read(r *wire.Reader) {
	text := func() string { return string(r.Bytes()) }
	readHeader(r, tagEpoch)
	*c = Cluster{Version: Version}
	r.Fill(c.ID[:])
	c.Epoch, c.Machine = r.Uint(), text()
	s := &c.Start
	s.Height, s.Time = r.Uint(), readTime(r)
	r.Fill(s.Block[:])
	r.Fill(s.Addresses[:])
	r.Fill(s.State[:])
	counts, amounts := c.Limits.fields()
	for _, v := range counts {
		*v = r.Int(math.MaxInt32)
	}
	for _, v := range amounts {
		*v = readTime(r)
	}
	both := []*[]Validator{&c.Validators, &c.Followers}
	const smallestMember, smallestAgent = 9, 32
	for _, members := range both {
		for range r.Count(qc.MaxValidators, smallestMember) {
			*members = append(*members, Validator{Name: text(), Org: text(), Key: Hex(text()), BLSKey: Hex(text()), Fence: r.Uint(), Joining: r.Bool()})
		}
	}
	c.Agents = make([]Agent, r.Count(math.MaxInt32, smallestAgent))
	for i := range c.Agents {
		a := Agent{Name: text(), Org: text(), Role: Role(text()), Key: Hex(text())}
		for range r.Count(MaxCapabilities, 2) {
			a.Capabilities = append(a.Capabilities, text())
		}
		c.Agents[i] = a
	}
	for _, members := range both {
		for i := range *members {
			v := &(*members)[i]
			v.PeerAddress, v.ClientAddress, v.Possession = text(), text(), Hex(text())
		}
	}
}
