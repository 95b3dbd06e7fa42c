package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

const (
	// heartbeat is how often a quiet stream says something, for proxies and for callers with a read timeout.
	heartbeat = 15 * time.Second
	// eventsAtOnce is how many events may wait for one write.
	eventsAtOnce = 256
)

type watchCall struct {
	graphRef
	After graph.Cursor `json:"after"`
}

// wait has a watch counted among the long polls. It does not bound it.
func (*watchCall) wait() time.Duration { return maxWait }

// run reads the graph's latest cursor before the stream begins, while a refusal can still have its status.
func (c *watchCall) run(ctx context.Context, s scope) (any, error) {
	summary, err := s.client.Graph(ctx, c.Graph)
	if errors.Is(err, graph.ErrNotFound) && c.After != "" {
		return graph.Cursor(""), nil // the watch tells whether the cursor's graph has been deleted
	}
	if err != nil {
		return nil, err
	}
	return summary.Cursor, nil
}

// A frame is an event, or the error that ends a watch.
type frame struct {
	event graph.Event
	err   error
}

// stream sends a graph's events. Only the end of the graph is followed by "end", so a stream that just stops is to be resumed.
func (g *Gateway) stream(w http.ResponseWriter, r *http.Request, c *watchCall) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	// A reader that reconnects repeats its first URL, so the header is the later word.
	c.After = cmp.Or(graph.Cursor(r.Header.Get("Last-Event-ID")), c.After)
	latest, err := g.run(ctx, ctx, &request{call: c}, g.timeout)
	if err != nil {
		g.answer(nil, err).send(w)
		return
	}
	frames := g.follow(ctx, c.Graph, c.After)

	quiet := time.NewTicker(heartbeat)
	defer quiet.Stop()
	for begun, behind := false, latest != c.After; ; behind = true {
		text, more := []byte(":\n\n"), true
		// Unless the cursor is the latest, an event or the cursor's refusal is on its way.
		if behind {
			select {
			case f, open := <-frames:
				if f.err != nil && !begun {
					g.answer(nil, f.err).send(w)
					return
				}
				for text, more = appendFrame(nil, f, open); more && len(frames) > 0 && len(text) < 64<<10; {
					text, more = appendFrame(text, <-frames, true)
				}
			case <-quiet.C:
			case <-ctx.Done():
				more = false
			}
		}
		if !begun {
			w.Header().Set("Content-Type", "text/event-stream")
			begun = true
		}
		if write(w, text) != nil || !more {
			return
		}
	}
}

// follow closes its channel at the graph's end, and only then.
func (g *Gateway) follow(ctx context.Context, name string, after graph.Cursor) <-chan frame {
	frames := make(chan frame, eventsAtOnce)
	go func() {
		for event, err := range g.client.Watch(ctx, name, after) {
			if ctx.Err() != nil {
				return
			}
			select {
			case frames <- frame{event, err}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
		close(frames)
	}()
	return frames
}

// appendFrame also reports whether the stream goes on. Users' text is inside JSON, which has no line ends,
// and a cursor is digits and dots. Encoding strings and numbers cannot fail.
func appendFrame(text []byte, f frame, open bool) (_ []byte, more bool) {
	switch {
	case !open:
		return append(text, "event: end\ndata: {}\n\n"...), false
	case f.err != nil:
		data, _ := encode(failure{describe(f.err)})
		return fmt.Appendf(text, "event: problem\ndata: %s\n", data), false
	}
	data, _ := encode(f.event)
	return fmt.Appendf(text, "id: %s\ndata: %s\n", f.event.Cursor, data), true
}
