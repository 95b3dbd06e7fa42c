package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestAWatchResumesElsewhereAfterABurst(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		const burst = 1100
		tasks := []graph.Task{{ID: "t", Lease: longLease}}
		for i := range burst {
			tasks = append(tasks, graph.Task{ID: fmt.Sprint(i), After: []string{"t"}})
		}
		submitted := must(s.admin.Submit(s.ctx, "g", tasks...))(t)
		root := s.claims(s.admin, 1)[0]

		var seen []graph.Event
		for event, err := range s.admin.Watch(s.ctx, "g", submitted.Cursor) {
			s.ok(err)
			seen = append(seen, event)
			if event.Task == "t" && event.State == graph.Running { // the log goes on while the watcher is not reading
				must(s.admin.Complete(s.ctx, "g", "t", root.Token, nil))(t)
			}
			if event.Task == "400" && event.State == graph.Ready {
				break
			}
		}
		s.ok(s.Stop(0))
		if !s.remote {
			s.admin = s.Nodes[3].Client(s.Admin)
		}
		must(s.admin.Cancel(s.ctx, "g", ""))(t)
		for event, err := range s.admin.Watch(s.ctx, "g", seen[len(seen)-1].Cursor) {
			s.ok(err)
			seen = append(seen, event)
		}

		if all := s.events(); !slices.Equal(seen, all) || all[len(all)-1].Task != "" || all[len(all)-1].State != graph.Cancelled {
			t.Errorf("the two watches saw %d events, and one sees %d, up to %+v", len(seen), len(all), all[len(all)-1])
		}
		ready := slices.DeleteFunc(seen, func(e graph.Event) bool { return e.State != graph.Ready })
		if !slices.EqualFunc(ready, tasks, func(e graph.Event, task graph.Task) bool { return e.Task == task.ID }) {
			t.Errorf("%d events of readiness, want one for each of %d tasks, in order", len(ready), len(tasks))
		}
	})
}

func TestACompletionOutlivesItsLease(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		const short = 300 * time.Millisecond
		must(s.admin.Submit(s.ctx, "g",
			graph.Task{ID: "t", Lease: short, Attempts: graph.MaxAttempts}, graph.Task{ID: "later", After: []string{"t"}, Delay: 2 * short}))(t)
		var claim client.Claim
		for err := graph.ErrStaleToken; err != nil; { // on a loaded machine the expiry may come first
			refused(0, err)(t, graph.ErrStaleToken)
			claim = s.claims(s.admin, 1)[0]
			_, err = s.admin.Complete(s.ctx, "g", "t", claim.Token, []byte("first"))
		}
		s.until("the lease clock is past the lease", func() bool { return must(s.admin.Task(s.ctx, "g", "later"))(t).State == graph.Ready })
		must(s.admin.Complete(s.ctx, "g", "t", claim.Token, []byte("again")))(t)
		if task := must(s.admin.Task(s.ctx, "g", "t"))(t); task.Attempt != claim.Attempt || string(task.Result) != "first" {
			t.Errorf("after %+v the task is %+v", claim, task)
		}
	})
}

func TestCompletionsTogetherSucceedOrFailAlone(t *testing.T) {
	const count, stale, oversized = 120, 7, 60
	bothSides(t, func(c *chain.Cluster) { c.Limits.RequestOps = count / 4 }, func(t *testing.T, s *side) {
		tasks := make([]graph.Task, count)
		for i := range tasks {
			tasks[i] = graph.Task{ID: fmt.Sprint("t", i), Lease: time.Hour}
		}
		must(s.admin.Submit(s.ctx, "g", tasks...))(t)
		var sound []client.Completion
		for _, claim := range s.claims(s.admin, count) {
			sound = append(sound, client.Completion{Graph: claim.Graph, Task: claim.Task, Token: claim.Token, Result: []byte(claim.Task)})
		}
		over, cancel := context.WithCancel(s.ctx)
		cancel()
		if _, errs := s.admin.CompleteAll(over, sound...); len(errs) != count || !errors.Is(errs[count-1], context.Canceled) {
			t.Errorf("after its context's end it gave %v", errs)
		}
		spoilt := slices.Clone(sound)
		spoilt[stale].Token, spoilt[oversized].Result = 1<<40, make([]byte, 5<<20)
		done, errs := s.admin.CompleteAll(s.ctx, spoilt...)
		for i := range spoilt {
			if bad := i == stale || i == oversized; (errs[i] != nil) != bad || (done[i] == nil) != bad {
				t.Fatalf("completion %d gave %+v and %v", i, done[i], errs[i])
			}
		}
		refused(0, errs[stale])(t, graph.ErrStaleToken)
		if _, errs := s.admin.CompleteAll(s.ctx, sound...); errs != nil {
			t.Fatal(errs)
		}
		for _, i := range []int{0, stale, oversized, count - 1} {
			if task := must(s.admin.Task(s.ctx, "g", sound[i].Task))(t); string(task.Result) != sound[i].Task {
				t.Errorf("read %+v", task)
			}
		}
	})
}

func TestACycleIsRefusedWholeAndNamed(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		names := func(message string, tasks ...string) {
			for _, task := range tasks {
				if !strings.Contains(message, `"`+task+`"`) {
					t.Errorf("%q is not in: %s", task, message)
				}
			}
		}
		join := graph.Task{ID: "join", After: []string{"t"}}
		names(refused(s.admin.Submit(s.ctx, "g", graph.Task{ID: "t", After: []string{"join"}}, join))(t, graph.ErrCycle), "t", "join")
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "t", Lease: longLease}, join))(t)
		token := s.claims(s.admin, 1)[0].Token
		spawned := []graph.Task{{ID: "innocent"}, {ID: "loop", After: []string{"join"}}}
		names(refused(s.admin.Spawn(s.ctx, "g", "t", token, nil, spawned...))(t, graph.ErrCycle), "loop", "join")
		if g := must(s.admin.Graph(s.ctx, "g"))(t); g.Tasks != 2 || g.Revision != 1 || g.Counts[graph.Running] != 1 {
			t.Errorf("the refused spawn left %+v", g)
		}
		must(s.admin.Complete(s.ctx, "g", "t", token, nil))(t)
		s.claims(s.admin, 1)
	})
}

func TestAJoinIsReadyExactlyOnce(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		must(s.admin.Submit(s.ctx, "g",
			graph.Task{ID: "empty", Lease: longLease}, graph.Task{ID: "uneven", Lease: longLease},
			graph.Task{ID: "of-none", After: []string{"empty"}}, graph.Task{ID: "of-all", After: []string{"empty", "uneven"}},
			graph.Task{ID: "of-any", After: []string{"empty", "uneven"}, When: graph.AnySuccess}))(t)
		fanOut := map[string][]graph.Task{"uneven": {{ID: "short"}, {ID: "long-1"}, {ID: "long-2", After: []string{"long-1"}}}}
		for _, claim := range s.claims(s.admin, 2) {
			for range 2 {
				must(s.admin.Spawn(s.ctx, "g", claim.Task, claim.Token, nil, fanOut[claim.Task]...))(t)
			}
		}
		work(t, s.admin, takes(0))
		events := s.events()
		for _, join := range []string{"of-none", "of-all", "of-any"} {
			if n := entered(events, join, graph.Ready); n != 1 {
				t.Errorf("%s was ready %d times", join, n)
			}
		}
		at := slices.IndexFunc(events, func(e graph.Event) bool { return e.Task == "of-all" && e.State == graph.Ready })
		if entered(events[:at], "long-2", graph.Succeeded)+entered(events[:at], "short", graph.Succeeded) != 2 {
			t.Errorf("the join did not wait for both branches: %+v", events)
		}
	})
}

func TestNothingIsRetriedAfterACancel(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		const backoff = time.Second
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "a", Lease: longLease, Backoff: backoff}, graph.Task{ID: "b", Lease: longLease}))(t)
		claims := s.claims(s.admin, 2)
		must(s.admin.Fail(s.ctx, "g", "a", claims[0].Token, errors.New("flaky")))(t)
		must(s.admin.Cancel(s.ctx, "g", ""))(t)
		refused(s.admin.Fail(s.ctx, "g", "b", claims[1].Token, errors.New("late")))(t, graph.ErrCancelled)

		must(s.admin.Submit(s.ctx, "clock", graph.Task{ID: "t", Queue: "clock", Delay: backoff}))(t)
		s.ok(s.admin.Await(s.ctx, graph.Filter{Queue: "clock"}))
		s.claims(s.admin, 0)
		for _, task := range must(s.admin.ListTasks(s.ctx, "g", graph.TaskFilter{}, "", 0))(t).Tasks {
			if task.State != graph.Cancelled || task.Attempt != 1 {
				t.Errorf("got %+v", task)
			}
		}

		if revised := must(s.admin.Rerun(s.ctx, "g", 1))(t); revised.Tasks != 2 {
			t.Errorf("the rerun gave %+v", revised)
		}
		refused(s.admin.Complete(s.ctx, "g", "b", claims[1].Token, nil))(t, graph.ErrStaleToken)
		s.claims(s.admin, 2)
	})
}

func TestACallWhoseOutcomeIsUnknownCanBeRepeated(t *testing.T) {
	bothSides(t, nil, func(t *testing.T, s *side) {
		must(s.admin.Submit(s.ctx, "g", graph.Task{ID: "t", Lease: longLease}))(t)
		token, child := s.claims(s.admin, 1)[0].Token, graph.Task{ID: "child"}
		s.ok(errors.Join(s.Stop(2), s.Stop(3)))
		refused(s.admin.Spawn(s.briefly(), "g", "t", token, nil, child))(t, client.ErrOutcomeUnknown)
		s.ok(errors.Join(s.Start(s.ctx, 2), s.Start(s.ctx, 3)))
		must(s.admin.Spawn(s.ctx, "g", "t", token, nil, child))(t)
		if g := must(s.admin.Graph(s.ctx, "g"))(t); g.Tasks != 2 || g.Revision != 2 || g.Counts[graph.Succeeded] != 1 {
			t.Errorf("got %+v", g)
		}
	})
}
