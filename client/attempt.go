package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

// longestRenewal caps the time between renewals, since a refused one is how a worker learns of a cancellation.
const longestRenewal = 2 * time.Second

// A Claim is the right to work on one task until its lease runs out.
type Claim struct {
	graph.Claim

	client  *Client
	spawned []graph.Task
}

// Parents yields the tasks that this one waited for, with their results.
func (c *Claim) Parents(ctx context.Context) iter.Seq2[graph.Parent, error] {
	return c.client.Parents(ctx, c.Graph, c.Task)
}

// Save stores a checkpoint, which the task's later attempts find in their claim's Checkpoint.
func (c *Claim) Save(ctx context.Context, checkpoint []byte) error {
	_, err := c.client.Checkpoint(ctx, c.Graph, c.Task, c.Token, checkpoint)
	return err
}

// Spawn lets a [Handler] have tasks added in the commit that completes this
// one, and not at all if the attempt fails. Whatever waits for this task waits for them too.
// If the tasks are refused, this one fails: for good, unless for [graph.ErrQuota]. Calls must not overlap.
func (c *Claim) Spawn(tasks ...graph.Task) { c.spawned = append(c.spawned, tasks...) }

// attempt runs the handler on a claim, and reports how it ended.
func (w *worker) attempt(claim *Claim, with *cohort) {
	given := *claim // the handler may change its copy
	result, failure, lost := w.run(&given)
	with.finish()
	if lost != nil {
		<-w.busy
		w.reported(claim, "", lost)
		return
	}
	var op []byte
	if failure == nil {
		op, failure = completion(claim, result, given.spawned)
	}
	if failure != nil {
		op = failOp(claim.Graph, claim.Task, claim.Token, failure)
	}
	// The next claim then usually travels behind this report, and can take the children that it releases.
	started := w.client.queue(w.reporting, op).start()
	<-w.busy
	state, err := w.report(started, op)
	if failure == nil && unacceptable(err) {
		// Say so now, rather than leave the task to sit out its lease.
		if failure = err; !errors.Is(err, graph.ErrQuota) {
			failure = Permanent(err)
		}
		op = failOp(claim.Graph, claim.Task, claim.Token, failure)
		state, err = w.report(w.client.queue(w.reporting, op).start(), op)
	}
	if err != nil {
		failure = err
	}
	w.reported(claim, state, failure)
}

func completion(claim *Claim, result []byte, spawned []graph.Task) ([]byte, error) {
	if len(result) > graph.MaxResult {
		return nil, Permanent(fmt.Errorf("a result of %d bytes is %w of %d", len(result), graph.ErrLimit, graph.MaxResult))
	}
	if len(spawned) == 0 {
		return graph.CompleteOp(claim.Graph, claim.Task, claim.Token, result), nil
	}
	op, err := graph.SpawnOp(claim.Graph, claim.Task, claim.Token, result, spawned)
	return op, Permanent(err)
}

// unacceptable reports whether a completion was refused for what it holds, with the attempt still running.
func unacceptable(err error) bool {
	return errors.Is(err, graph.ErrLimit) || isRefusal(err) && !errors.Is(err, graph.ErrStaleToken) && !errors.Is(err, graph.ErrCancelled)
}

// report waits for a report that has been started, and repeats it through an outage.
func (w *worker) report(started ticket, op []byte) (graph.State, error) {
	encoded, err := started.wait(w.reporting)
	transition, err := finish[graph.Transition](w.reporting, w.client, op, encoded, err)
	for retryable(w.reporting, err) {
		transition, err = call[graph.Transition](w.reporting, w.client, op)
	}
	if err != nil {
		return "", err
	}
	return transition.State, nil
}

// run runs the handler while renewing its lease. lost is the refusal of a renewal.
func (w *worker) run(claim *Claim) (result []byte, failure, lost error) {
	held := claim.Claim
	leased, cancel := context.WithCancelCause(w.handling)
	renewing, stopRenewing := context.WithCancel(w.reporting)
	// Most handlers end before their first renewal, and so need no second goroutine.
	renewal := time.AfterFunc(untilRenewal(held), func() { cancel(w.renew(renewing, held)) })
	defer func() {
		if p := recover(); p != nil {
			failure = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		if cause := context.Cause(leased); isRefusal(cause) || errors.Is(cause, ErrUnregistered) {
			lost = cause
		}
		renewal.Stop()
		stopRenewing()
		cancel(nil)
	}()
	ctx := leased
	if held.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, held.Timeout)
		defer stop()
	}
	result, failure = w.handle(ctx, claim)
	describe(failure) // an error that is a nil pointer panics, which must happen while that is caught
	return result, failure, nil
}

// untilRenewal aims at a round time, so that the renewals of many tasks share a request, and those of many workers a block.
func untilRenewal(claim graph.Claim) time.Duration {
	period := min(claim.Lease/3, longestRenewal)
	return time.Until(time.Now().Truncate(period).Add(period))
}

// renew keeps a lease until ctx ends or the cluster refuses. An outage does not run leases down, so it waits one out.
func (w *worker) renew(ctx context.Context, claim graph.Claim) error {
	for {
		next := time.Now().Add(untilRenewal(claim))
		_, err := w.client.Renew(ctx, claim.Graph, claim.Task, claim.Token)
		if err != nil && !retryable(ctx, err) {
			return err
		}
		if !sleep(ctx, time.Until(next)) {
			return ctx.Err()
		}
	}
}
