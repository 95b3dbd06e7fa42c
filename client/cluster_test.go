package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// onRealCluster starts four validators. A stall of any length costs a lease only one second there.
func onRealCluster(t *testing.T) (*localnet.Net, *client.Client) {
	net := must(localnet.Create(deadline(t), t.TempDir(), 4, nil, func(c *chain.Cluster) { c.Limits.LeaseStep = chain.Duration(time.Second) }))(t)
	c := must(client.Dial(t.Context(), net.Cluster, net.Admin))(t)
	t.Cleanup(func() {
		c.Close()
		if err := net.Close(); err != nil {
			t.Error(err)
		}
	})
	return net, c
}

func TestAPausedHolderSpendsOneAttemptAndIsFenced(t *testing.T) {
	t.Parallel()
	net, c := onRealCluster(t)
	ctx, rival := deadline(t), net.Nodes[2].Client(net.Admin)
	must(c.Submit(ctx, "g", graph.Task{ID: "t", Lease: 5 * time.Second}, graph.Task{ID: "child", After: []string{"t"}}))(t)
	paused := must(c.Claim(ctx, graph.Filter{}, 1))(t)[0]
	must(rival.Graph(ctx, "g"))(t)                           // or its validator might still see the task as ready
	if err := rival.Await(ctx, graph.Filter{}); err != nil { // only the cluster's own ticks run the lease out
		t.Fatal(err)
	}
	second := must(rival.Claim(ctx, graph.Filter{}, 1))(t)[0]
	if _, err := c.Complete(ctx, "g", "t", paused.Token, []byte("late")); !errors.Is(err, graph.ErrStaleToken) {
		t.Errorf("the paused holder got %v", err)
	}
	must(rival.Complete(ctx, "g", "t", second.Token, []byte("second")))(t)
	if task := must(c.Task(ctx, "g", "t"))(t); second.Token <= paused.Token || task.Attempt != 2 || string(task.Result) != "second" {
		t.Errorf("tokens %d and %d; task %+v", paused.Token, second.Token, task)
	}
	if claims := must(c.Claim(ctx, graph.Filter{}, 10))(t); len(claims) != 1 || claims[0].Task != "child" {
		t.Errorf("got %+v, want the child once", claims)
	}
}

func TestAnOutageLongerThanALeaseRevokesNothing(t *testing.T) {
	t.Parallel()
	const lease = 6 * time.Second
	net, c := onRealCluster(t)
	ctx := deadline(t)
	must(c.Submit(ctx, "g", graph.Task{ID: "t", Lease: lease}))(t)
	running, restarted := make(chan struct{}, graph.DefaultAttempts), make(chan struct{})
	work(t, c, func(ctx context.Context, claim *client.Claim) ([]byte, error) {
		running <- struct{}{}
		select {
		case <-restarted:
		case <-ctx.Done():
		}
		return takes(lease)(ctx, claim) // so it needs renewals afterwards too
	})
	<-running
	for i := range net.Nodes {
		if err := net.Stop(i); err != nil {
			t.Fatal(err)
		}
	}
	time.Sleep(lease + time.Second)
	for i := range net.Nodes {
		if err := net.Start(ctx, i); err != nil {
			t.Fatal(err)
		}
	}
	close(restarted)
	ends(t, c, graph.Succeeded, 1)
}
