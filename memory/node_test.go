package memory

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

// modelWorld spares the pairings. Its replicas can only be nodes.
func modelWorld(t testing.TB) *world { return worldOn(t, chaintest.Model(4)) }

// A node is a replica's state without its lock, and with a map for its file.
type node struct {
	*state
	*agent
	stored map[string][]byte
}

func (w *world) node(name string) *node {
	n := &node{agent: w.agent(name), stored: map[string][]byte{}}
	t, c, err := certify(context.Background(), n.agent, w.inForce(), anchor.JoinOp(shard))
	w.check(err)
	n.state = newState(t, c, public(n.key), DefaultWriterBytes)
	return n
}

func (s *state) take(bundle []byte) error {
	v, err := verifyBundle(s.trust, s.cert.ID, bundle)
	if err != nil {
		return err
	}
	return s.merge(v)
}

func (n *node) pull(other *node) error {
	have := must(parseSummary(n.id, n.summary()))(n.world)
	if c := other.trust.newer(have.cert, other.cert); c != nil {
		n.check(other.merge(&verified{cert: c}))
	}
	return n.take(other.export(have))
}

func (n *node) run(op []byte) error {
	_, c, err := certify(context.Background(), n.agent, n.trust, op)
	if err != nil {
		return err
	}
	return n.merge(&verified{cert: c})
}

func (n *node) sync() error {
	for p := (plan{maxBytes: 1000}); ; {
		op, err := p.next(n.state)
		if op == nil {
			return err
		}
		if err := n.run(op); err != nil {
			if p.stale = isSetback(err); !p.stale {
				return err
			}
		}
	}
}

func (n *node) restart() {
	for _, r := range n.changes() {
		if n.stored[string(r.key)] = r.value; r.value == nil {
			delete(n.stored, string(r.key))
		}
	}
	n.state = must(restore(inOrder(n.stored), n.self, DefaultWriterBytes))(n.world)
}

func inOrder(stored map[string][]byte) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			if !yield(record{[]byte(key), stored[key]}, nil) {
				return
			}
		}
	}
}

// views describes what a reader of the replica would see.
func views(s *state) string {
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s.registers)) {
		for _, e := range s.view(key, nil) {
			b.WriteString(describe(e))
		}
	}
	return b.String()
}

func describe(e *entry) string { return fmt.Sprintf("%s=%q@%s ", e.key, e.value, e.Hash.Short()) }
