package client_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
	"github.com/hotgraph/hotgraph/registry"
)

// longLease is one that no test outlasts.
const longLease = time.Hour

// A side is four real validators, and one of the two ways to reach them.
type side struct {
	*localnet.Net
	t      *testing.T
	ctx    context.Context
	remote bool
	// admin is that of org0.
	admin *client.Client
}

// bothSides runs a test with embedded clients and with remote ones. edit, unless nil, changes the cluster file.
func bothSides(t *testing.T, edit func(*chain.Cluster), test func(*testing.T, *side)) {
	t.Parallel()
	for name, remote := range map[string]bool{"embedded": false, "remote": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSide(t, remote, edit))
		})
	}
}

func newSide(t *testing.T, remote bool, edit func(*chain.Cluster)) *side {
	s := &side{t: t, ctx: deadline(t), remote: remote}
	s.Net = must(localnet.Create(s.ctx, t.TempDir(), 4, nil, edit))(t)
	t.Cleanup(func() { s.ok(s.Close()) })
	s.admin = s.as(s.Admin)
	return s
}

func (s *side) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// as returns a client with a key. An embedded one is on the first validator.
func (s *side) as(key ed25519.PrivateKey) *client.Client {
	if s.remote {
		return s.dial(s.Cluster, key)
	}
	c := s.Nodes[0].Client(key)
	s.t.Cleanup(c.Close)
	return c
}

func (s *side) dial(cluster *chain.Cluster, key ed25519.PrivateKey) *client.Client {
	c := must(client.Dial(s.ctx, cluster, key))(s.t)
	s.t.Cleanup(c.Close)
	return c
}

func (s *side) adminOf(org int) *client.Client {
	return s.as(must(client.LoadKey(filepath.Join(s.Dir, home.AdminKeyOf(org))))(s.t))
}

// proof lets an agent of org0 have the test key of that label.
func (s *side) proof(name, label string) registry.Proof {
	return registry.Prove(s.Cluster.ID, "org0", name, chaintest.AgentKey(label))
}

// hire adds a worker to org0, and returns its client.
func (s *side) hire(name string) *client.Client {
	must(s.admin.AddAgent(s.ctx, name, chain.Worker, s.proof(name, name)))(s.t)
	return s.as(chaintest.AgentKey(name))
}

// claims requires that a claim of all that is ready gets this many tasks.
func (s *side) claims(c *client.Client, want int) []client.Claim {
	s.t.Helper()
	claims := must(c.Claim(s.ctx, graph.Filter{}, graph.MaxClaim))(s.t)
	if len(claims) != want {
		s.t.Fatalf("claimed %+v, want %d", claims, want)
	}
	return claims
}

// events returns all of the graph g's, once it has ended.
func (s *side) events() (events []graph.Event) {
	for event, err := range s.admin.Watch(s.ctx, "g", "") {
		s.ok(err)
		events = append(events, event)
	}
	return events
}

// entered counts how often a task entered a state.
func entered(events []graph.Event, task string, state graph.State) (n int) {
	for _, event := range events {
		if event.Task == task && event.State == state {
			n++
		}
	}
	return n
}

func (s *side) until(what string, holds func() bool) {
	s.t.Helper()
	for !holds() {
		if s.ctx.Err() != nil {
			s.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// briefly bounds a call that can get no answer.
func (s *side) briefly() context.Context {
	ctx, cancel := context.WithTimeout(s.ctx, 300*time.Millisecond)
	s.t.Cleanup(cancel)
	return ctx
}

// refused is must for a call that is to fail with an error of some kind. It returns the message.
func refused[T any](_ T, err error) func(*testing.T, error) string {
	return func(t *testing.T, kind error) string {
		t.Helper()
		if !errors.Is(err, kind) {
			t.Fatalf("got %v, want %v", err, kind)
		}
		return err.Error()
	}
}
