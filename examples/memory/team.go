package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"path/filepath"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/memory"
	"github.com/hotgraph/hotgraph/registry"
)

type team struct {
	dir    string
	out    io.Writer
	node   *hotgraph.Node
	admin  *client.Client
	agents []*agent
}

type agent struct {
	name   string
	client *client.Client
	notes  *memory.Replica
}

// work claims a task, notes a finding, and anchors that before it reports the task as done.
func (t *team) work(ctx context.Context, a *agent, finding string) error {
	claims, err := a.client.Claim(ctx, graph.Filter{Graph: "outage"}, 1)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := a.notes.Put("cause", []byte(finding)); err != nil {
			return err
		}
		if err := a.notes.Sync(ctx); err != nil {
			return err
		}
		if _, err := a.client.Complete(ctx, claim.Graph, claim.Task, claim.Token, nil); err != nil {
			return err
		}
		fmt.Fprintf(t.out, "%s works on %s and notes %q\n", a.name, claim.Task, finding)
	}
	return nil
}

// listen gives a what the others know. The cluster takes no part.
func (t *team) listen(a *agent, others ...*agent) error {
	for _, other := range others {
		bundle, err := other.notes.Export(a.notes.Summary())
		if err != nil {
			return err
		}
		if err := a.notes.Merge(bundle); err != nil {
			return err
		}
	}
	versions, err := a.notes.Get("cause")
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%s reads", a.name)
	for _, v := range versions {
		fmt.Fprintf(t.out, " %q (%s)", v.Value, v.Writer)
	}
	fmt.Fprintln(t.out)
	return nil
}

func (t *team) hire(ctx context.Context, agents ...*agent) error {
	for _, a := range agents {
		err := t.start(ctx, a, func(key registry.Proof) (*registry.Change, error) {
			return t.admin.AddAgent(ctx, a.name, chain.Worker, key)
		})
		if err != nil {
			return err
		}
		t.agents = append(t.agents, a)
	}
	return nil
}

func (t *team) rekey(ctx context.Context, a *agent) error {
	fmt.Fprintf(t.out, "%s is re-keyed\n", a.name)
	a.client.Close()
	if err := a.notes.Close(); err != nil {
		return err
	}
	return t.start(ctx, a, func(key registry.Proof) (*registry.Change, error) { return t.admin.RekeyAgent(ctx, a.name, key) })
}

// start registers a new key for an agent, and opens the agent's file with it.
func (t *team) start(ctx context.Context, a *agent, register func(registry.Proof) (*registry.Change, error)) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	if _, err := register(registry.Prove(t.admin.Cluster().ID, "org0", a.name, key)); err != nil {
		return err
	}
	a.client = t.node.Client(key)
	notes, err := memory.Open(ctx, memory.Config{
		Path: filepath.Join(t.dir, a.name+".db"), Shard: "findings", Ledger: a.client, Key: key,
		Notify: func(event memory.Event) { fmt.Fprintf(t.out, "%s learns that %v\n", a.name, event) },
	})
	if err == nil {
		a.notes = notes
	}
	return err
}

func (t *team) close() {
	for _, a := range t.agents {
		a.notes.Close()
		a.client.Close()
	}
	t.admin.Close()
}
