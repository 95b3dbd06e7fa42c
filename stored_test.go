package hotgraph_test

import (
	"compress/gzip"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestWhatFormat1StoredOpensWhole(t *testing.T) {
	t.Parallel()
	ctx, dir := deadline(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	store := filepath.Join(dir, "node0", "data", "state.db")
	packed := must(os.Open(store + ".gz"))(t)
	defer packed.Close()
	if err := os.WriteFile(store, must(io.ReadAll(must(gzip.NewReader(packed))(t)))(t), 0o600); err != nil {
		t.Fatal(err)
	}
	listen := func() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0"))(t) }
	node := must(hotgraph.Open(ctx, hotgraph.Config{Dir: filepath.Join(dir, "node0"), PeerListener: listen(), ClientListener: listen()}))(t)
	defer node.Close()
	c := node.Client(must(client.LoadKey(filepath.Join(dir, "admin.key")))(t))
	defer c.Close()

	// The digest covers every block and every result, so it shows that the replay gave what the first run did.
	const height, digest = 91, "7d3302ff6c03c00d4f2470889caee3e979de02d0db59feda6f6d0f5d33b2a590"
	if status := c.Status(ctx)[0]; status.Height != height || status.Digest.String() != digest {
		t.Fatalf("the log replays to height %d and digest %s", status.Height, status.Digest)
	}
	if task := must(c.Task(ctx, "grown", "a"))(t); string(task.Result) != "first" || task.Spawned != 1 {
		t.Errorf("read %+v", task)
	}

	set := must(must(client.LoadCluster(filepath.Join(dir, "cluster.json")))(t).Set())(t)
	receipt := must(chain.ParseReceipt(must(os.ReadFile(filepath.Join(dir, "receipt.json")))(t)))(t)
	if err := receipt.Verify(set); err != nil {
		t.Fatal(err)
	}
	if task := must(graph.DecodeResult(receipt.Outcome.Results[0]))(t).(*graph.TaskInfo); task.State != graph.Succeeded {
		t.Errorf("the receipt proves %+v", task)
	}
}
