package hotgraph_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/backup"
	"github.com/hotgraph/hotgraph/memory"
)

// unpack copies a folder of testdata, and decompresses what is compressed.
func unpack(t *testing.T, from string) string {
	dir := t.TempDir()
	copyFolder(t, from, dir)
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if plain, packed := strings.CutSuffix(path, ".gz"); packed {
			writeFile(t, plain, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))(t))))(t)))(t))
			remove(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// openFormat1 opens the validator in dir. The digest covers every block and every result, so it shows that the replay gave what the first run did.
func openFormat1(t *testing.T, dir string) *client.Client {
	const height, digest = 61, "84f1b8e725eef06e65dc8c46e8fe76a82966d815e5e28a48e8d8b6a3995401b8"
	listen := func() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0"))(t) }
	node := must(hotgraph.Open(deadline(t), hotgraph.Config{Dir: filepath.Join(dir, "node0"), PeerListener: listen(), ClientListener: listen()}))(t)
	t.Cleanup(func() { node.Close() })
	c := node.Client(must(client.LoadKey(filepath.Join(dir, "admin.key")))(t))
	if s := c.Status(t.Context())[0]; s.Height != height || s.Digest.String() != digest || s.Epoch != 2 || s.Snapshot == 0 {
		t.Fatalf("it opens as %+v", s)
	}
	return c
}

func TestWhatFormat1StoredOpensWhole(t *testing.T) {
	t.Parallel()
	ctx, dir := deadline(t), unpack(t, "testdata/format-1")
	c := openFormat1(t, dir)
	genesis := must(client.LoadCluster(filepath.Join(dir, "cluster.json")))(t)
	for _, name := range []string{"receipt.json", "receipt-2.json"} {
		receipt := must(chain.ParseReceipt(must(os.ReadFile(filepath.Join(dir, name)))(t)))(t)
		must(receipt.VerifyFrom(genesis))(t)
		must(c.Reissue(ctx, receipt))(t)
		if task := must(graph.DecodeResult(receipt.Outcome.Results[0]))(t).(*graph.TaskInfo); task.State != graph.Succeeded {
			t.Errorf("%s proves %+v", name, task)
		}
	}
	notes := must(memory.Open(ctx, memory.Config{
		Path: filepath.Join(dir, "notes.db"), Shard: "notes", Ledger: c, Key: must(client.LoadKey(filepath.Join(dir, "admin.key")))(t),
	}))(t)
	defer notes.Close()
	for _, part := range []string{"snapshot-", "log-"} {
		if task := must(c.Task(ctx, part+"grown", "a"))(t); string(task.Result) != "first" || task.Spawned != 1 {
			t.Errorf("read %+v", task)
		}
		if agent := must(c.Resolve(ctx, part+"worker"))(t); agent.Role != chain.Worker {
			t.Errorf("read %+v", agent)
		}
		if versions := must(notes.Get(part + "finding"))(t); len(versions) != 1 || string(versions[0].Value) != "kept" {
			t.Errorf("read %+v", versions)
		}
	}
}

func TestABackupOfFormat1RestoresWhole(t *testing.T) {
	t.Parallel()
	dir := unpack(t, "testdata/format-1")
	remove(t, filepath.Join(dir, "node0", "data"))
	archive := bytes.NewReader(must(os.ReadFile(filepath.Join(dir, "backup.tar")))(t))
	must(backup.Restore(archive, filepath.Join(dir, "node0"), must(client.LoadCluster(filepath.Join(dir, "cluster.json")))(t).ID))(t)
	openFormat1(t, dir)
}
