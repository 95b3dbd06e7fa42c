package hotgraph_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/localnet"
	"github.com/hotgraph/hotgraph/registry"
)

var diamond = []graph.Task{
	{ID: "join", After: []string{"left", "right"}},
	{ID: "left", After: []string{"root"}},
	{ID: "right", After: []string{"root"}},
	{ID: "root", Input: []byte("in")},
}

func TestWorksAGraphAtEverySize(t *testing.T) {
	t.Parallel()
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

func TestAnyThreeRestartWithEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	c := dial(t, net)
	var names []string
	for absent := range net.Nodes {
		names = append(names, fmt.Sprint("g", absent))
		submit(t, c, names[absent])
		net.stop(0, 1, 2, 3)
		net.restart((absent+1)%4, (absent+2)%4, (absent+3)%4)
		for _, name := range names {
			if got := must(c.Graph(ctx, name))(t); got.Tasks != len(diamond) {
				t.Fatalf("without node%d, %s is %+v", absent, name, got)
			}
		}
		net.restart(absent)
	}
	net.agreed()
}

func TestAClusterIsOpenedAgainFromItsFolder(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 1, nil)
	submit(t, dial(t, net), "g")
	if err := net.Start(ctx, 0); err == nil || net.Nodes[0] == nil {
		t.Fatalf("starting a running validator: %v", err)
	}
	net.stop(0)
	net.configure(0, anyPorts)
	again := must(localnet.Open(ctx, net.Dir, nil))(t)
	defer again.Close()
	if got := must(again.Nodes[0].Client(again.Admin).Graph(ctx, "g"))(t); got.Tasks != len(diamond) {
		t.Errorf("got %+v", got)
	}
}

func TestCatchesUpAfterALongAbsence(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	net.stop(3)
	const blocks = 150 // more than one range
	for i := range blocks {
		submit(t, net.embedded(i%3), fmt.Sprint("g", i))
	}
	net.restart(3)
	if height := net.agreed(); height < blocks {
		t.Fatalf("the height is %d", height)
	}
	must(net.embedded(3).Peek(ctx, fmt.Sprint("g", blocks-1)))(t)
	net.stop(0) // no quorum can do without it now
	submit(t, dial(t, net), "after")
}

func TestOneDownTwoDownAndBack(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	remote := dial(t, net)
	net.stop(1)
	submit(t, remote, "one down")

	net.stop(2)
	for _, c := range []*client.Client{remote, net.embedded(0)} {
		err := failsWith(t, c, "only 2 of 4 validators are in reach, and a quorum is 3")
		if !errors.Is(err, client.ErrUnavailable) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
	eventually(t, "the status shows the outage", func() bool {
		s := remote.Status(ctx)
		return s[0].Up && !s[0].Ready && strings.Contains(s[0].Problem, "quorum") && !s[1].Up && s[1].Problem != ""
	})
	waiting := make(chan error, 1)
	go func() {
		_, err := remote.Submit(ctx, "meanwhile", diamond...)
		waiting <- err
	}()
	net.restart(1)
	if err := <-waiting; err != nil {
		t.Fatal(err)
	}
	net.restart(2)
	net.agreed()
	eventually(t, "all are ready", func() bool {
		return !slices.ContainsFunc(remote.Status(ctx), func(s client.Status) bool { return !s.Ready || s.Problem != "" })
	})
}

func TestALoneWriteMakesOneBlockAndThenSilence(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	for i := range net.Nodes {
		net.stop(i)
		net.configure(i, `timeout_min = "1h"`, `timeout_max = "1h"`) // a slow machine must not add a block
		net.restart(i)
	}
	if err := net.Connected(ctx); err != nil {
		t.Fatal(err)
	}
	submit(t, dial(t, net), "g")
	net.agreed()
	files := func() (all []byte) {
		for i := range net.Nodes {
			all = append(all, journalBytes(t, net.folder(i))...)
		}
		return all
	}
	eventually(t, "the files stay the same for two exchanges of status", func() bool {
		before := files()
		time.Sleep(1200 * time.Millisecond)
		return bytes.Equal(before, files())
	})
	if height := net.agreed(); height != 1 {
		t.Errorf("the height is %d", height)
	}
}

func TestTheLargestBlockLimitIsUsable(t *testing.T) {
	t.Parallel()
	net := start(t, 2, func(c *chain.Cluster) { c.Limits.BlockBytes = 1 << 30 })
	submit(t, dial(t, net), "g")
}

func TestANewKeyWorksOnAValidatorThatHasYetToLearnOfIt(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	net.stop(3)
	must(net.embedded(0).AddAgent(ctx, "late", chain.Reader, registry.Prove(net.Cluster.ID, "org0", "late", key)))(t)
	net.restart(3)
	c := net.Nodes[3].Client(key)
	defer c.Close()
	if me := must(c.Lookup(ctx, "late"))(t); me.Name != "late" {
		t.Errorf("got %+v", me)
	}
}
