package hotgraph

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/server"
	"github.com/hotgraph/hotgraph/internal/store"
)

// Open starts a validator, and returns once it has replayed its log and is
// listening. It does not wait for its peers. ctx bounds only this call.
func Open(ctx context.Context, config Config) (_ *Node, err error) {
	var opened []io.Closer
	defer func() {
		if err == nil {
			return
		}
		for _, c := range append(opened, config.PeerListener, config.ClientListener) {
			if c != nil {
				c.Close()
			}
		}
	}()
	v, err := home.Load(config.Dir)
	if err != nil {
		return nil, err
	}
	n, err := newNode(v, config.Logger)
	if err != nil {
		return nil, err
	}
	me := v.Cluster.Validators[n.self]
	if n.store, err = store.Open(config.Dir, n.set.Cluster); err != nil {
		return nil, err
	}
	opened = append(opened, n.store)
	r, err := n.recover(ctx, v.Settings)
	if err != nil {
		return nil, fmt.Errorf("replaying %s: %w", v.StorePath, err)
	}
	// Only now, so that during a long replay clients are refused at once and go elsewhere.
	if err = listen(ctx, &config.PeerListener, cmp.Or(v.PeerListen, me.PeerAddress), "peers"); err != nil {
		return nil, err
	}
	if err = listen(ctx, &config.ClientListener, cmp.Or(v.ClientListen, me.ClientAddress), "clients"); err != nil {
		return nil, err
	}
	if n.mesh, err = n.newMesh(config.PeerListener); err != nil {
		return nil, err
	}
	opened = append(opened, n.mesh)
	port, err := server.New(server.Config{
		Listener: config.ClientListener, Key: n.key.Identity(), Limits: func() chain.Limits { return n.cluster.Limits }, Logger: n.log,
		Member: func(key ed25519.PublicKey) bool { return n.cluster.Member(key) >= 0 },
		Epochs: chain.Lineage{{Next: n.cluster}}.After,
		Backup: func(io.Writer) error { return errors.ErrUnsupported },
		Backend: func(agent ed25519.PublicKey) client.Backend {
			if !n.state.registered(agent) {
				return nil
			}
			return backend{n, agent}
		},
	})
	if err != nil {
		return nil, err
	}
	status := r.Status()
	n.log.Info("started", "height", status.Final, "view", status.View,
		"peers", config.PeerListener.Addr().String(), "clients", config.ClientListener.Addr().String())
	n.publish(status)
	n.run(r, port)
	return n, nil
}

func newNode(v *home.Validator, log hclog.Logger) (*Node, error) {
	if v.Cluster.Machine != graph.Version {
		return nil, fmt.Errorf("the cluster runs state machine %q, and this build has %q", v.Cluster.Machine, graph.Version)
	}
	set, err := v.Cluster.Set()
	if err != nil {
		return nil, err
	}
	self := v.Cluster.Member(v.Keys[0].Public().Identity)
	if self < 0 {
		return nil, errors.New("validator.key is not the key of any validator in the cluster file")
	}
	if log == nil {
		log = hclog.NewNullLogger()
	}
	n := &Node{
		cluster: v.Cluster, set: set, self: self, key: v.Keys[0], log: log,
		events: make(chan event, eventQueue), effects: make(chan replica.Effects, effectQueue), finals: make(chan replica.Final, finalQueue),
		peers: newPeers(set.Size()), done: make(chan struct{}),
	}
	n.applied.ready = make(chan struct{}, 1)
	n.state.ledger, err = ledger.New(v.Cluster, ledger.Only(graph.New))
	return n, err
}

func listen(ctx context.Context, listener *net.Listener, address, whom string) (err error) {
	if *listener != nil {
		return nil
	}
	if *listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
		return fmt.Errorf("cannot listen for %s: %w", whom, err)
	}
	return nil
}

func (n *Node) recover(ctx context.Context, settings home.Settings) (*replica.Replica, error) {
	config := replica.Config{
		Set: n.set, Limits: n.cluster.Limits, Self: n.self, Key: n.key,
		TimeoutMin: time.Duration(settings.TimeoutMin), TimeoutMax: time.Duration(settings.TimeoutMax),
		HoldWindow: time.Duration(settings.HoldWindow),
	}
	return replica.Recover(config, n.store, time.Now(), func(final replica.Final) (replica.Applied, error) {
		applied, err := n.apply(final)
		return applied, errors.Join(err, ctx.Err())
	})
}

// run starts the node's goroutines. The first to fail stops them all.
func (n *Node) run(r *replica.Replica, port *server.Server) {
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	group, life := errgroup.WithContext(ctx)
	n.life = life
	group.Go(func() error { n.loop(r); return nil })
	group.Go(n.write)
	group.Go(n.applyFinals)
	group.Go(port.Serve)
	for i := range n.peers {
		group.Go(func() error { return n.serveFetches(i) })
	}
	n.mesh.Start()
	go func() {
		defer close(n.done)
		<-life.Done()
		port.Close()
		closed := n.mesh.Close()
		if n.err = errors.Join(group.Wait(), closed, n.store.Close()); n.err != nil {
			n.log.Error("stopped", "error", n.err)
		}
	}()
}
