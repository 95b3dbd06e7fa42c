package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestAWatchRefusesACursorThatTheLogHasNotReached(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c := oneTask(t, b)
		beyond := must(c.Graph(t.Context(), "g"))(t).Cursor + "0"
		var last error
		for _, err := range c.Watch(deadline(t), "g", beyond) {
			last = err
		}
		if !errors.Is(last, graph.ErrInvalid) {
			t.Fatalf("got %v, want ErrInvalid", last)
		}
	})
}

// laggard orders requests in one book, and reads from another that is behind it.
type laggard struct {
	client.Backend
	behind client.Backend
}

func (l laggard) Read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	return l.behind.Read(ctx, op, unlike)
}

func TestALaggingValidatorDoesNotEndAWatch(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c := oneTask(t, b)
		from := must(c.Graph(t.Context(), "g"))(t).Cursor
		watcher := b.over(t, "admin", laggard{b.as("admin"), newBook(b.Cluster).as("admin")})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for event, err := range watcher.Watch(ctx, "g", from) {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %+v, %v, want it to wait", event, err)
			}
		}
		must(c.Cancel(t.Context(), "g", ""))(t)
		events := 0
		for event, err := range watcher.Watch(deadline(t), "g", from) {
			must(event, err)(t)
			events++
		}
		if events != 2 {
			t.Fatalf("got %d events, want the task's end and the graph's", events)
		}
	})
}
