package client_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/registry"
)

func advertisement(epoch uint64, capabilities ...string) registry.Advertisement {
	return registry.Advertisement{Epoch: epoch, Capabilities: capabilities, TTL: time.Hour}
}

func TestAdvertisementsGateClaims(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		worker, partner := s.hire("w"), s.adminOf(1)
		must(s.admin.SubmitSpec(s.ctx, graph.Spec{Name: "g", Workers: []string{"org1"}, Tasks: []graph.Task{
			{ID: "a", Needs: []string{"gpu"}, Lease: longLease},
			{ID: "b", Needs: []string{"gpu"}, After: []string{"a"}},
			{ID: "theirs", Needs: []string{"org1/gpu"}, Lease: longLease},
		}}))(t)
		s.claims(worker, 0)
		woken := make(chan error, 1)
		go func() { woken <- worker.Await(s.ctx, graph.Filter{}) }()
		must(s.admin.Advertise(s.ctx, "w", advertisement(1, "gpu")))(t)
		s.ok(<-woken)
		held := s.claims(worker, 1)[0]
		s.until("it is found", func() bool { return len(must(partner.Find(s.ctx, "org0/gpu", "", 10))(t).Agents) == 1 })

		// A withdrawal leaves the running lease, and gates the next claim.
		must(s.admin.Advertise(s.ctx, "w", advertisement(2)))(t)
		must(worker.Complete(s.ctx, "g", "a", held.Token, nil))(t)
		s.claims(worker, 0)

		must(partner.Advertise(s.ctx, "admin", advertisement(1, "gpu")))(t)
		if claims := must(partner.Claim(s.ctx, graph.Filter{Graph: "org0/g"}, 10))(t); len(claims) != 1 || claims[0].Task != "theirs" {
			t.Errorf("the partner claimed %+v", claims)
		}
	})
}
