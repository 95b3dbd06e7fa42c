package client_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/registry"
)

func weighty(name string, tasks, inputBytes int) graph.Spec {
	spec := graph.Spec{Name: name}
	for i := range tasks {
		spec.Tasks = append(spec.Tasks, graph.Task{ID: fmt.Sprint(i), Input: make([]byte, inputBytes)})
	}
	return spec
}

func TestAGraphInPartsIsAllOrNothing(t *testing.T) {
	bothSides(t, func(c *chain.Cluster) { c.Limits.RequestBytes = 4 << 10 }, func(t *testing.T, s *side) {
		spec := weighty("g", 300, 100)
		ctx, giveUp := context.WithCancel(s.ctx)
		defer giveUp()
		refused(s.admin.SubmitSpec(ctx, spec, client.OnProgress(func(arrived, _ int) {
			if arrived == 2 {
				giveUp()
			}
		})))(t, context.Canceled)
		refused(s.admin.Graph(s.ctx, "g"))(t, graph.ErrNotFound)
		s.claims(s.admin, 0)

		var arrived, parts int
		submitted := must(s.admin.SubmitSpec(s.ctx, spec, client.OnProgress(func(a, p int) { arrived, parts = a, p })))(t)
		if !submitted.Created || submitted.Tasks != len(spec.Tasks) || arrived != parts || parts < 8 {
			t.Errorf("got %+v, after %d of %d parts", submitted, arrived, parts)
		}
		if again := must(s.admin.SubmitSpec(s.ctx, spec))(t); again.Created {
			t.Errorf("the same graph again gave %+v", again)
		}
		refused(s.admin.SubmitSpec(s.ctx, weighty("g", 100, 100)))(t, graph.ErrExists)
		s.claims(s.admin, len(spec.Tasks))
	})
}

func TestAQuotaBindsOnlyItsOrganisation(t *testing.T) {
	bothSides(t, func(c *chain.Cluster) { c.Limits.OrgBytes = 1 << 20 }, func(t *testing.T, s *side) {
		const tasks = 10
		must(s.admin.SubmitSpec(s.ctx, weighty("g", tasks, graph.MaxInput)))(t)
		before := must(s.admin.Usage(s.ctx))(t)
		if message := refused(s.admin.SubmitSpec(s.ctx, weighty("h", tasks, graph.MaxInput)))(t, graph.ErrQuota); !strings.Contains(message, "1048576") {
			t.Errorf("the quota is not in: %s", message)
		}
		if after := must(s.admin.Usage(s.ctx))(t); *after != *before || before.Used < tasks*graph.MaxInput || before.Quota != 1<<20 {
			t.Errorf("usage went from %+v to %+v", before, after)
		}
		must(s.adminOf(1).SubmitSpec(s.ctx, weighty("h", tasks, graph.MaxInput)))(t)
	})
}

func TestRefusalsAreTheSameOnBothSides(t *testing.T) {
	t.Parallel()
	s := newSide(t, false, nil)
	ctx, task := s.ctx, graph.Task{ID: "t"}
	must(s.admin.Submit(ctx, "g", task))(t)
	s.hire("gone")
	must(s.admin.RevokeAgent(ctx, "gone"))(t)
	must(s.admin.Advertise(ctx, "admin", advertisement(2, "gpu")))(t)

	var messages [2][]string
	for i, c := range []*client.Client{s.admin, s.dial(s.Cluster, s.Admin)} {
		messages[i] = []string{
			refused(c.Submit(ctx, "g", graph.Task{ID: "other"}))(t, graph.ErrExists),
			refused(c.Submit(ctx, "h", task, task))(t, graph.ErrDuplicateTask),
			refused(c.Submit(ctx, "org1/h", task))(t, graph.ErrForbidden),
			refused(c.Add(ctx, "g", 0, graph.Task{ID: "u", After: []string{"nobody"}}))(t, graph.ErrUnknownParent),
			refused(c.Add(ctx, "g", 7, graph.Task{ID: "u"}))(t, graph.ErrRevision),
			refused(c.Rerun(ctx, "g", 0))(t, graph.ErrState),
			refused(c.Task(ctx, "g", "absent"))(t, graph.ErrNotFound),
			refused(c.Checkpoint(ctx, "g", "t", 99, nil))(t, graph.ErrStaleToken),
			refused(c.Claim(ctx, graph.Filter{}, graph.MaxClaim+1))(t, graph.ErrLimit),
			refused(c.ListGraphs(ctx, graph.GraphFilter{State: "odd"}, "", 0))(t, graph.ErrInvalid),
			refused(first(c.Watch(ctx, "absent", "")))(t, graph.ErrNotFound),
			refused(first(c.Watch(ctx, "g", "nonsense")))(t, graph.ErrInvalid),
			refused(first(c.Parents(ctx, "g", "absent")))(t, graph.ErrNotFound),
			refused(c.AddAgent(ctx, "x", chain.Worker, s.proof("y", "y")))(t, registry.ErrBadProof),
			refused(c.AddAgent(ctx, "x", chain.Worker, s.proof("x", "gone")))(t, registry.ErrKeyUsed),
			refused(c.RekeyAgent(ctx, "gone", s.proof("gone", "new")))(t, registry.ErrRevoked),
			refused(c.RevokeAgent(ctx, "admin"))(t, registry.ErrLastAdmin),
			refused(c.Advertise(ctx, "admin", advertisement(1)))(t, registry.ErrStaleEpoch),
			refused(c.Advertise(ctx, "admin", advertisement(2, "root")))(t, registry.ErrConflict),
			refused(c.Advertise(ctx, "admin", advertisement(3, "org1/gpu")))(t, graph.ErrForbidden),
			refused(c.Resolve(ctx, "absent"))(t, graph.ErrNotFound),
			refused(c.Lookup(ctx, "absent"))(t, registry.ErrNotFound),
		}
	}
	for i, embedded := range messages[0] {
		if remote := messages[1][i]; remote != embedded {
			t.Errorf("embedded: %s\nremote: %s", embedded, remote)
		}
	}
}

func first[T any](all func(func(T, error) bool)) (none T, _ error) {
	for v, err := range all {
		return v, err
	}
	return none, nil
}
