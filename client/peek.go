package client

import (
	"context"

	"github.com/hotgraph/hotgraph/graph"
)

// Peek reads a graph without going through the log. It is quick and costs the
// cluster nothing, but it is one validator's word: perhaps stale, and never proved.
func (c *Client) Peek(ctx context.Context, name string) (*graph.Summary, error) {
	return peek[graph.Summary](ctx, c, graph.GetGraphOp(name))
}

// PeekTask is [Client.Task] on one validator's word.
func (c *Client) PeekTask(ctx context.Context, name, task string) (*graph.TaskInfo, error) {
	return peek[graph.TaskInfo](ctx, c, graph.GetTaskOp(name, task))
}

// PeekGraphs is [Client.ListGraphs] on one validator's word.
func (c *Client) PeekGraphs(ctx context.Context, filter graph.GraphFilter, after graph.Cursor, limit int) (*graph.GraphList, error) {
	return peek[graph.GraphList](ctx, c, graph.ListGraphsOp(filter, after, limit))
}

// PeekTasks is [Client.ListTasks] on one validator's word.
func (c *Client) PeekTasks(ctx context.Context, name string, filter graph.TaskFilter, after graph.Cursor, limit int) (*graph.TaskList, error) {
	return peek[graph.TaskList](ctx, c, graph.ListTasksOp(name, filter, after, limit))
}

// PeekEvents reads a page of a graph's events on one validator's word, and waits for none.
// A validator that has not reached the cursor refuses it with [graph.ErrInvalid].
func (c *Client) PeekEvents(ctx context.Context, name string, after graph.Cursor) (*graph.Events, error) {
	return peek[graph.Events](ctx, c, graph.WatchOp(name, after, 0))
}

func peek[T any](ctx context.Context, c *Client, op []byte) (*T, error) {
	return decode[T](c.read(ctx, op, nil))
}
