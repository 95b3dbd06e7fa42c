package client_test

import (
	"context"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/registry"
)

func TestFencingEndsLeasesHandlersAndWaits(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "t", Lease: longLease}))(t)
		var token uint64
		// cutsOff has a client hold the task and wait in every way, and then fences it.
		cutsOff := func(c *client.Client, fence func() (*registry.Change, error)) {
			holding, watching, ended := make(chan uint64), make(chan struct{}), make(chan error)
			waits := []func() error{
				func() error {
					return c.Work(s.ctx, "", func(ctx context.Context, claim *client.Claim) ([]byte, error) {
						holding <- claim.Token
						<-ctx.Done()
						return nil, ctx.Err()
					}, client.Concurrency(2), client.Drain(longLease))
				},
				func() error { return c.Await(s.ctx, graph.Filter{Queue: "idle"}) },
				func() error { _, err := c.Wait(s.ctx, "g", nil); return err },
				func() error {
					begun := false
					for _, err := range c.Watch(s.ctx, "g", "") {
						if !begun {
							begun = true
							close(watching)
						}
						if err != nil {
							return err
						}
					}
					return nil
				},
			}
			for _, wait := range waits {
				go func() { ended <- wait() }()
			}
			token = <-holding
			<-watching
			must(fence())(t)
			if task := must(s.admin.Task(s.ctx, "g", "t"))(t); task.State != graph.Ready {
				t.Errorf("after the fence the task is %+v", task)
			}
			for range waits {
				if err := <-ended; !errors.Is(err, client.ErrUnregistered) {
					t.Errorf("a wait ended with %v", err)
				}
			}
			refused(c.Complete(s.ctx, "g", "t", token, nil))(t, client.ErrUnregistered)
		}

		cutsOff(s.hire("w"), func() (*registry.Change, error) { return s.admin.RekeyAgent(s.ctx, "w", s.proof("w", "new")) })
		rekeyed := s.as(chaintest.AgentKey("new"))
		refused(rekeyed.Complete(s.ctx, "g", "t", token, nil))(t, graph.ErrStaleToken)
		if org := must(rekeyed.Org(s.ctx))(t); org != "org0" {
			t.Errorf("its organisation is %q", org)
		}
		cutsOff(rekeyed, func() (*registry.Change, error) { return s.admin.RevokeAgent(s.ctx, "w") })
		if page := must(s.admin.ListAgents(s.ctx, "admin", 10))(t); len(page.Agents) != 1 || !page.Agents[0].Revoked || page.Agents[0].Fence != 2 {
			t.Errorf("got %+v", page)
		}
	})
}
