package hotgraphtest

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/clock"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// patience is reached only by a test that fails.
const patience = time.Minute

// Config shapes a cluster. The zero value gives four validators that run the task graph.
type Config struct {
	// Validators is how many there are. Number i is called node<i>, and belongs to the organisation org<i>.
	Validators int
	// Machine names the state machine, and Machines makes it, as in [hotgraph.Config].
	Machine  string
	Machines map[string]func() chain.Machine
	// Limits, unless nil, may change the cluster's limits before it is founded.
	Limits func(*chain.Limits)
	// Logger receives the validators' logs. By default their errors go to the test's output.
	Logger hclog.Logger
}

// A Cluster runs until its test ends. Its methods fail the test when something goes wrong,
// so call them from the test's goroutine. The clients and nodes that they return are safe for concurrent use.
type Cluster struct {
	t     testing.TB
	net   *localnet.Net
	clock *clock.Clock
	// timekeeper is an agent of its own, so that a test may revoke any other.
	timekeeper ed25519.PrivateKey
	progress   progress
}

// New starts a cluster, and returns once its validators reach one another.
func New(t testing.TB, config Config) *Cluster {
	t.Helper()
	c := &Cluster{t: t, clock: new(clock.Clock)}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	c.must("make a key", err)
	c.timekeeper = private
	if config.Logger == nil {
		config.Logger = hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: t.Output()})
	}
	found := func(file *chain.Cluster) {
		file.Machine = cmp.Or(config.Machine, graph.Version)
		file.Agents = append(file.Agents, chain.Agent{Org: "hotgraphtest", Name: "timekeeper", Role: chain.Admin, Key: chain.Hex(public)})
		if file.Limits.LeaseStep = chain.Duration(24 * time.Hour); config.Limits != nil {
			config.Limits(&file.Limits)
		}
	}
	machines := c.progress.watching(config.Machines)
	c.net, err = localnet.CreateWith(c.Context(), t.TempDir(), cmp.Or(config.Validators, 4), config.Logger, found, func(node *hotgraph.Config) error {
		node.Machines = machines
		return nil
	})
	c.must("start the cluster", err)
	t.Cleanup(func() {
		if err := c.net.Close(); err != nil {
			t.Errorf("hotgraphtest: a validator stopped by itself: %v", err)
		}
	})
	c.connect()
	return c
}

func (c *Cluster) must(doing string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("hotgraphtest: cannot %s: %v", doing, err)
	}
}

func (c *Cluster) connect() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	c.must("connect the validators", c.net.Connected(ctx))
}

// Context returns the test's context, with the cluster's clock. Code that calls [client.Dial] itself must pass
// this, or a context made from it: after [Cluster.Advance], validators reject the requests of a client on the real clock.
func (c *Cluster) Context() context.Context { return clock.With(c.t.Context(), c.clock) }

// File returns the cluster file that the cluster was founded with.
func (c *Cluster) File() *chain.Cluster { return c.net.Cluster }

// Dir returns the cluster's folder, which is laid out as [hotgraph.Init] says.
func (c *Cluster) Dir() string { return c.net.Dir }

// Admin returns the key of the admin of validator i's organisation.
func (c *Cluster) Admin(i int) ed25519.PrivateKey {
	c.t.Helper()
	c.exists(i)
	key, err := client.LoadKey(filepath.Join(c.net.Dir, home.AdminKeyOf(i)))
	c.must("read an admin's key", err)
	return key
}

// Client returns a new remote client for the admin of org0, who may do everything there.
func (c *Cluster) Client() *client.Client {
	c.t.Helper()
	return c.Dial(c.net.Admin)
}

// Dial returns a remote client, which verifies every answer and fails over. It is closed when the test ends.
func (c *Cluster) Dial(key ed25519.PrivateKey) *client.Client {
	c.t.Helper()
	remote, err := client.Dial(c.Context(), c.net.Cluster, key)
	c.must("dial", err)
	c.t.Cleanup(remote.Close)
	return remote
}

// Node returns a running validator, for code that embeds one. After a restart it is another Node.
func (c *Cluster) Node(i int) *hotgraph.Node {
	c.t.Helper()
	if c.exists(i); c.net.Nodes[i] == nil {
		c.t.Fatalf("hotgraphtest: validator %d is stopped", i)
	}
	return c.net.Nodes[i]
}

func (c *Cluster) exists(i int) {
	c.t.Helper()
	if n := len(c.net.Nodes); i < 0 || i >= n {
		c.t.Fatalf("hotgraphtest: there is no validator %d: they are numbered 0 to %d", i, n-1)
	}
}

// Stop stops validators. They keep their data and their ports.
func (c *Cluster) Stop(validators ...int) {
	c.t.Helper()
	for _, i := range validators {
		c.exists(i)
		c.must(fmt.Sprint("stop validator ", i), c.net.Stop(i))
	}
}

// Start starts stopped validators from their data, and returns once they reach the others. [Cluster.Settle] waits for them to catch up.
func (c *Cluster) Start(validators ...int) {
	c.t.Helper()
	for _, i := range validators {
		c.exists(i)
		c.must(fmt.Sprint("start validator ", i), c.net.Start(c.Context(), i))
	}
	c.connect()
}
