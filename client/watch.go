package client

import (
	"context"
	"iter"

	"github.com/hotgraph/hotgraph/graph"
)

// Watch yields a graph's events after a cursor, or from its start if that is empty,
// in order and without gaps, until the graph ends. An error is the last thing yielded.
// Any event's cursor resumes the watch, on any validator. Once the graph has been deleted
// the error is [graph.ErrCompacted], also if another graph has taken the name.
//
// Events are pulled a page at a time, so a slow reader costs the cluster nothing.
// They are one validator's word; only the end of the watch, or a refusal, is confirmed through the log.
func (c *Client) Watch(ctx context.Context, name string, after graph.Cursor) iter.Seq2[graph.Event, error] {
	return func(yield func(graph.Event, error) bool) {
		var unlike []byte
		for pause := firstPause; ; {
			op := graph.WatchOp(name, after, 0)
			seen, err := c.read(ctx, op, unlike)
			if err != nil {
				yield(graph.Event{}, err)
				return
			}
			page, err := decode[graph.Events](seen, nil)
			unlike = seen
			if err != nil || page.Ended {
				// A refusal may come from a validator that lags, and an end from one that lies.
				if page, err = call[graph.Events](ctx, c, op); retryable(ctx, err) {
					unlike = nil
					continue
				}
				if err != nil {
					yield(graph.Event{}, err)
					return
				}
				if !page.Ended && len(page.Events) == 0 {
					sleep(ctx, pause)
					pause = min(2*pause, longestPause)
				}
			}
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
			if page.Ended {
				return
			}
			if page.Next != after {
				after, unlike = page.Next, nil
			}
		}
	}
}
