package client_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

const lease = 3 * time.Second

// work runs a worker until stop is called or the test ends. stop waits for it.
func work(t *testing.T, c *client.Client, handle client.Handler, options ...client.WorkOption) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- c.Work(ctx, "", handle, options...) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("work: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// oneTask submits the task g/t, and returns the client that did.
func oneTask(t *testing.T, b *book) *client.Client {
	c := b.client(t, "admin")
	must(c.Submit(t.Context(), "g", graph.Task{ID: "t", Lease: lease}))(t)
	return c
}

// ends waits for the graph g to end, and checks its task t.
func ends(t *testing.T, c *client.Client, state graph.State, attempt int) *graph.TaskInfo {
	t.Helper()
	ctx := deadline(t)
	must(c.Wait(ctx, "g", nil))(t)
	task := must(c.Task(ctx, "g", "t"))(t)
	if task.State != state || task.Attempt != attempt {
		t.Errorf("got %+v, want %s in attempt %d", task, state, attempt)
	}
	return task
}

// takes returns a handler that needs this long, unless it is told to stop.
func takes(d time.Duration) client.Handler {
	return func(ctx context.Context, _ *client.Claim) ([]byte, error) {
		select {
		case <-time.After(d):
			return []byte("done"), nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func TestALiveTaskIsNeverRunAgain(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		rival := oneTask(t, b)
		work(t, b.client(t, "worker"), takes(20*lease))
		synctest.Wait()
		for range 100 {
			if claims := must(rival.Claim(t.Context(), graph.Filter{}, 1))(t); len(claims) > 0 {
				t.Fatalf("the rival got %+v", claims)
			}
			time.Sleep(lease / 5)
		}
		ends(t, rival, graph.Succeeded, 1)
	})
}

// stops starts a worker whose handler runs until it is told to stop, and returns why it was, and what was reported.
func stops(t *testing.T, c *client.Client) (cause, reported <-chan error) {
	causes, reports := make(chan error, 1), make(chan error, 1)
	work(t, c, func(ctx context.Context, _ *client.Claim) ([]byte, error) {
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return []byte("late"), nil
	}, client.Concurrency(1), client.OnReport(func(_ *client.Claim, _ graph.State, err error) { reports <- err }))
	synctest.Wait()
	return causes, reports
}

func TestACancelEndsTheHandler(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c := oneTask(t, b)
		cause, reported := stops(t, b.client(t, "worker"))
		must(c.Cancel(t.Context(), "g", ""))(t)
		if cause, reported := <-cause, <-reported; !errors.Is(cause, graph.ErrCancelled) || !errors.Is(reported, graph.ErrCancelled) {
			t.Errorf("the handler saw %v, and the report was %v", cause, reported)
		}
		ends(t, c, graph.Cancelled, 1)
	})
}

func TestALostLeaseEndsTheHandler(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		rival, validator := oneTask(t, b), b.as("worker")
		var cutOff atomic.Bool
		cause, reported := stops(t, b.over(t, "worker", doer{validator, func(ctx context.Context, r *chain.Request, prove bool) (*chain.Receipt, error) {
			if cutOff.Load() {
				return nil, client.ErrUnavailable
			}
			return validator.Do(ctx, r, prove)
		}}))
		cutOff.Store(true)
		time.Sleep(2 * lease)
		must(rival.Complete(t.Context(), "g", "t", must(rival.Claim(t.Context(), graph.Filter{}, 1))(t)[0].Token, []byte("rival")))(t)
		cutOff.Store(false)
		if cause, reported := <-cause, <-reported; !errors.Is(cause, graph.ErrStaleToken) || !errors.Is(reported, graph.ErrStaleToken) {
			t.Errorf("the handler saw %v, and the report was %v", cause, reported)
		}
		if task := ends(t, rival, graph.Succeeded, 2); string(task.Result) != "rival" {
			t.Errorf("the result is %q", task.Result)
		}
	})
}

func TestHowAHandlerFails(t *testing.T) {
	for name, test := range map[string]struct {
		handle   func() ([]byte, error)
		attempts int
		reason   string
	}{
		"an error":          {func() ([]byte, error) { return nil, errors.New("no luck") }, graph.DefaultAttempts, "no luck"},
		"a panic":           {func() ([]byte, error) { panic("out of range") }, graph.DefaultAttempts, "panic: out of range"},
		"a permanent error": {func() ([]byte, error) { return nil, fmt.Errorf("x: %w", client.Permanent(errors.New("never"))) }, 1, "never"},
		"a nil pointer":     {func() ([]byte, error) { return nil, (*fs.PathError)(nil) }, graph.DefaultAttempts, "panic: runtime error"},
		"a huge result":     {func() ([]byte, error) { return make([]byte, graph.MaxResult+1), nil }, 1, "limit of 65536"},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, nil, func(t *testing.T, b *book) {
				c := oneTask(t, b)
				work(t, c, func(context.Context, *client.Claim) ([]byte, error) { return test.handle() }, client.Concurrency(1))
				if task := ends(t, c, graph.Failed, test.attempts); !strings.Contains(task.Reason, test.reason) {
					t.Errorf("the reason is %q", task.Reason)
				}
			})
		})
	}
}

func TestDrain(t *testing.T) {
	for drain, want := range map[time.Duration]graph.State{10 * lease: graph.Succeeded, lease: graph.Blocked} {
		inFakeTime(t, nil, func(t *testing.T, b *book) {
			ctx, c := t.Context(), oneTask(t, b)
			stop := work(t, c, takes(5*lease), client.Concurrency(1), client.Drain(drain))
			synctest.Wait()
			must(c.Submit(ctx, "later", graph.Task{ID: "t"}))(t)
			stop()
			if task := must(c.Task(ctx, "g", "t"))(t); task.State != want || task.Attempt != 1 {
				t.Errorf("with %v to drain: got %+v, want %s", drain, task, want)
			}
			if task := must(c.Task(ctx, "later", "t"))(t); task.Attempt != 0 {
				t.Errorf("it went on claiming: %+v", task)
			}
		})
	}
}

func TestWorkKeepsToItsConcurrencyAndItsGraph(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		ctx, c := t.Context(), oneTask(t, b)
		tasks := make([]graph.Task, 20)
		for i := range tasks {
			tasks[i].ID = fmt.Sprint(i)
		}
		must(c.Submit(ctx, "wide", tasks...))(t)
		// Handlers are counted, since the log also shows as running those whose reports are on their way.
		var mu sync.Mutex
		var running, most int
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			running += change
			most = max(most, running)
		}
		stop := work(t, c, func(ctx context.Context, claim *client.Claim) ([]byte, error) {
			count(1)
			defer count(-1)
			return takes(time.Second)(ctx, claim)
		}, client.Concurrency(3), client.OnlyGraph("wide"))
		progress := 0
		must(c.Wait(deadline(t), "wide", func(s *graph.Summary) { progress = max(progress, s.Counts[graph.Running]) }))(t)
		stop()
		if progress < 3 {
			t.Errorf("Wait never showed more than %d running", progress)
		}
		if other := must(c.Task(ctx, "g", "t"))(t); most != 3 || other.Attempt != 0 {
			t.Errorf("%d ran at once, and the other graph has %+v", most, other)
		}
	})
}

func TestWorkRidesOutAnOutageLongerThanARequestLives(t *testing.T) {
	const outage = 5 * time.Minute
	for _, d := range []time.Duration{outage / 2, outage + 2*lease} { // it ends during the outage, or after it
		inFakeTime(t, nil, func(t *testing.T, b *book) {
			c := oneTask(t, b)
			work(t, c, takes(d))
			synctest.Wait()
			b.setDown(true)
			time.Sleep(outage)
			b.setDown(false)
			ends(t, c, graph.Succeeded, 1)
		})
	}
}

func TestWorkReturnsARefusal(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		for agent, want := range map[string]error{"reader": graph.ErrForbidden, "stranger": client.ErrUnregistered} {
			if err := b.client(t, agent).Work(deadline(t), "", takes(0)); !errors.Is(err, want) {
				t.Errorf("%s: got %v", agent, err)
			}
		}
		if err := b.client(t, "worker").Work(deadline(t), "", takes(0), client.Concurrency(0)); err == nil {
			t.Error("a concurrency of 0 was accepted")
		}
	})
}
