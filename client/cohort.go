package client

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

// A cohort is the tasks of one claim. Those that are quicker than a commit report
// together, in one request with the next claim. One by one, each would cost a block.
type cohort struct {
	running atomic.Int64
	over    context.Context
	end     context.CancelFunc
}

// newCohort takes how long the claim took. No report waits past as long again, so a slow task's never waits.
func newCohort(size int, took time.Duration) *cohort {
	c := new(cohort)
	c.running.Store(int64(size))
	c.over, c.end = context.WithTimeout(context.Background(), min(took, graph.MinLease/4))
	return c
}

// finish returns once all the cohort's handlers have finished, or its time is over.
func (c *cohort) finish() {
	if c.running.Add(-1) == 0 {
		c.end()
	}
	<-c.over.Done()
}
