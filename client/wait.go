package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

const (
	// waitHedge is how long a wait rests on one validator before the next watches too.
	waitHedge = 2 * time.Second
	// waitTurn is how long one validator is asked first, so that one that lies cannot hold a wait up for longer.
	waitTurn = 5 * time.Second
)

// read runs an operation on one validator's state, as soon as the result differs from unlike.
func (c *Client) read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	if err := c.checkTyped(ctx, op); err != nil {
		return nil, err
	}
	return c.readChecked(ctx, op, unlike, func(result []byte) error {
		if _, err := decodeAny(result); !isRefusal(err) {
			return err
		}
		return nil
	})
}

// readChecked passes over a validator whose answer fails check.
func (c *Client) readChecked(ctx context.Context, op, unlike []byte, check func([]byte) error) ([]byte, error) {
	result, err := c.readOnce(ctx, op, unlike, check)
	if c.remote || !errors.Is(err, ErrUnregistered) {
		return result, err
	}
	// The key may be newer than our validator's last block. The log knows.
	if _, err := c.Whoami(ctx); err != nil {
		return nil, err
	}
	return c.readOnce(ctx, op, unlike, check)
}

func (c *Client) readOnce(ctx context.Context, op, unlike []byte, check func([]byte) error) ([]byte, error) {
	first := int(c.preferred.Load()) + int(time.Since(c.born)/waitTurn)
	result, _, err := ask(ctx, c, first, waitHedge, new(complaints), func(ctx context.Context, _ *epoch, v Backend) ([]byte, error) {
		result, err := v.Read(ctx, op, unlike)
		if err != nil {
			return nil, err
		}
		return result, check(result)
	})
	return result, err
}

// Wait returns a graph once it has ended, read through the log. It waits off the
// log, and passes what it sees meanwhile, one validator's word, to progress unless that is nil.
//
// If the graph is deleted before Wait has read its end, the error is [graph.ErrCompacted],
// also if another graph has taken the name.
func (c *Client) Wait(ctx context.Context, name string, progress func(*graph.Summary)) (*graph.Summary, error) {
	// The log says which graph is meant: a validator that lags may hold an earlier one of the name.
	meant, err := c.Graph(ctx, name)
	for retryable(ctx, err) {
		meant, err = c.Graph(ctx, name)
	}
	if err != nil || meant.State.Done() {
		return meant, err
	}
	var last []byte
	for pause := firstPause; ; {
		if last, err = c.read(ctx, graph.GetGraphOp(name), last); err != nil {
			return nil, err
		}
		if seen, err := decode[graph.Summary](last, nil); err == nil && !seen.State.Done() && seen.Cursor.SameGraph(meant.Cursor) {
			if progress != nil {
				progress(seen)
			}
			continue
		}
		summary, err := c.Graph(ctx, name)
		// Another organisation's graph that is gone looks like one that is not shared.
		if errors.Is(err, graph.ErrNotFound) || errors.Is(err, graph.ErrForbidden) || err == nil && !summary.Cursor.SameGraph(meant.Cursor) {
			return nil, &graph.Error{Kind: graph.ErrCompacted, Graph: meant.Graph, Message: fmt.Sprintf("graph %q was deleted before its end could be read", meant.Graph)}
		}
		if err == nil && summary.State.Done() || err != nil && !retryable(ctx, err) {
			return summary, err
		}
		// The validator lags or lies, or the cluster is away.
		sleep(ctx, pause)
		last, pause = nil, min(2*pause, longestPause)
	}
}

// retryable reports whether a call failed only because its request's lifetime ended, or the limits changed under it.
func retryable(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (errors.Is(err, errExpired) || errors.Is(err, errOutgrown))
}

// Await waits off the log until a claim would get a task. That is one validator's
// word, and another agent may be quicker, so the claim may still come back empty.
func (c *Client) Await(ctx context.Context, from graph.Filter) error {
	for last := []byte(nil); ; {
		var err error
		if last, err = c.read(ctx, graph.ClaimableOp(from), last); err != nil {
			return err
		}
		// A refusal ends the wait too: the claim will tell whether it is true.
		if claimable, _ := decode[graph.Claimable](last, nil); claimable == nil || claimable.Any {
			return nil
		}
	}
}
