package hotgraph_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// deadline turns a hang into a failure. No passing test comes near it.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func start(t *testing.T, n int, edit func(*chain.Cluster)) *localnet.Net {
	net := must(localnet.Create(deadline(t), t.TempDir(), n, nil, edit))(t)
	t.Cleanup(func() {
		if err := net.Close(); err != nil {
			t.Error(err)
		}
	})
	return net
}

func dial(t *testing.T, net *localnet.Net) *client.Client {
	c := must(client.Dial(t.Context(), net.Cluster, net.Admin))(t)
	t.Cleanup(c.Close)
	return c
}

var diamond = []graph.Task{
	{ID: "join", After: []string{"left", "right"}},
	{ID: "left", After: []string{"root"}},
	{ID: "right", After: []string{"root"}},
	{ID: "root", Input: []byte("in")},
}

func TestWorksAGraphAtEverySize(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 7} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			ctx, net := deadline(t), start(t, n, nil)
			embedded, remote := net.Nodes[n-1].Client(net.Admin), dial(t, net)
			if got := must(remote.Submit(ctx, "g", diamond...))(t); got.Tasks != 4 || got.Edges != 4 || !got.Created {
				t.Fatalf("submitted %+v", got)
			}
			var mu sync.Mutex
			var order []string
			working, stop := context.WithCancel(ctx)
			stopped := make(chan error)
			go func() {
				stopped <- embedded.Work(working, "", func(_ context.Context, c *client.Claim) ([]byte, error) {
					mu.Lock()
					defer mu.Unlock()
					order = append(order, c.Task)
					return append(c.Input, "+out"...), nil
				})
			}()
			summary := must(remote.Wait(ctx, "g", nil))(t)
			stop()
			if err := <-stopped; err != nil || summary.State != graph.Succeeded {
				t.Fatalf("work: %v; graph: %+v", err, summary)
			}
			if len(order) != 4 || order[0] != "root" || order[3] != "join" {
				t.Errorf("worked in the order %v", order)
			}
			receipt := must(embedded.Receipt(ctx, "g", "root"))(t)
			if err := receipt.Verify(must(net.Cluster.Set())(t)); err != nil {
				t.Error(err)
			}
			if task := must(graph.DecodeResult(receipt.Outcome.Results[0]))(t).(*graph.TaskInfo); string(task.Result) != "in+out" {
				t.Errorf("the receipt proves %+v", task)
			}
		})
	}
}
