package hotgraph

import (
	"context"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// An embedded caller waits on its own goroutine, so a loop that stands still must not hold it.
func TestACallThatNeverReachedTheLoopEndsWithItsContext(t *testing.T) {
	n, request := &Node{life: t.Context(), events: make(chan event)}, new(chain.Request)
	joined, _ := n.calls.join(request.Digest)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	n.submit(ctx, request, false)
	if _, first := n.calls.join(request.Digest); !first || !errors.Is(joined.err, replica.ErrBusy) {
		t.Errorf("a repeat starts a new call: %t; the old one ended with %v", first, joined.err)
	}
}
