package client

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// partsInFlight keeps the parts of a large graph within what one validator takes at once.
const partsInFlight = 3

// Submit commits a graph, all or nothing. Its name is "NAME", in the agent's own
// organisation, or "ORG/NAME". The same graph again is no error; another under that name is.
func (c *Client) Submit(ctx context.Context, name string, tasks ...graph.Task) (*graph.Submitted, error) {
	return c.SubmitSpec(ctx, graph.Spec{Name: name, Tasks: tasks})
}

// A SubmitOption changes how [Client.SubmitSpec] works.
type SubmitOption func(*upload)

// OnProgress has f called before the first part of a graph is sent, and after each has arrived.
// The commit follows once all have. A small graph has no parts. Calls do not overlap, and the count may start again.
func OnProgress(f func(arrived, parts int)) SubmitOption { return func(u *upload) { u.progress = f } }

type upload struct {
	parts    [][]byte
	progress func(arrived, parts int)
}

// SubmitSpec is [Client.Submit] for a graph that may be shared with other organisations.
// A large graph travels in parts, and nothing of it is visible until all have arrived.
func (c *Client) SubmitSpec(ctx context.Context, spec graph.Spec, options ...SubmitOption) (*graph.Submitted, error) {
	ops, err := graph.SubmitOps(spec, min(graph.DefaultPartSize, c.Cluster().Limits.RequestBytes-chain.RequestOverhead-chain.OpOverhead))
	if err != nil {
		return nil, err
	}
	u := &upload{parts: ops[:len(ops)-1], progress: func(int, int) {}}
	for _, option := range options {
		option(u)
	}
	for tries := 1; ; tries++ {
		if err := c.stage(ctx, u); err != nil {
			return nil, err
		}
		submitted, err := call[graph.Submitted](ctx, c, ops[len(ops)-1])
		// Parts expire, and another submit of the same graph can use them up.
		if !errors.Is(err, graph.ErrIncomplete) || tries == 3 {
			return submitted, err
		}
	}
}

func (c *Client) stage(ctx context.Context, u *upload) error {
	var mu sync.Mutex
	arrived := 0
	u.progress(arrived, len(u.parts))
	if len(u.parts) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for _, part := range u.parts {
		group.Go(func() error {
			if _, err := call[graph.Staged](ctx, c, part); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			arrived++
			u.progress(arrived, len(u.parts))
			return nil
		})
	}
	return group.Wait()
}

// Add adds tasks, all or none, to a running graph. Unless ifRevision is zero, the
// graph must be at that revision. Adding the same tasks again changes nothing.
func (c *Client) Add(ctx context.Context, name string, ifRevision uint64, tasks ...graph.Task) (*graph.Revised, error) {
	op, err := graph.AddOp(name, tasks, ifRevision)
	if err != nil {
		return nil, err
	}
	return call[graph.Revised](ctx, c, op)
}

// Rerun runs a failed or cancelled graph again from the tasks that did not succeed.
// Unless ifRevision is zero, the graph must be at that revision, and repeating the call then changes nothing.
func (c *Client) Rerun(ctx context.Context, name string, ifRevision uint64) (*graph.Revised, error) {
	return call[graph.Revised](ctx, c, graph.RerunOp(name, ifRevision))
}
