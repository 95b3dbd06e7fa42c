package client

import (
	"context"
	"iter"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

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
	if err := c.checkTyped(ctx, op); err != nil {
		return nil, err
	}
	receipt, err := c.Prove(ctx, op)
	if err != nil {
		return nil, err
	}
	if _, err := decodeAny(receipt.Outcome.Results[0]); err != nil {
		return nil, err
	}
	return receipt, nil
}

// Parents yields the tasks that a task waited for, with their results, read through the log a page at a time.
func (c *Client) Parents(ctx context.Context, name, task string) iter.Seq2[graph.Parent, error] {
	return func(yield func(graph.Parent, error) bool) {
		for after, more := graph.Cursor(""), true; more; more = after != "" {
			page, err := call[graph.Parents](ctx, c, graph.ParentsOp(name, task, after, 0))
			if err != nil {
				yield(graph.Parent{}, err)
				return
			}
			for _, parent := range page.Parents {
				if !yield(parent, nil) {
					return
				}
			}
			after = page.Next
		}
	}
}

// ListGraphs reads up to limit graphs through the log. after is empty, or the last page's Next.
func (c *Client) ListGraphs(ctx context.Context, filter graph.GraphFilter, after graph.Cursor, limit int) (*graph.GraphList, error) {
	return call[graph.GraphList](ctx, c, graph.ListGraphsOp(filter, after, limit))
}

// ListTasks reads up to limit tasks of a graph through the log. after is empty, or the last page's Next.
func (c *Client) ListTasks(ctx context.Context, name string, filter graph.TaskFilter, after graph.Cursor, limit int) (*graph.TaskList, error) {
	return call[graph.TaskList](ctx, c, graph.ListTasksOp(name, filter, after, limit))
}

// Usage reads how much of its quota the agent's organisation uses.
func (c *Client) Usage(ctx context.Context) (*graph.Usage, error) {
	return call[graph.Usage](ctx, c, graph.UsageOp())
}
