package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

// call runs one operation through the log.
func call[T any](ctx context.Context, c *Client, op []byte) (*T, error) {
	encoded, err := c.queue(ctx, op).run(ctx)
	return finish[T](ctx, c, op, encoded, err)
}

// finish decodes what came of an operation that shared a request.
func finish[T any](ctx context.Context, c *Client, op, encoded []byte, err error) (*T, error) {
	for alone := false; ; {
		result, refusal := decode[T](encoded, err)
		switch {
		case errors.Is(refusal, graph.ErrBusy), errors.Is(refusal, membership.ErrBusy): // it changed nothing, and its block is over
			encoded, err = c.queue(ctx, op).run(ctx)
			alone = false
		case errors.Is(refusal, graph.ErrNoRoom) && !alone: // the others in its request took the room
			receipt, err := c.orderAlone(ctx, op, false)
			if err != nil {
				return nil, err
			}
			encoded, alone = receipt.Outcome.Results[0], true
		default:
			return result, refusal
		}
	}
}

func decode[T any](encoded []byte, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	result, err := decodeAny(encoded)
	if err != nil {
		return nil, err
	}
	typed, ok := result.(*T)
	if !ok {
		return nil, fmt.Errorf("the answer is a %T, not a %T", result, typed)
	}
	return typed, nil
}

func decodeAny(result []byte) (any, error) {
	if err := chain.StandIn(result); err != nil {
		return nil, err
	}
	if registry.Owns(result) {
		return registry.DecodeResult(result)
	}
	if membership.Owns(result) {
		return membership.DecodeResult(result)
	}
	if anchor.Owns(result) {
		return anchor.DecodeResult(result)
	}
	return graph.DecodeResult(result)
}

// isRefusal reports whether err is a state machine's answer.
func isRefusal(err error) bool {
	_, byGraph := errors.AsType[*graph.Error](err)
	_, byRegistry := errors.AsType[*registry.Error](err)
	_, byMembership := errors.AsType[*membership.Error](err)
	return byGraph || byRegistry || byMembership
}
