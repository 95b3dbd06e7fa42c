package client

import (
	"context"
	"errors"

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

// SubmitSpec is [Client.Submit] for a graph that may be shared with other organisations.
// A large graph travels in parts, and nothing of it is visible until all have arrived.
func (c *Client) SubmitSpec(ctx context.Context, spec graph.Spec) (*graph.Submitted, error) {
	ops, err := graph.SubmitOps(spec, min(graph.DefaultPartSize, c.cluster.Limits.RequestBytes-chain.RequestOverhead-chain.OpOverhead))
	if err != nil {
		return nil, err
	}
	parts, last := ops[:len(ops)-1], ops[len(ops)-1]
	for tries := 1; ; tries++ {
		if err := c.stage(ctx, parts); err != nil {
			return nil, err
		}
		submitted, err := call[graph.Submitted](ctx, c, last)
		// Parts expire, and another submit of the same graph can use them up.
		if !errors.Is(err, graph.ErrIncomplete) || tries == 3 {
			return submitted, err
		}
	}
}

func (c *Client) stage(ctx context.Context, parts [][]byte) error {
	if len(parts) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for _, part := range parts {
		group.Go(func() error {
			_, err := call[graph.Staged](ctx, c, part)
			return err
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
