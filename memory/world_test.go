package memory

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

const shard = "org0/notes"

// orgs has the workers of every test. Each organisation also has an admin, named after it.
var orgs = map[string]string{"a": "org0", "b": "org1", "c": "org2", "liar": "org3", "crony": "org3"}

// A world is the real ledger without consensus: each operation is a block, which the test attests.
type world struct {
	testing.TB
	mu      sync.Mutex
	blocks  *chaintest.Cluster
	signing *chaintest.Cluster // the validator epoch in force
	signers []int              // nil for the first quorum
	lineage chain.Lineage
	ledger  *ledger.Ledger
	tip     *chain.Block
	rekeys  map[string]int
	id      qc.Hash
	commits int
}

func newWorld(t testing.TB) *world { return worldOn(t, chaintest.Real(4)) }

// worldOn has one shard, which anybody may write.
func worldOn(t testing.TB, c *chaintest.Cluster) *world {
	w := &world{TB: t, blocks: c, signing: c, rekeys: map[string]int{}}
	enrol := func(name, org string, role chain.Role) {
		c.File.Agents = append(c.File.Agents, chain.Agent{Name: name, Org: org, Role: role, Key: chain.Hex(w.key(name).Public().(ed25519.PublicKey))})
	}
	for _, name := range []string{"a", "b", "c", "liar", "crony"} {
		enrol(name, orgs[name], chain.Worker)
	}
	for _, org := range []string{"org0", "org1", "org2", "org3"} {
		enrol(org, org, chain.Admin)
	}
	c.Set = c.File.SetOver(c.Set.Verifier)
	w.lineage, w.tip = chain.Lineage{{Next: c.File}}, c.Genesis()
	w.ledger = must(ledger.New(c.File, ledger.Only(graph.New)))(t)
	w.check(Create(context.Background(), w.agent("org0"), shard, "org0/*", "org1/*", "org2/*", "org3/*"))
	w.id = w.certificate().ID
	return w
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (w *world) check(err error) {
	w.Helper()
	w.want(err, nil)
}

func (w *world) want(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got the error %v, want %v", err, want)
	}
}

func (w *world) key(name string) ed25519.PrivateKey {
	return chaintest.AgentKey(fmt.Sprint(name, w.rekeys[name]))
}

func public(key ed25519.PrivateKey) anchor.Key { return anchor.Key(key.Public().(ed25519.PublicKey)) }

var (
	errUnregistered = errors.New("the key is not registered")
	errCutOff       = errors.New("the cluster is out of reach")
)

// An agent implements Ledger.
type agent struct {
	*world
	key    ed25519.PrivateKey
	cutOff bool
	during func() // runs once, between a commit and its answer
}

func (w *world) agent(name string) *agent { return &agent{world: w, key: w.key(name)} }

func (a *agent) Lineage() chain.Lineage { return a.lineage }

func (a *agent) Prove(_ context.Context, op []byte) (*chain.Receipt, error) {
	if a.cutOff {
		return nil, errCutOff
	}
	if len(op) > a.blocks.File.Limits.RequestBytes {
		return nil, chain.ErrLimit
	}
	receipt := a.commit(a.key, op)
	if during := a.during; during != nil {
		a.during = nil
		during()
	}
	if receipt.Outcome.Status != chain.Ran {
		return nil, errUnregistered
	}
	var err error
	if result := receipt.Outcome.Results[0]; anchor.Owns(result) {
		_, err = anchor.DecodeResult(result)
	} else {
		_, err = registry.DecodeResult(result)
	}
	return receipt, err
}

func (w *world) commit(key ed25519.PrivateKey, op []byte) *chain.Receipt {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commits++
	id := sha256.Sum256(fmt.Append(nil, w.commits))
	batch := w.blocks.Batch(0, chain.NewRequest(w.blocks.File.ID, key, [16]byte(id[:]), w.tip.Time+1, [][]byte{op}))
	w.tip = w.blocks.Child(w.tip, w.tip.View+1, batch)
	result := must(w.ledger.Apply(w.tip, []*chain.Batch{batch}))(w)
	history := w.ledger.History()
	return must(history.Prove(w.signing.Set, result.Record, 0, w.signing.Certify(history.Statement(), w.signers...)))(w)
}

func (w *world) inForce() trust { return trust{w.lineage[len(w.lineage)-1:], []*qc.Set{w.signing.Set}} }

// certificate returns the newest.
func (w *world) certificate() *certificate {
	_, c, err := certify(context.Background(), w.agent("org0"), w.inForce(), anchor.ReadOp(shard))
	w.check(err)
	return c
}

func (w *world) rekey(name string) {
	w.rekeys[name]++
	proof := registry.Prove(w.blocks.File.ID, orgs[name], name, w.key(name))
	must(w.agent(orgs[name]).Prove(context.Background(), registry.RekeyOp(name, proof)))(w)
}

// nextEpoch replaces the keys of the validators, and returns those of the epoch that closed.
func (w *world) nextEpoch() *chaintest.Cluster {
	old, file := w.signing, *w.signing.File
	file.Epoch++
	file.Validators = slices.Clone(file.Validators)
	slices.Reverse(file.Validators)
	file.Start = chain.Start{Height: w.tip.Height, Block: w.tip.Hash, Time: w.tip.Time, Addresses: file.Addresses()}
	keys := slices.Clone(old.Keys)
	slices.Reverse(keys)
	closing := old.Certify(file.Closing())
	w.lineage = append(slices.Clip(w.lineage), &chain.Handover{Next: &file, Signers: chain.Hex(closing.Signers), Signature: closing.Signature})
	w.signing = &chaintest.Cluster{File: &file, Set: must(file.Set())(w), Keys: keys}
	return old
}

// A peer is a replica on disk, with what it was told.
type peer struct {
	*Replica
	w      *world
	agent  *agent
	events []Event
}

// open opens a new replica. An admin's only reads.
func (w *world) open(name string, edits ...func(*Config)) *peer {
	w.Helper()
	p := &peer{w: w, agent: w.agent(name)}
	config := Config{Path: filepath.Join(w.TempDir(), "notes.db"), Shard: shard, Ledger: p.agent, Notify: func(e Event) { p.events = append(p.events, e) }}
	if orgs[name] != "" {
		config.Key = p.agent.key
	}
	for _, edit := range edits {
		edit(&config)
	}
	p.Replica = must(Open(context.Background(), config))(w)
	w.Cleanup(func() { _ = p.Close() }) // some tests break the file
	return p
}

// reopen opens the same file under the agent's present key.
func (p *peer) reopen(name string) *peer {
	p.w.Helper()
	p.w.check(p.Close())
	return p.w.open(name, func(c *Config) { c.Path = p.config.Path })
}

func (p *peer) put(key, value string) {
	p.w.Helper()
	p.w.check(p.Put(key, []byte(value)))
}

func (p *peer) sync() {
	p.w.Helper()
	p.w.check(p.Sync(context.Background()))
}

func (p *peer) everything() []byte { return must(p.Export(nil))(p.w) }

func (p *peer) pull(others ...*peer) {
	p.w.Helper()
	for _, other := range others {
		p.w.check(p.Merge(must(other.Export(p.Summary()))(p.w)))
	}
}

// sees checks a key's values, which want joins with "|".
func (p *peer) sees(key, want string) {
	p.w.Helper()
	var values []string
	for _, v := range must(p.Get(key))(p.w) {
		values = append(values, string(v.Value))
	}
	if got := strings.Join(values, "|"); got != want {
		p.w.Fatalf("%q is %q, want %q", key, got, want)
	}
}

func (p *peer) told(want ...Event) {
	p.w.Helper()
	if !slices.Equal(p.events, want) {
		p.w.Fatalf("it was told %v, want %v", p.events, want)
	}
	p.events = nil
}

// tip names the last entry of the replica's own log.
func (p *peer) tip() anchor.Mark {
	l := p.state.logs[p.state.self]
	return l.mark(l.held())
}

// A pen signs whatever it is told to.
type pen struct {
	*agent
	head anchor.Mark
}

func (w *world) pen(name string) *pen {
	p := &pen{w.agent(name), anchor.Origin(w.id, public(w.key(name)))}
	must(p.Prove(context.Background(), anchor.JoinOp(shard)))(w)
	return p
}

func (p *pen) write(key, value string, clock ...anchor.Mark) *entry {
	slices.SortFunc(clock, anchor.CompareMarks)
	e := &entry{key: key, value: []byte(value), digest: sha256.Sum256([]byte(value))}
	e.Entry = anchor.NewEntry(p.id, p.key, p.head, e.content(), clock)
	p.head = e.Mark
	return e
}

func (p *pen) anchor(entries ...*entry) error {
	var run []*anchor.Entry
	for _, e := range entries {
		run = append(run, &e.Entry)
	}
	_, err := p.Prove(context.Background(), anchor.ExtendOp(shard, run))
	return err
}

// bundle packs any entries with any certificate, or none.
func (w *world) bundle(cert []byte, entries ...*entry) []byte {
	b := wire.AppendInt(wire.AppendBytes(appendHandovers(appendHeader(tagBundle, w.id), nil), cert), len(entries))
	for _, e := range entries {
		b = e.append(append(append(b, e.Writer[:]...), 0, 1))
	}
	return b
}

func (w *world) fresh(entries ...*entry) []byte { return w.bundle(w.certificate().encoded, entries...) }
