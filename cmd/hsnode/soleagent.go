package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
	"github.com/hotgraph/hotgraph/registry"
)

// A soleAgent is the one agent of run, which owns the graph and works all of it.
type soleAgent struct {
	org, name    string
	capabilities map[string]bool
}

// newSoleAgent fits an agent to a graph. Its organisation is the one in the graph's name, or else the first in a need.
func newSoleAgent(file *graphfile.File) (*soleAgent, error) {
	a := &soleAgent{capabilities: map[string]bool{}}
	if org, _, named := strings.Cut(file.Name, "/"); named {
		a.org = org
	}
	for _, task := range file.Tasks {
		if err := a.take(task.ID, task.Needs); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// take gives the agent what a task needs, unless that is another organisation's to give.
func (a *soleAgent) take(task string, needs []string) error {
	for _, need := range needs {
		name := need
		if issuer, rest, qualified := strings.Cut(need, "/"); qualified {
			if a.org, name = cmp.Or(a.org, issuer), rest; issuer != a.org {
				return fmt.Errorf("task %s needs %s, which only an agent of %s can have, and run's one agent is of %s: "+
					"use 'hsnode dev', with a worker for each organisation", word(task), word(need), word(issuer), word(a.org))
			}
		}
		a.capabilities[name] = true
	}
	return nil
}

// enrol makes it the cluster's first admin, and the only agent.
func (a *soleAgent) enrol(cluster *chain.Cluster) {
	cluster.Agents = cluster.Agents[:1]
	admin := &cluster.Agents[0]
	a.org, a.name = cmp.Or(a.org, admin.Org), admin.Name
	admin.Org, admin.Capabilities = a.org, slices.Sorted(maps.Keys(a.capabilities))
}

// keepUp meets the needs of tasks that the graph gains, until ctx ends or one cannot be met.
func (a *soleAgent) keepUp(ctx context.Context, s *session, name string) error {
	for pause(ctx, lookEvery) {
		if err := a.unstick(ctx, s, name); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// unstick looks at one ready task if none is running, and advertises what that needs.
func (a *soleAgent) unstick(ctx context.Context, s *session, name string) error {
	summary, err := s.Peek(ctx, name)
	if err != nil || summary.Counts[graph.Running] > 0 || summary.Counts[graph.Ready] == 0 {
		return err
	}
	ready, _, err := s.tasks(ctx, name, graph.TaskFilter{State: graph.Ready}, paging{limit: 1})
	if err != nil || len(ready) == 0 {
		return err
	}
	info, err := s.task(ctx, name, ready[0].Task)
	if err != nil {
		return err
	}
	had := len(a.capabilities)
	if err := a.take(info.Task, info.Needs); err != nil || len(a.capabilities) == had {
		return err
	}
	_, err = s.advertise(ctx, a.name, registry.Advertisement{Capabilities: slices.Sorted(maps.Keys(a.capabilities)), TTL: registry.MaxTTL})
	return err
}
