package hotgraphtest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/hotgraphtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func wantClaims(t *testing.T, c *client.Client, n int, when string) []client.Claim {
	t.Helper()
	claims := must(c.Claim(t.Context(), graph.Filter{}, 10))(t)
	if len(claims) != n {
		t.Fatalf("%s: got %d claims, want %d", when, len(claims), n)
	}
	return claims
}

func TestALeaseRunsOutAndABackoffFollowsATimeout(t *testing.T) {
	t.Parallel()
	cluster := hotgraphtest.New(t, hotgraphtest.Config{})
	ctx, c := t.Context(), cluster.Client()
	must(c.Submit(ctx, "g", graph.Task{ID: "a", Lease: time.Hour, Timeout: 2 * time.Hour, Backoff: time.Hour}))(t)
	first := wantClaims(t, c, 1, "at first")[0]
	cluster.Advance(50 * time.Minute)
	must(c.Renew(ctx, "g", "a", first.Token))(t)
	cluster.Advance(time.Hour)
	if _, err := c.Renew(ctx, "g", "a", first.Token); !errors.Is(err, graph.ErrStaleToken) {
		t.Fatalf("after the lease: got %v", err)
	}
	second := wantClaims(t, c, 1, "after the lease")[0]
	for range 2 {
		cluster.Advance(50 * time.Minute)
		must(c.Renew(ctx, "g", "a", second.Token))(t)
	}
	cluster.Advance((20 + 110) * time.Minute) // the second attempt's backoff is doubled
	wantClaims(t, c, 0, "during the backoff")
	cluster.Advance(10 * time.Minute)
	wantClaims(t, c, 1, "after the backoff")
}

func TestTimePassesWhileAValidatorIsAway(t *testing.T) {
	t.Parallel()
	cluster := hotgraphtest.New(t, hotgraphtest.Config{})
	ctx, c := t.Context(), cluster.Client()
	must(c.Submit(ctx, "g", graph.Task{ID: "a", Delay: 50 * time.Hour}))(t)
	cluster.Stop(0)
	cluster.Advance(49 * time.Hour)
	wantClaims(t, c, 0, "before the delay")
	cluster.Start(0)
	cluster.Stop(1)
	cluster.Advance(time.Hour)
	embedded := cluster.Node(0).Client(cluster.Admin(0))
	if summary := must(embedded.Peek(ctx, "g"))(t); summary.Counts[graph.Ready] != 1 {
		t.Fatalf("got %+v", summary)
	}
	wantClaims(t, embedded, 1, "after the delay")
	receipt := must(c.Receipt(ctx, "g", "a"))(t)
	if at := time.Unix(0, receipt.Entry.Time); time.Until(at) < 49*time.Hour || at.After(cluster.Now()) {
		t.Errorf("a block is of %v, at %v", at, cluster.Now())
	}
}

func TestRetentionEnds(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	cluster := hotgraphtest.New(t, hotgraphtest.Config{Validators: 1})
	ctx, c := t.Context(), cluster.Client()
	must(c.Submit(ctx, "g", graph.Task{ID: "a"}))(t)
	must(c.Cancel(ctx, "g", ""))(t)
	cluster.Advance(29 * day)
	must(c.Graph(ctx, "g"))(t)
	cluster.Advance(day)
	if _, err := c.Graph(ctx, "g"); !errors.Is(err, graph.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
}

func TestAShortLeaseStepTakesMoreBlocks(t *testing.T) {
	t.Parallel()
	cluster := hotgraphtest.New(t, hotgraphtest.Config{Validators: 1, Limits: func(l *chain.Limits) { l.LeaseStep = chain.Duration(time.Minute) }})
	c := cluster.Client()
	must(c.Submit(t.Context(), "g", graph.Task{ID: "a", Delay: 10 * time.Minute}))(t)
	cluster.Advance(10 * time.Minute)
	wantClaims(t, c, 1, "after the delay")
}

func TestCallsInFlightOutliveAnAdvance(t *testing.T) {
	t.Parallel()
	cluster := hotgraphtest.New(t, hotgraphtest.Config{})
	c := must(client.Dial(cluster.Context(), cluster.File(), cluster.Admin(2)))(t)
	defer c.Close()
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for range 3 {
		callers.Go(func() {
			for ctx.Err() == nil {
				if _, err := c.Usage(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 10 {
		cluster.Advance(time.Hour)
	}
}

func TestValidatorsStillCheckClocks(t *testing.T) {
	t.Parallel()
	cluster := hotgraphtest.New(t, hotgraphtest.Config{Validators: 1})
	c := must(client.Dial(t.Context(), cluster.File(), cluster.Admin(0)))(t)
	defer c.Close()
	cluster.Advance(time.Hour)
	if _, err := c.Usage(t.Context()); !errors.Is(err, client.ErrRejected) {
		t.Fatalf("a client on the real clock got %v", err)
	}
}

// failing is a test whose failure is wanted.
type failing struct {
	testing.TB
	said string
}

func (f *failing) Fatalf(format string, args ...any) {
	f.said = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func wantFailure(t *testing.T, want string, test func(testing.TB)) {
	t.Helper()
	f := &failing{TB: t}
	var done sync.WaitGroup
	done.Go(func() { test(f) })
	if done.Wait(); !strings.Contains(f.said, want) {
		t.Errorf("got the failure %q, want %q", f.said, want)
	}
}

func TestMisuseIsNamed(t *testing.T) {
	t.Parallel()
	for want, misuse := range map[string]func(*hotgraphtest.Cluster){
		"0 of 1 validators run": func(c *hotgraphtest.Cluster) { c.Stop(0); c.Advance(time.Second) },
		"0 is stopped":          func(c *hotgraphtest.Cluster) { c.Stop(0); c.Node(0) },
		"has not been stopped":  func(c *hotgraphtest.Cluster) { c.Start(0) },
		"no validator 1":        func(c *hotgraphtest.Cluster) { c.Stop(1) },
		"does not go back":      func(c *hotgraphtest.Cluster) { c.Advance(-1) },
	} {
		wantFailure(t, want, func(t testing.TB) { misuse(hotgraphtest.New(t, hotgraphtest.Config{Validators: 1})) })
	}
	wantFailure(t, `runs state machine "mine/1"`, func(t testing.TB) { hotgraphtest.New(t, hotgraphtest.Config{Machine: "mine/1"}) })
}
