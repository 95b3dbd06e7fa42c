package hotgraph

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/client"
)

var (
	errDraining   = fmt.Errorf("%w: it is shutting down", client.ErrUnavailable)
	errCatchingUp = errors.New("it is catching up")
)

// service is what a supervisor asks of the node.
type service struct {
	// The loop and the disk's goroutine take from these whenever they are free.
	loopPulse, diskPulse chan struct{}

	draining atomic.Bool
	inFlight atomic.Int64 // requests
}

// Ready returns nil if the node can take requests and does its share of the voting. Otherwise it says why not:
// it is halted, catching up, cut off from a quorum, no member, not signing, or shutting down.
func (n *Node) Ready() error {
	if err := n.unreadable(); err != nil {
		return err
	}
	s, _ := n.standing.get()
	if s.Lost {
		return n.forgetful(s)
	}
	switch err := n.cutOff(); {
	case err != nil:
		return err
	case s.Behind:
		return errCatchingUp
	case s.Epoch.Votes() && !s.Signing:
		return errors.New("it is not signing: it waits for a quorum to confirm what it has signed, or to close the epoch")
	}
	return nil
}

// Live returns nil once the disk and the voting loop have both answered, and an error if
// ctx ends first or the node has stopped. It needs no peer, so a failure calls for a restart.
func (n *Node) Live(ctx context.Context) error {
	ask := func(what string, pulse chan<- struct{}) error {
		select {
		case pulse <- struct{}{}:
			return nil
		case <-n.life.Done():
			return n.stopped()
		case <-ctx.Done():
			return fmt.Errorf("%s does not answer: %w", what, context.Cause(ctx))
		}
	}
	// The disk comes first, since the loop may be waiting for it.
	if err := ask("the writer of the disk", n.service.diskPulse); err != nil {
		return err
	}
	return ask("the voting loop", n.service.loopPulse)
}

// Drain prepares for [Node.Close]. The node turns new calls away for good, so that clients go
// elsewhere, and goes on voting. Drain returns once the calls in flight are answered, or ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.service.draining.Store(true)
	for n.service.inFlight.Load() > 0 {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
	n.server.Drain(ctx)
}

// refusing returns why the node takes no more calls, or nil.
func (n *Node) refusing() error {
	if err := n.stopped(); err != nil || !n.service.draining.Load() {
		return err
	}
	return errDraining
}
