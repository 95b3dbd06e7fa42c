package hotgraphtest

import (
	"context"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

// Now returns the cluster's time: the real time, and all that it has been advanced by.
func (c *Cluster) Now() time.Time { return c.clock.Now() }

// Advance lets d pass, on top of the real time that goes on passing, and returns once every running validator has
// applied that. It stops at each deadline on the way, so an attempt that times out is followed by its backoff as in life.
// It takes a block for each deadline and each day, and so needs a quorum.
//
// Only the cluster's time moves. To a worker it is as if it had been frozen: it renews nothing meanwhile, and its own timers stay.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	if d < 0 {
		c.t.Fatalf("hotgraphtest: cannot advance by %v: time does not go back", d)
	}
	moved := time.Now()
	for {
		longest := c.settle()
		step, waiting := c.progress.untilDeadline()
		if waiting && step <= 0 { // a machine may take several blocks over what is due
			if time.Since(moved) > patience {
				c.t.Fatal("hotgraphtest: cannot advance: the machine's Deadline stays in the past")
			}
			continue
		}
		if d == 0 {
			return
		}
		if !waiting {
			step = d
		}
		step = min(step, d, longest)
		c.clock.Jump(step)
		d, moved = d-step, time.Now()
	}
}

// Settle returns once every running validator has applied all that was acknowledged before the call.
// Reads off the log, such as [client.Client.Peek], then see that. It needs a quorum.
func (c *Cluster) Settle() {
	c.t.Helper()
	c.settle()
}

// settle commits a block, waits for all to apply it, and returns the lease step in force.
func (c *Cluster) settle() time.Duration {
	c.t.Helper()
	running := slices.DeleteFunc(slices.Clone(c.net.Nodes), func(n *hotgraph.Node) bool { return n == nil })
	if n := len(c.net.Nodes); len(running) < qc.Quorum(n) {
		c.t.Fatalf("hotgraphtest: %d of %d validators run, and a block takes %d: start more first", len(running), n, qc.Quorum(n))
	}
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	clients := make([]*client.Client, len(running))
	for i, node := range running {
		clients[i] = node.Client(c.timekeeper)
		defer clients[i].Close()
	}
	_, err := clients[0].Whoami(ctx)
	c.must("commit a block", err)
	height := c.progress.height()
	for _, each := range clients {
		for s := each.Status(ctx)[0]; s.Height < height && s.Role != client.RoleOutside; s = each.Status(ctx)[0] {
			if !s.Up || s.Halted || ctx.Err() != nil {
				c.t.Fatalf("hotgraphtest: %s does not reach height %d: %+v", s.Name, height, s)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return time.Duration(clients[0].Cluster().Limits.LeaseStep)
}
