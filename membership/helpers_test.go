package membership

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

var cards = map[string]qc.PublicKey{}

// withKeys returns v with the keys of this label.
func withKeys(v chain.Validator, label string) chain.Validator {
	if cards[label].BLS == nil {
		cards[label] = qc.NewSecretKey(sha256.Sum256([]byte(label))).Public()
	}
	card := cards[label]
	v.Key, v.BLSKey, v.Possession = chain.Hex(card.Identity), card.BLS, card.Possession
	return v
}

func member(name, org string) chain.Validator {
	return withKeys(chain.Validator{Name: name, Org: org, PeerAddress: name + ":1", ClientAddress: name + ":2"}, name)
}

func joiner(name, org string) chain.Validator {
	v := member(name, org)
	v.Joining = true
	return v
}

func agent(name, org string, role chain.Role) chain.Agent {
	return chain.Agent{Name: name, Org: org, Role: role, Key: chain.Hex(chaintest.AgentKey(org + "/" + name)[32:])}
}

// founding has five validators, so a quorum is four. Organisation a runs two, and e only a follower.
func founding() *chain.Cluster {
	c := &chain.Cluster{
		Version: chain.Version, ID: qc.Hash{1}, Epoch: 1, Machine: "test/1", Limits: chain.DefaultLimits(),
		Validators: []chain.Validator{member("a1", "a"), member("a2", "a"), member("b1", "b"), member("c1", "c"), member("d1", "d")},
		Followers:  []chain.Validator{member("e1", "e")},
		Agents:     []chain.Agent{agent("worker", "a", chain.Worker)},
	}
	for _, org := range []string{"a", "b", "c", "d", "e"} {
		c.Agents = append(c.Agents, agent("admin", org, chain.Admin))
	}
	return c
}

// A world is a membership with its registry, driven as the ledger does.
type world struct {
	*Membership
	t        testing.TB
	registry *registry.Registry
	local    *chain.Cluster
	height   uint64
	room     int
}

// trusting skips the pairings, for tests that are not about them.
func trusting(*chain.Cluster) error { return nil }

func newWorld(t testing.TB, check func(*chain.Cluster) error) *world {
	return worldOf(t, founding(), check)
}

func worldOf(t testing.TB, file *chain.Cluster, check func(*chain.Cluster) error) *world {
	agents := registry.New(file, func(string, string) {})
	return &world{Membership: New(file, agents, check), t: t, registry: agents, local: file, room: 8 << 20}
}

func (w *world) send(org string, op []byte) []byte {
	w.t.Helper()
	b := w.Apply(chain.Call{Agent: &chain.Agent{Org: org, Role: chain.Admin}, Room: w.room}, op)
	if len(b) > max(w.room, chain.MinRoom) || !Owns(b) {
		w.t.Fatalf("a result of %d bytes, which starts %.8x", len(b), b)
	}
	return b
}

func decoded[T any](t testing.TB, b []byte) *T {
	t.Helper()
	v, err := DecodeResult(b)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*T)
}

func (w *world) state() *State { return decoded[State](w.t, w.send("e", ListOp())) }

func (w *world) draft(change func(*chain.Cluster)) *chain.Cluster {
	next := w.state().Next(w.local)
	change(next)
	return next
}

// want checks the proposal that a result holds.
func (w *world) want(result []byte, want string) {
	w.t.Helper()
	p := decoded[Proposal](w.t, result)
	got := fmt.Sprintf("%s %v %d/%d", p.Proposer, p.Approvals, p.Votes, p.Needed)
	if p.Accepted {
		got += " accepted"
	}
	if p.Withdrawn {
		got += " withdrawn"
	}
	if got != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}

func (w *world) refused(result []byte, kind error, text string) {
	w.t.Helper()
	_, err := DecodeResult(result)
	if _, typed := errors.AsType[*Error](err); !typed || !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		w.t.Fatalf("got %v, want %q with %q", err, kind, text)
	}
}

// finish ends a block, and goes on with a restored copy.
func (w *world) finish() *chain.Cluster {
	w.t.Helper()
	w.height++
	next := w.Finish(&chain.Block{Height: w.height, Time: int64(w.height) * 10, Hash: qc.Hash{byte(w.height)}})
	if next != nil {
		w.registry.Enter(next)
	}
	state := written(w.t, w.Snapshot())
	restored, err := Restore(bytes.NewReader(state), w.registry, w.checkKeys)
	if err != nil || restored.Size() != w.Size() || !bytes.Equal(written(w.t, restored.Snapshot()), state) {
		w.t.Fatalf("the restored copy differs: %v", err)
	}
	w.Membership = restored
	return next
}

// change has every organisation propose one change, and enters its epoch.
func (w *world) change(change func(*chain.Cluster)) {
	w.t.Helper()
	op := ProposeOp(w.draft(change))
	for _, v := range w.Cluster().Validators {
		decoded[Proposal](w.t, w.send(v.Org, op))
	}
	if w.finish() == nil {
		w.t.Fatal("the epoch did not close")
	}
}

func (w *world) ready(name string, epoch uint64) []byte {
	return w.Ready(member(name, "").Key, [][]byte{ReadyOp(epoch)})
}

func written(t testing.TB, state io.WriterTo) []byte {
	var b bytes.Buffer
	if _, err := state.WriteTo(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func follow(v ...chain.Validator) func(*chain.Cluster) {
	return func(c *chain.Cluster) { c.Followers = append(c.Followers, v...) }
}

func remove(name string) func(*chain.Cluster) {
	return func(c *chain.Cluster) {
		c.Validators = slices.DeleteFunc(c.Validators, func(v chain.Validator) bool { return v.Name == name })
	}
}

func rekey(at int, label string) func(*chain.Cluster) {
	return func(c *chain.Cluster) {
		c.Validators[at] = withKeys(c.Validators[at], label)
		c.Validators[at].Fence++
	}
}

func requestOps(n int) func(*chain.Cluster) {
	return func(c *chain.Cluster) { c.Limits.RequestOps = n }
}
