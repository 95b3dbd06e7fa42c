package hotgraph_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	stdnet "net"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/store"
)

func TestInitNeverOverwrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := hotgraph.Init(dir, hotgraph.InitOptions{}); err != nil {
		t.Fatal(err)
	}
	if cluster := must(client.LoadCluster(filepath.Join(dir, "cluster.json")))(t); len(cluster.Validators) != 4 {
		t.Errorf("it has %d validators", len(cluster.Validators))
	}
	if err := hotgraph.Init(dir, hotgraph.InitOptions{}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	wantError(t, hotgraph.Init(t.TempDir(), hotgraph.InitOptions{Validators: -1}), "1 to 50")
	wantError(t, hotgraph.Init(t.TempDir(), hotgraph.InitOptions{BasePort: 65535}), "base port 65535")
}

func TestAFolderOrPortInUse(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 1, nil)
	submit(t, net.embedded(0), "g")
	given := must(stdnet.Listen("tcp", "127.0.0.1:0"))(t)
	if _, err := hotgraph.Open(ctx, hotgraph.Config{Dir: net.folder(0), ClientListener: given}); !errors.Is(err, store.ErrLocked) {
		t.Errorf("got %v", err)
	}
	if err := given.Close(); !errors.Is(err, stdnet.ErrClosed) {
		t.Errorf("the listener was left open: %v", err)
	}

	net.stop(0) // its ports stay taken
	_, err := hotgraph.Open(ctx, hotgraph.Config{Dir: net.folder(0)})
	wantError(t, err, "cannot listen for peers")
	net.configure(0, `peer_listen = "127.0.0.1:0"`)
	_, err = hotgraph.Open(ctx, hotgraph.Config{Dir: net.folder(0)})
	wantError(t, err, "cannot listen for clients")

	ended, cancel := context.WithCancel(ctx)
	cancel()
	if err := net.Start(ended, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("a replay under an ended context: %v", err)
	}
	net.restart(0) // no failure has kept the folder locked
	must(dial(t, net).Graph(ctx, "g"))(t)
}

func TestAnEditedClusterFile(t *testing.T) {
	t.Parallel()
	net := start(t, 1, nil)
	net.stop(0)
	startWith := func(edit func(*chain.Cluster)) error {
		cluster := must(chain.ParseCluster(must(json.Marshal(net.Cluster))(t)))(t)
		edit(cluster)
		writeFile(t, filepath.Join(net.Dir, "cluster.json"), must(json.Marshal(cluster))(t))
		return net.Start(deadline(t), 0)
	}
	wantError(t, startWith(func(c *chain.Cluster) { c.Limits.RequestOps-- }), "the cluster file was edited")
	wantError(t, startWith(func(c *chain.Cluster) { c.Agents[0].Role = chain.Reader }), "the cluster file was edited")
	wantError(t, startWith(func(c *chain.Cluster) { c.ID[0]++ }), "belongs to another cluster")
	wantError(t, startWith(func(c *chain.Cluster) { c.Machine = "other/1" }), `runs state machine "other/1"`)
	wantError(t, startWith(func(c *chain.Cluster) { c.Validators[0].Possession[5]++ }), "bad cluster file")
	if err := startWith(func(c *chain.Cluster) { c.Validators[0].PeerAddress = "127.0.0.1:1" }); err != nil {
		t.Errorf("an address is only a hint, but: %v", err)
	}
}

func TestAFailedWriteStopsTheValidator(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 1, nil)
	net.restart(0) // a first start writes, which could mend the pages
	node, c := net.Nodes[0], net.embedded(0)
	net.breakDisk(0)
	_, err := c.Submit(ctx, "g", diamond...)
	if !errors.Is(err, client.ErrOutcomeUnknown) || !errors.Is(err, client.ErrClosed) {
		t.Fatalf("got %v", err)
	}
	wantError(t, err, "cannot store its state")
	<-node.Done()
	wantError(t, net.Stop(0), "cannot store its state")
	net.logs(0, "[ERROR]", "cannot store its state")
}

// It is not parallel, so that it can tell its goroutines from others'.
func TestCloseEndsEveryCall(t *testing.T) {
	before := goleak.IgnoreCurrent()
	ctx, net := deadline(t), start(t, 4, nil)
	net.stop(3)
	for i := range 20 {
		submit(t, net.embedded(0), fmt.Sprint("g", i))
	}
	var calls sync.WaitGroup
	remote, idle := dial(t, net), graph.Filter{Queue: "idle"}
	for _, c := range []*client.Client{net.embedded(0), net.embedded(1), remote} {
		untilClosed := func(call func() error) {
			calls.Go(func() {
				var err error
				for err == nil {
					err = call()
				}
				if !errors.Is(err, client.ErrClosed) {
					t.Errorf("got %v", err)
				}
			})
		}
		untilClosed(func() error { _, err := c.Submit(ctx, "g", diamond...); return err })
		untilClosed(func() error { _, err := c.Receipt(ctx, "g0", ""); return err })
		untilClosed(func() error { _, err := c.Wait(ctx, "g0", nil); return err })
		untilClosed(func() error { return c.Await(ctx, idle) })
		untilClosed(func() error {
			return c.Work(ctx, idle.Queue, func(context.Context, *client.Claim) ([]byte, error) { return nil, nil })
		})
	}
	node := net.Nodes[0]
	calls.Go(func() {
		for dossier := range node.Evidence(ctx) {
			t.Errorf("evidence in an honest cluster: %+v", dossier)
		}
	})
	for range 3 { // each is cut short while it catches up
		net.restart(3)
		submit(t, remote, "g")
	}
	net.stop(3, 0, 1, 2)
	remote.Close()
	calls.Wait()

	if err := node.Close(); err != nil {
		t.Errorf("a second Close: %v", err)
	}
	if s := node.Client(net.Admin).Status(ctx)[0]; s.Up || s.Ready {
		t.Errorf("a closed node says %+v", s)
	}
	if err := net.Close(); err != nil {
		t.Fatal(err)
	}
	goleak.VerifyNone(t, before)
}
