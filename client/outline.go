package client

import (
	"context"
	"fmt"

	"github.com/hotgraph/hotgraph/graph"
)

// Outline reads all of a graph's tasks with their edges, through the log. A large graph
// takes several reads, so its tasks' states may be of different moments.
func (c *Client) Outline(ctx context.Context, name string) ([]graph.Vertex, error) {
	return outline(name, graph.MaxGraph, func(op []byte) (*graph.Outline, error) { return call[graph.Outline](ctx, c, op) })
}

// PeekOutline is [Client.Outline] on one validator's word. It fails on a graph whose tasks and edges number over limit.
func (c *Client) PeekOutline(ctx context.Context, name string, limit int) ([]graph.Vertex, error) {
	return outline(name, limit, func(op []byte) (*graph.Outline, error) { return peek[graph.Outline](ctx, c, op) })
}

func outline(name string, limit int, read func(op []byte) (*graph.Outline, error)) ([]graph.Vertex, error) {
	var entries []graph.Vertex
	size := 0
	for after, more := graph.Cursor(""), true; more; more = after != "" {
		page, err := read(graph.OutlineOp(name, after, 0))
		if err != nil {
			return nil, err
		}
		for _, e := range page.Entries {
			if e.Task != "" || len(e.Parents) == 0 {
				size++
			}
			size += len(e.Parents)
		}
		if size > limit {
			return nil, fmt.Errorf("graph %q has over %d tasks and edges", name, limit)
		}
		entries, after = append(entries, page.Entries...), page.Next
	}
	return graph.JoinOutline(entries)
}
