package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// A cluster is hotgraph as a [trial.System]. Its last validator is the one that is killed, or lies.
type cluster struct {
	plan
	say   func(string)
	files int // how many a process may have open

	net    *localnet.Net
	middle *liar.Middle // nil without a liar
	agents []ed25519.PrivateKey
	killed atomic.Bool
	callers

	// If there are hosts, net holds only the validators of this process, and observer reaches all.
	hosts    []host
	observer *client.Client
}

// raiseQuotas is the only departure from a new cluster's settings.
func raiseQuotas(cluster *chain.Cluster) {
	cluster.Limits.RepeatBytes = math.MaxInt32
	cluster.Limits.OrgBytes = 1 << 50
}

func (c *cluster) trial() trial.Trial {
	return trial.Trial{Plan: c.Plan, Start: c.start, Progress: c.say, Awaited: c.awaitLies}
}

func (c *cluster) start(ctx context.Context, links *wan.Network) (_ trial.System, err error) {
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	if each := c.fitting(c.files); each < c.Nodes {
		err = c.spread(ctx, each)
	} else {
		err = c.gather(ctx, links)
	}
	if err == nil {
		err = c.connect(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// gather starts all validators in this process.
func (c *cluster) gather(ctx context.Context, links *wan.Network) (err error) {
	if c.net, err = localnet.Create(ctx, c.Dir, c.Nodes, nil, c.edit); err != nil {
		return err
	}
	switch {
	case c.Liar != "":
		err = c.corrupt(ctx)
	case links != nil:
		err = reroute(ctx, c.net, links.Route)
	}
	if err != nil {
		return err
	}
	return c.net.Connected(ctx)
}

// edit makes the cluster file of the trial, with an agent for each caller that signs for itself.
func (c *cluster) edit(file *chain.Cluster) {
	raiseQuotas(file)
	for i := 0; c.Signed && i < c.Callers; i++ {
		key := trial.NewKey()
		c.agents = append(c.agents, key)
		file.Agents = append(file.Agents, chain.Agent{
			Name: "agent" + strconv.Itoa(i), Org: file.Validators[0].Org, Role: chain.Submitter, Key: chain.Hex(key.Public().(ed25519.PublicKey)),
		})
	}
}

func (c *cluster) Kill() error {
	c.killed.Store(true)
	return c.net.Stop(c.Nodes - 1)
}

// sound asks the validators that run, and do not lie, where they stand.
func (c *cluster) sound(ctx context.Context) []client.Status {
	if c.observer != nil {
		return c.observer.Status(ctx)
	}
	var all []client.Status
	for i, node := range c.net.Nodes {
		if node != nil && (!c.lying() || i < c.Nodes-1) {
			asker := node.Client(c.net.Admin)
			all = append(all, asker.Status(ctx)...)
			asker.Close()
		}
	}
	return all
}

func (c *cluster) Check(ctx context.Context, _ int64) (trial.Findings, error) {
	end, err := agreement(ctx, func() []client.Status { return c.sound(ctx) })
	found := trial.Findings{Height: end.Height, Digest: end.Digest.String(), Elsewhere: c.Nodes - len(c.net.Nodes)}
	if err != nil || c.middle == nil {
		return found, err
	}
	var culprits []string
	if found.Lies = c.middle.Lies(); c.Liar == liar.Equivocates {
		culprits = c.net.Cluster.Names([]int{c.Nodes - 1})
	}
	return found, trial.Await(ctx, func() error {
		for _, s := range c.sound(ctx) {
			if !slices.Equal(s.Culprits, culprits) {
				return fmt.Errorf("%s has evidence against %q, and should have against %q", s.Name, s.Culprits, culprits)
			}
		}
		return nil
	})
}

func (c *cluster) Close() error {
	for _, one := range c.clients {
		one.Close()
	}
	if c.observer != nil {
		c.observer.Close()
	}
	var errs []error
	if c.net != nil {
		errs = append(errs, c.net.Close())
	}
	if c.middle != nil {
		errs = append(errs, c.middle.Close())
	}
	for _, h := range c.hosts {
		errs = append(errs, h.stop())
	}
	return errors.Join(errs...)
}
