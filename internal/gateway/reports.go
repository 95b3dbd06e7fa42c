package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// An attemptRef names a claimed attempt.
type attemptRef struct {
	taskRef
	Token uint64 `json:"token"`
}

func (r attemptRef) check() error { return cmp.Or(r.taskRef.check(), need("token", r.Token)) }

type completeCall struct {
	attemptRef
	Result       json.RawMessage `json:"result"`
	ResultBase64 []byte          `json:"result_base64"`
	Spawn        json.RawMessage `json:"spawn"`
	inputs

	result  []byte
	spawned []graph.Task
}

func (c *completeCall) check() (err error) {
	c.result, err = payload("result", c.Result, c.ResultBase64)
	if err == nil && c.Spawn != nil && string(c.Spawn) != "null" {
		c.spawned, err = c.readTasks(c.Spawn, "spawn")
	}
	return cmp.Or(c.attemptRef.check(), err)
}

func (c *completeCall) run(ctx context.Context, s scope) (any, error) {
	if len(c.spawned) > 0 {
		return s.client.Spawn(ctx, c.Graph, c.Task, c.Token, c.result, c.spawned...)
	}
	return s.client.Complete(ctx, c.Graph, c.Task, c.Token, c.result)
}

type failCall struct {
	attemptRef
	Reason    string `json:"reason"`
	Permanent bool   `json:"permanent"`
}

func (c *failCall) run(ctx context.Context, s scope) (any, error) {
	cause := errors.New(c.Reason)
	if c.Permanent {
		cause = client.Permanent(cause)
	}
	return s.client.Fail(ctx, c.Graph, c.Task, c.Token, cause)
}

type renewCall struct{ attemptRef }

func (c *renewCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Renew(ctx, c.Graph, c.Task, c.Token)
}

type checkpointCall struct {
	attemptRef
	Checkpoint       json.RawMessage `json:"checkpoint"`
	CheckpointBase64 []byte          `json:"checkpoint_base64"`

	data []byte
}

func (c *checkpointCall) check() (err error) {
	c.data, err = payload("checkpoint", c.Checkpoint, c.CheckpointBase64)
	return cmp.Or(c.attemptRef.check(), err)
}

func (c *checkpointCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Checkpoint(ctx, c.Graph, c.Task, c.Token, c.data)
}
