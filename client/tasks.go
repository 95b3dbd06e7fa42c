package client

import (
	"context"
	"errors"

	"github.com/hotgraph/hotgraph/graph"
)

// Claim takes up to limit ready tasks, which may be none. [Client.Work] does this in a loop.
func (c *Client) Claim(ctx context.Context, from graph.Filter, limit int) ([]Claim, error) {
	result, err := call[graph.Claims](ctx, c, graph.ClaimOp(from, limit))
	if err != nil {
		return nil, err
	}
	claims := make([]Claim, len(result.Claims))
	for i, claim := range result.Claims {
		claims[i] = Claim{Claim: claim, client: c}
	}
	return claims, nil
}

// Complete ends a claimed attempt with success. Repeated with the same token, it changes nothing.
func (c *Client) Complete(ctx context.Context, name, task string, token uint64, result []byte) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.CompleteOp(name, task, token, result))
}

// A Completion is the arguments of [Client.Complete].
type Completion struct {
	Graph, Task string
	Token       uint64
	Result      []byte
}

// CompleteAll is [Client.Complete] for many attempts, at less cost than a goroutine for each. Each succeeds or
// fails alone. errs is nil if all succeed, and otherwise has an entry for each, as done always has.
func (c *Client) CompleteAll(ctx context.Context, all ...Completion) (done []*graph.Transition, errs []error) {
	tickets := make([]ticket, len(all))
	for i, one := range all {
		tickets[i] = c.queue(ctx, graph.CompleteOp(one.Graph, one.Task, one.Token, one.Result)).start()
	}
	done = make([]*graph.Transition, len(all))
	for i, t := range tickets {
		var err error
		// A completion walks no graph and has a small result, so it never has to be sent again.
		if done[i], err = decode[graph.Transition](t.wait(ctx)); err == nil {
			continue
		}
		if errs == nil {
			errs = make([]error, len(all))
		}
		errs[i] = err
	}
	return done, errs
}

// Spawn is [Client.Complete] that also adds tasks, in the same commit. Whatever waits for the task waits for them too.
func (c *Client) Spawn(ctx context.Context, name, task string, token uint64, result []byte, tasks ...graph.Task) (*graph.Transition, error) {
	op, err := graph.SpawnOp(name, task, token, result, tasks)
	if err != nil {
		return nil, err
	}
	return call[graph.Transition](ctx, c, op)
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

// Checkpoint saves data for the task's later attempts to receive in their claims.
func (c *Client) Checkpoint(ctx context.Context, name, task string, token uint64, data []byte) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.CheckpointOp(name, task, token, data))
}

// Cancel cancels a task, or the whole graph if task is empty.
func (c *Client) Cancel(ctx context.Context, name, task string) (*graph.Transition, error) {
	return call[graph.Transition](ctx, c, graph.CancelOp(name, task))
}

// Delete deletes a graph that has ended, with its results and events, and gives its
// quota back. It is no error if there is no such graph.
func (c *Client) Delete(ctx context.Context, name string) (*graph.Deletion, error) {
	return call[graph.Deletion](ctx, c, graph.DeleteOp(name))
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
	reason, final := describe(cause)
	return graph.FailOp(name, task, token, reason, final)
}

func describe(cause error) (reason string, final bool) {
	if cause == nil {
		return "", false
	}
	_, final = errors.AsType[permanent](cause)
	return cause.Error(), final
}
