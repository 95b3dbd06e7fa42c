package page

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// testPatience is reached only by a test that fails.
const testPatience = 60 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

// A rig is a cluster with its page.
type rig struct {
	*client.Client
	t      *testing.T
	net    *localnet.Net
	page   *Page
	server *httptest.Server
	link   string
}

func newRig(t *testing.T, validators int) *rig {
	net := must(localnet.Create(t.Context(), t.TempDir(), validators, nil, nil))(t)
	t.Cleanup(func() { check(t, net.Close()) })
	check(t, net.Connected(t.Context()))
	r := &rig{Client: must(client.Dial(t.Context(), net.Cluster, net.Admin))(t), t: t, net: net}
	t.Cleanup(r.Close)
	r.serve(r.Client)
	return r
}

func (r *rig) serve(c *client.Client) {
	r.page, r.server = New(c, "secret"), httptest.NewUnstartedServer(nil)
	ctx, cancel := context.WithCancel(r.t.Context())
	r.server.Config = r.page.Server(ctx)
	r.server.Start()
	r.t.Cleanup(r.server.Close)
	r.t.Cleanup(cancel)
	r.link = r.page.Link(r.server.URL)
}

func (r *rig) submit(name string, tasks ...graph.Task) {
	r.t.Helper()
	for i := range tasks {
		tasks[i].Lease = time.Hour
	}
	must(r.Submit(r.t.Context(), name, tasks...))(r.t)
}

func (r *rig) submitFile(name, path string) {
	file := must(os.Open(path))(r.t)
	defer file.Close()
	r.submit(name, must(graphfile.Read(file, path))(r.t).Tasks...)
}

func (r *rig) claim(name string, n int) []client.Claim {
	return must(r.Claim(r.t.Context(), graph.Filter{Graph: name, Queue: graph.AnyQueue}, n))(r.t)
}

func (r *rig) complete(c client.Claim, result string) {
	if _, err := r.Complete(r.t.Context(), c.Graph, c.Task, c.Token, []byte(result)); err != nil {
		r.t.Error(err)
	}
}

func flat(n int) []graph.Task {
	tasks := make([]graph.Task, n)
	for i := range tasks {
		tasks[i].ID = fmt.Sprint("t", i)
	}
	return tasks
}
