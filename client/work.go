package client

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

// A Handler does one attempt at a task, and returns its result. An error fails
// the attempt, and so does a panic. ctx ends at the attempt's deadline, and within
// two seconds of the lease being lost or the task cancelled. A worker that is cut
// off from the cluster learns of those only once it is back.
type Handler func(ctx context.Context, claim *Claim) ([]byte, error)

// A WorkOption changes how [Client.Work] works.
type WorkOption func(*worker)

// Concurrency sets how many handlers run at once. The default is the number of CPUs.
// The log may show more tasks as running, while finished ones are being reported.
func Concurrency(n int) WorkOption { return func(w *worker) { w.concurrency = n } }

// OnlyGraph takes the tasks of one graph and no other.
func OnlyGraph(name string) WorkOption { return func(w *worker) { w.from.Graph = name } }

// Drain sets how long running handlers may go on once Work's context has ended. The default is 10 seconds.
func Drain(d time.Duration) WorkOption { return func(w *worker) { w.drain = d } }

// OnReport has f called, perhaps concurrently, when an attempt is over: with the
// task's new state, or "" if the report was not accepted, and with what went wrong, if anything.
func OnReport(f func(claim *Claim, state graph.State, err error)) WorkOption {
	return func(w *worker) { w.reported = f }
}

// reportGrace is how long reports have to get through once handlers are told to stop.
const reportGrace = 3 * time.Second

type worker struct {
	client      *Client
	from        graph.Filter
	handle      Handler
	concurrency int
	drain       time.Duration
	reported    func(*Claim, graph.State, error)

	busy chan struct{} // one token for each running handler
	// handling and reporting outlast Work's context, in that order.
	handling, reporting context.Context
}

// Work claims tasks from a queue, or from all with [graph.AnyQueue], runs handle on
// each, renews its lease meanwhile, and reports how it ended. It rides out outages.
//
// When ctx ends it stops claiming, lets running handlers finish, and returns nil.
// It returns an error if the cluster refuses the agent, or has halted.
func (c *Client) Work(ctx context.Context, queue string, handle Handler, options ...WorkOption) error {
	w := &worker{
		client: c, from: graph.Filter{Queue: queue}, handle: handle,
		concurrency: runtime.GOMAXPROCS(0), drain: 10 * time.Second, reported: func(*Claim, graph.State, error) {},
	}
	for _, option := range options {
		option(w)
	}
	if w.concurrency < 1 {
		return fmt.Errorf("a concurrency of %d: it must be at least 1", w.concurrency)
	}
	w.busy = make(chan struct{}, w.concurrency)

	claiming, stop := c.bound(ctx)
	var stopHandling, stopReporting context.CancelFunc
	w.handling, stopHandling = c.outlast(claiming, w.drain)
	w.reporting, stopReporting = c.outlast(w.handling, reportGrace)
	var attempts sync.WaitGroup
	err := w.claim(claiming, &attempts)
	stop()
	attempts.Wait()
	stopHandling()
	stopReporting()
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// outlast returns a context that ends a while after ctx does, or when the client is closed.
func (c *Client) outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := c.bound(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		sleep(longer, by)
		cancel()
	})
	return longer, func() { stop(); cancel() }
}

// claim starts attempts until ctx ends or the cluster refuses.
func (w *worker) claim(ctx context.Context, attempts *sync.WaitGroup) error {
	// A claim that is on its way is seen through, or its tasks would sit out their leases.
	seeThrough, cancel := w.client.outlast(ctx, min(w.drain, reportGrace))
	defer cancel()
	for misses := 0; ; {
		select {
		case w.busy <- struct{}{}:
			<-w.busy
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		runtime.Gosched() // lets the rest of a cohort report, and free its slots
		asked := time.Now()
		claims, err := w.client.Claim(seeThrough, w.from, min(cap(w.busy)-len(w.busy), graph.MaxClaim))
		if err != nil && !retryable(ctx, err) {
			return err
		}
		if len(claims) > 0 {
			together := newCohort(len(claims), time.Since(asked))
			for i := range claims {
				w.busy <- struct{}{}
				attempts.Go(func() { w.attempt(&claims[i], together) })
			}
			misses = 0
			continue
		}
		// Losing a race for a task is usual. Losing many is a crowd, or a validator that cries wolf.
		if misses++; misses > 2 {
			sleep(ctx, min(firstPause<<min(misses, 10), longestPause))
		}
		if err := w.client.Await(ctx, w.from); err != nil {
			return err
		}
	}
}
