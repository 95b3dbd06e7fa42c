package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// A Claim is the right to work on one task until its lease runs out.
type Claim = graph.Claim

// Submit commits a graph, all or nothing. Its name is "NAME", in the agent's own
// organisation, or "ORG/NAME". The same graph again is no error; another under that name is.
func (c *Client) Submit(ctx context.Context, name string, tasks ...graph.Task) (*graph.Submitted, error) {
	op, err := graph.SubmitOp(name, tasks)
	if err != nil {
		return nil, err
	}
	return call[graph.Submitted](ctx, c, op)
}

// Claim takes up to limit ready tasks, which may be none. [Client.Work] does this in a loop.
func (c *Client) Claim(ctx context.Context, from graph.Filter, limit int) ([]Claim, error) {
	result, err := call[graph.Claims](ctx, c, graph.ClaimOp(from, limit))
	if err != nil {
		return nil, err
	}
	return result.Claims, nil
}

// Complete ends a claimed attempt with success. Repeated with the same token, it changes nothing.
func (c *Client) Complete(ctx context.Context, name, task string, token uint64, result []byte) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.CompleteOp(name, task, token, result))
}

// Fail ends a claimed attempt with failure. The task is tried again while it has
// attempts left, unless cause is [Permanent].
func (c *Client) Fail(ctx context.Context, name, task string, token uint64, cause error) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, failOp(name, task, token, cause))
}

// Renew starts a claimed attempt's lease afresh.
func (c *Client) Renew(ctx context.Context, name, task string, token uint64) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.RenewOp(name, task, token))
}

// Cancel cancels a task, or the whole graph if task is empty.
func (c *Client) Cancel(ctx context.Context, name, task string) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.CancelOp(name, task))
}

// Graph reads a graph through the log, so it sees every write that has been acknowledged.
func (c *Client) Graph(ctx context.Context, name string) (*graph.Summary, error) {
	return call[graph.Summary](ctx, c, graph.GetGraphOp(name))
}

// Task reads a task through the log, so it sees every write that has been acknowledged.
func (c *Client) Task(ctx context.Context, name, task string) (*graph.TaskInfo, error) {
	return call[graph.TaskInfo](ctx, c, graph.GetTaskOp(name, task))
}

// Receipt reads a task, or the graph if task is empty, and returns verified proof
// of the answer and of nothing else. [graph.DecodeResult] reads its one result.
func (c *Client) Receipt(ctx context.Context, name, task string) (*chain.Receipt, error) {
	op := graph.GetGraphOp(name)
	if task != "" {
		op = graph.GetTaskOp(name, task)
	}
	if err := c.check(ctx, op); err != nil {
		return nil, err
	}
	receipt, err := c.order(ctx, [][]byte{op}, true, new(complaints))
	if err != nil {
		return nil, err
	}
	if _, err := graph.DecodeResult(receipt.Outcome.Results[0]); err != nil {
		return nil, err
	}
	return receipt, nil
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks a task's failure as one that no further attempt can mend.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

func failOp(name, task string, token uint64, cause error) []byte {
	if cause == nil {
		return graph.FailOp(name, task, token, "", false)
	}
	_, final := errors.AsType[permanent](cause)
	return graph.FailOp(name, task, token, cause.Error(), final)
}

// call runs one operation through the log.
func call[T any](ctx context.Context, c *Client, op []byte) (*T, error) {
	result, err := decode[T](c.start(ctx, op).wait(ctx))
	if errors.Is(err, graph.ErrNoRoom) {
		// The others in its request took the room, and it changed nothing. Alone it fits.
		receipt, err := c.order(ctx, [][]byte{op}, false, new(complaints))
		if err != nil {
			return nil, err
		}
		return decode[T](receipt.Outcome.Results[0], nil)
	}
	return result, err
}

func decode[T any](encoded []byte, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	result, err := graph.DecodeResult(encoded)
	if err != nil {
		return nil, err
	}
	typed, ok := result.(*T)
	if !ok {
		return nil, fmt.Errorf("the answer is a %T, not a %T", result, typed)
	}
	return typed, nil
}
