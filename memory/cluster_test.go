package memory

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

func startCluster(t testing.TB) *localnet.Net {
	net := must(localnet.Create(t.Context(), t.TempDir(), 4, nil, nil))(t)
	t.Cleanup(func() {
		if err := net.Close(); err != nil {
			t.Error(err)
		}
	})
	return net
}

// openOn makes the shard, and a replica of it that the cluster's admin writes.
func openOn(t testing.TB, net *localnet.Net, c *client.Client) *Replica {
	t.Cleanup(c.Close)
	if err := Create(t.Context(), c, "notes"); err != nil {
		t.Fatal(err)
	}
	r := must(Open(t.Context(), Config{Path: filepath.Join(t.TempDir(), "notes.db"), Shard: "notes", Ledger: c, Key: net.Admin}))(t)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestAStrangerCanCheckACertificateFromARealCluster(t *testing.T) {
	net := startCluster(t)
	r := openOn(t, net, must(client.Dial(t.Context(), net.Cluster, net.Admin))(t))
	if err := errors.Join(r.Put("x", nil), net.Stop(3), r.Sync(t.Context())); err != nil {
		t.Fatal(err)
	}
	receipt := r.Status().Certificate
	must(receipt.VerifyFrom(net.Cluster))(t)
	if f := must(anchor.DecodeResult(receipt.Outcome.Results[0]))(t); f.Shard != shard || f.Writers[0].Head.Counter != 1 {
		t.Fatalf("it proves %+v", f)
	}
	if err := Remove(t.Context(), r.config.Ledger, "missing"); !errors.Is(err, chain.ErrNotFound) {
		t.Fatal(err)
	}
}

func TestAReplicaWorksAcrossAChangeOfEpoch(t *testing.T) {
	net, ctx := startCluster(t), t.Context()
	dial := func(org int) *client.Client {
		c := must(client.Dial(ctx, net.Cluster, must(client.LoadKey(filepath.Join(net.Dir, home.AdminKeyOf(org))))(t)))(t)
		t.Cleanup(c.Close)
		return c
	}
	c := dial(0)
	writer := openOn(t, net, c)
	reader := must(Open(ctx, Config{Path: filepath.Join(t.TempDir(), "reader.db"), Shard: "notes", Ledger: dial(0)}))(t)
	defer reader.Close()
	if err := errors.Join(writer.Put("x", []byte("before")), writer.Sync(ctx)); err != nil {
		t.Fatal(err)
	}

	next := must(c.Members(ctx))(t).Next(c.Cluster())
	next.Limits.RequestOps--
	for org := range 3 {
		must(dial(org).Propose(ctx, next))(t)
	}
	if err := errors.Join(writer.Put("x", []byte("after")), writer.Sync(ctx)); err != nil {
		t.Fatal(err)
	}
	if err := reader.Merge(must(writer.Export(reader.Summary()))(t)); err != nil {
		t.Fatal(err)
	}
	got, epoch := must(reader.Get("x"))(t), reader.Status().Certificate.Attestation.Epoch
	if len(got) != 1 || string(got[0].Value) != "after" || epoch != 2 {
		t.Fatalf("got %+v under epoch %d", got, epoch)
	}
}
