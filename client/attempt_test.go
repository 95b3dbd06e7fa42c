package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestAHandlerCheckpointsSpawnsAndReadsItsParents(t *testing.T) {
	const shards = 20 // whose results are more than one answer holds
	smallAnswers := func(c *chain.Cluster) { c.Limits.AnswerBytes, c.Limits.RequestOps = 1<<20, 256 }
	bothSides(t, smallAnswers, func(t *testing.T, s *side) {
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "plan", Backoff: time.Millisecond}, graph.Task{ID: "t", After: []string{"plan"}}))(t)
		work(t, s.admin, func(ctx context.Context, claim *client.Claim) ([]byte, error) {
			switch {
			case claim.Task == "plan" && claim.Attempt == 1:
				claim.Spawn(graph.Task{ID: "of-a-failed-attempt"})
				return nil, errors.Join(errors.New("interrupted"), claim.Save(ctx, []byte("stale")), claim.Save(ctx, []byte("half way")))
			case claim.Task == "plan":
				for i := range shards {
					claim.Spawn(graph.Task{ID: fmt.Sprint(i)})
				}
				return claim.Checkpoint, nil
			case claim.Task != "t":
				return make([]byte, graph.MaxResult), nil
			}
			var seen []byte
			for parent, err := range claim.Parents(ctx) {
				if err != nil {
					return nil, err
				}
				seen = fmt.Appendf(seen, "%s:%d ", parent.Task, len(parent.Result))
			}
			return seen, nil
		}, client.Concurrency(shards))
		want := fmt.Sprintf("plan:%d ", len("half way"))
		for i := range shards {
			want += fmt.Sprintf("%d:%d ", i, graph.MaxResult)
		}
		if got := string(ends(t, s.admin, graph.Succeeded, 1).Result); got != want {
			t.Errorf("the join saw %q, want %q", got, want)
		}
	})
}

func TestARefusedSpawnFailsItsTaskForGood(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		spawns := map[string][]graph.Task{ // by what the reason says
			"cycle":     {{ID: "loop", After: []string{"join"}}},
			"parent":    {{ID: "orphan", After: []string{"nobody"}}},
			"65536":     {{ID: "fat", Input: make([]byte, graph.MaxInput+1)}},
			"duplicate": {{ID: "join"}},
		}
		tasks := []graph.Task{{ID: "join", After: []string{"cycle"}}}
		for id := range spawns {
			tasks = append(tasks, graph.Task{ID: id})
		}
		must(s.admin.Submit(s.ctx, "g", tasks...))(t)
		work(t, s.admin, func(_ context.Context, claim *client.Claim) ([]byte, error) {
			claim.Spawn(spawns[claim.Task]...)
			return nil, nil
		}, client.Concurrency(len(spawns)))
		if g := must(s.admin.Wait(s.ctx, "g", nil))(t); g.Tasks != len(tasks) {
			t.Errorf("got %+v", g)
		}
		for id := range spawns {
			if task := must(s.admin.Task(s.ctx, "g", id))(t); task.State != graph.Failed || task.Attempt != 1 || !strings.Contains(task.Reason, id) {
				t.Errorf("got %+v", task)
			}
		}
	})
}

func TestRenewalsDoNotExtendAnAttemptsDeadline(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "t", Lease: longLease, Timeout: 200 * time.Millisecond, Attempts: 2, Backoff: time.Millisecond}))(t)
		token := s.claims(s.admin, 1)[0].Token
		var err error
		for err == nil {
			_, err = s.admin.Renew(s.ctx, "g", "t", token)
		}
		refused(0, err)(t, graph.ErrStaleToken)

		cause := make(chan error, 1)
		work(t, s.admin, func(ctx context.Context, _ *client.Claim) ([]byte, error) {
			<-ctx.Done()
			cause <- context.Cause(ctx)
			return nil, ctx.Err()
		})
		ends(t, s.admin, graph.Failed, 2)
		if err := <-cause; !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, graph.ErrStaleToken) {
			t.Errorf("the handler was stopped by %v", err)
		}
	})
}
