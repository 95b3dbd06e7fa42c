package anchor_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

const shard = "org0/notes"

// A bench is shards with the part of a registry that they need. An agent's role is its name, or else worker.
type bench struct {
	testing.TB
	*anchor.Shards
	epochs map[string]uint64
	height uint64
	id     qc.Hash
}

// newBench has one shard, which org0/a, org0/b and org1/c have joined.
func newBench(t testing.TB) *bench {
	b := &bench{TB: t, epochs: map[string]uint64{}}
	b.Shards = anchor.New(b.epochOf)
	b.id = b.ok("org0/submitter", anchor.CreateOp("notes", "org0/*", "org1/c")).ID
	for _, agent := range []string{"org0/a", "org0/b", "org1/c"} {
		b.ok(agent, anchor.JoinOp(shard))
	}
	return b
}

func (b *bench) epochOf(org, name string) uint64 { return b.epochs[org+"/"+name] }

func (b *bench) key(agent string) ed25519.PrivateKey {
	return chaintest.AgentKey(fmt.Sprint(agent, b.epochs[agent]))
}

func (b *bench) rekey(agent string) {
	b.epochs[agent]++
	org, name, _ := strings.Cut(agent, "/")
	b.Fence(org, name)
}

func (b *bench) call(agent string) chain.Call {
	org, name, _ := strings.Cut(agent, "/")
	role := chain.Role(name)
	if !role.Valid() {
		role = chain.Worker
	}
	key := chain.Hex(b.key(agent).Public().(ed25519.PublicKey))
	return chain.Call{Agent: &chain.Agent{Org: org, Name: name, Role: role, Key: key}, Room: 1 << 20, Ordered: true}
}

func (b *bench) nextBlock() {
	b.height++
	b.Advance(qc.Hash{1}, b.height)
}

func (b *bench) ok(agent string, op []byte) *anchor.Frontier {
	b.Helper()
	b.nextBlock()
	f, err := anchor.DecodeResult(b.Apply(b.call(agent), op))
	if err != nil {
		b.Fatal(err)
	}
	return f
}

// refused also checks that nothing has changed.
func (b *bench) refused(agent string, op []byte, want error) {
	b.Helper()
	b.nextBlock()
	before := b.snapshot()
	if _, err := anchor.DecodeResult(b.Apply(b.call(agent), op)); !errors.Is(err, want) {
		b.Fatalf("got %v, want %v", err, want)
	}
	if !bytes.Equal(before, b.snapshot()) {
		b.Fatal("a refusal changed the state")
	}
}

func (b *bench) snapshot() []byte {
	var out bytes.Buffer
	if _, err := b.Snapshot().WriteTo(&out); err != nil {
		b.Fatal(err)
	}
	return out.Bytes()
}

func (b *bench) frontier() *anchor.Frontier { return b.ok("org0/reader", anchor.ReadOp(shard)) }

// A history is a writer's log.
type history struct {
	shard   qc.Hash
	key     ed25519.PrivateKey
	entries []*anchor.Entry
}

func (b *bench) history(agent string) history { return history{shard: b.id, key: b.key(agent)} }

func (h history) head() anchor.Mark {
	if len(h.entries) == 0 {
		return anchor.Origin(h.shard, anchor.Key(h.key.Public().(ed25519.PublicKey)))
	}
	return h.entries[len(h.entries)-1].Mark
}

// then returns the history with one more entry.
func (h history) then(content byte, clock ...anchor.Mark) history {
	slices.SortFunc(clock, anchor.CompareMarks)
	h.entries = append(slices.Clip(h.entries), new(anchor.NewEntry(h.shard, h.key, h.head(), qc.Hash{content}, clock)))
	return h
}

// inflated is a component that its owner never signed.
func inflated(m anchor.Mark) anchor.Mark {
	m.Counter++
	return m
}
