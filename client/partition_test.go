package client_test

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/registry"
)

// A cable carries loopback connections, until it is cut.
type cable struct {
	// deaf loses all that comes back.
	deaf atomic.Bool

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

// to returns an address that reaches target through the cable.
func (c *cable) to(t *testing.T, target string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close(); c.cut(true) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.carry(near, target)
		}
	}()
	return listener.Addr().String()
}

func (c *cable) carry(near net.Conn, target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		near.Close()
		return
	}
	c.conns = append(c.conns, near, far)
	pump := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // however it ends, both ends are closed
		near.Close()
		far.Close()
	}
	go pump(far, near)
	go pump(lossy{near, &c.deaf}, far)
}

type lossy struct {
	io.Writer
	losing *atomic.Bool
}

func (l lossy) Write(p []byte) (int, error) {
	if l.losing.Load() {
		return len(p), nil
	}
	return l.Writer.Write(p)
}

func (c *cable) cut(isCut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.isCut, c.conns = isCut, nil
}

// through returns the cluster as it looks from where the first n validators are beyond a cable.
func (s *side) through(c *cable, n int) *chain.Cluster {
	cluster := *s.Cluster
	cluster.Validators = slices.Clone(cluster.Validators)
	for i := range n {
		v := &cluster.Validators[i]
		v.PeerAddress, v.ClientAddress = c.to(s.t, v.PeerAddress), c.to(s.t, v.ClientAddress)
	}
	return &cluster
}

func TestAMinorityFailsClosedWhileACapabilityIsWithdrawn(t *testing.T) {
	t.Parallel()
	var link cable
	s := newSide(t, false, func(c *chain.Cluster) { c.Validators[3].PeerAddress = link.to(t, c.Validators[3].PeerAddress) })
	// The last validator, and a remote client beside it, reach the other three only through the cable.
	afar := s.through(&link, 3)
	s.ok(s.Stop(3))
	s.ok(os.WriteFile(filepath.Join(s.Dir, home.ClusterFile), must(json.Marshal(afar))(t), 0o600))
	s.ok(s.Start(s.ctx, 3))
	minority := map[string]*client.Client{"embedded": s.Nodes[3].Client(s.Admin), "remote": s.dial(afar, s.Admin)}

	s.hire("w")
	must(s.admin.Advertise(s.ctx, "w", advertisement(1, "read", "shell")))(t)
	for _, c := range minority {
		must(c.Resolve(s.ctx, "w"))(t).Capabilities[1] = "scribbled on"
	}

	link.cut(true)
	must(s.admin.Advertise(s.ctx, "w", advertisement(2, "read")))(t)
	if must(s.admin.Resolve(s.ctx, "w"))(t).Has("shell") {
		t.Error("the majority still grants the capability")
	}
	for name, c := range minority {
		agent, err := c.Resolve(s.briefly(), "w")
		unconfirmed, _ := errors.AsType[*client.UnconfirmedError](err)
		if agent != nil || !errors.Is(err, registry.ErrEpochUnconfirmed) || !errors.Is(err, client.ErrOutcomeUnknown) || unconfirmed == nil {
			t.Fatalf("%s: got %+v, %v", name, agent, err)
		}
		for _, view := range []*registry.Agent{unconfirmed.Last, must(c.Lookup(s.ctx, "w"))(t)} {
			if view == nil || view.Advertisement.Epoch != 1 || !view.Has("shell") {
				t.Errorf("%s: the last view is %+v", name, view)
			}
		}
	}
	// Nor can the minority certify a rival for that epoch, now or later.
	refused(minority["embedded"].Advertise(s.briefly(), "w", advertisement(2, "read", "shell")))(t, client.ErrOutcomeUnknown)

	link.cut(false)
	everyone := []*client.Client{minority["remote"]}
	for _, node := range s.Nodes {
		everyone = append(everyone, node.Client(s.Admin))
	}
	for i, c := range everyone {
		if agent := must(c.Resolve(s.ctx, "w"))(t); agent.Advertisement.Epoch != 2 || !slices.Equal(agent.Capabilities, []string{"read"}) {
			t.Errorf("after healing, client %d sees %+v", i, agent)
		}
	}
}

func TestAClaimWhoseReplyIsLostTakesOneTask(t *testing.T) {
	t.Parallel()
	s := newSide(t, false, nil)
	var link cable
	c := s.dial(s.through(&link, 4), s.Admin)
	must(c.Submit(s.ctx, "g", graph.Task{ID: "a", Lease: longLease}, graph.Task{ID: "b", Lease: longLease}))(t)
	must(s.admin.Graph(s.ctx, "g"))(t) // so that its validator has the graph to peek at

	link.deaf.Store(true)
	var claims []client.Claim
	answered := make(chan error, 1)
	go func() {
		var err error
		claims, err = c.Claim(s.ctx, graph.Filter{}, 1)
		answered <- err
	}()
	s.until("the claim has run", func() bool { return must(s.admin.Peek(s.ctx, "g"))(t).Counts[graph.Running] > 0 })
	link.cut(true)
	link.deaf.Store(false)
	link.cut(false)
	s.ok(<-answered)
	if task := must(s.admin.Task(s.ctx, "g", "a"))(t); len(claims) != 1 || claims[0].Token != task.Token {
		t.Errorf("got %+v, and the first claim was %+v", claims, task)
	}
	s.claims(s.admin, 1)
}
