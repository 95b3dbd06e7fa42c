package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/registry"
)

// call runs one operation through the log.
func call[T any](ctx context.Context, c *Client, op []byte) (*T, error) {
	encoded, err := c.start(ctx, op).wait(ctx)
	return finish[T](ctx, c, op, encoded, err)
}

// finish decodes what came of an operation that shared a request.
func finish[T any](ctx context.Context, c *Client, op, encoded []byte, err error) (*T, error) {
	result, err := decode[T](encoded, err)
	for errors.Is(err, graph.ErrBusy) {
		// It changed nothing, and its block is over.
		result, err = decode[T](c.start(ctx, op).wait(ctx))
	}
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
	if registry.Owns(result) {
		return registry.DecodeResult(result)
	}
	return graph.DecodeResult(result)
}

// isRefusal reports whether err is a state machine's answer.
func isRefusal(err error) bool {
	_, byGraph := errors.AsType[*graph.Error](err)
	_, byRegistry := errors.AsType[*registry.Error](err)
	return byGraph || byRegistry
}
