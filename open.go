package hotgraph

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/backup"
	"github.com/hotgraph/hotgraph/internal/clock"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/monitor"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/server"
	"github.com/hotgraph/hotgraph/internal/store"
)

// Open starts a validator or a follower, and returns once it has restored its state and is listening.
// It waits neither for its peers nor, if it is new, to be admitted. ctx bounds only this call.
func Open(ctx context.Context, config Config) (*Node, error) {
	n := newNode(config)
	n.clock = clock.From(ctx)
	if err := n.start(ctx, config); err != nil {
		n.stop()
		return nil, errors.Join(err, n.finish())
	}
	go func() {
		defer close(n.done)
		<-n.life.Done()
		if n.err = n.finish(); n.err != nil {
			n.log.Error("stopped", "error", n.err)
		}
	}()
	return n, nil
}

func newNode(config Config) *Node {
	n := &Node{
		log: config.Logger, events: make(chan event, eventQueue), effects: make(chan effects, effectQueue), jobs: make(chan job, jobQueue),
		snapshotting: make(chan struct{}, 1), done: make(chan struct{}),
	}
	if n.log == nil {
		n.log = hclog.NewNullLogger()
	}
	n.machines = newMachines(config.Machines, n.log)
	n.answers.ready = make(chan struct{}, 1)
	n.metrics.Metrics = monitor.New(n.sample)
	n.service.loopPulse, n.service.diskPulse = make(chan struct{}), make(chan struct{})
	n.peerDoor.take(config.PeerListener)
	n.clientDoor.take(config.ClientListener)
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	n.tasks, n.life = errgroup.WithContext(ctx)
	return n
}

func (n *Node) start(ctx context.Context, config Config) (err error) {
	if n.home, err = home.Load(config.Dir); err != nil {
		return err
	}
	if _, err := n.machines.make(n.home.Cluster.Machine); err != nil {
		return err
	}
	if n.store, err = store.Open(config.Dir, n.home.Cluster.ID); err != nil {
		return err
	}
	if err := errors.Join(n.takePorts(), n.register(config.Metrics)); err != nil {
		return err
	}
	r, err := replica.Recover(n.replicaConfig(), n.store, n.clock.Now(), keeper{n, ctx})
	if err != nil {
		return err
	}
	status := r.Status()
	n.publish(status)
	if err := n.enter(r.Epoch()); err != nil {
		return err
	}
	if n.server, err = n.newServer(); err != nil {
		return err
	}
	n.log.Info("started", "height", status.Final, "view", status.View, "peers", n.peerDoor.Addr().String(), "clients", n.clientDoor.Addr().String())
	if _, err := n.flush(r); err != nil { // so that even the shortest run stores which cluster file it had
		return err
	}
	n.tasks.Go(func() error { return n.loop(r) })
	n.tasks.Go(n.write)
	n.tasks.Go(n.runJobs)
	n.tasks.Go(n.server.Serve)
	return nil
}

func (n *Node) replicaConfig() replica.Config {
	var nonce [8]byte
	rand.Read(nonce[:])
	return replica.Config{
		Congested: congested,
		Cluster:   n.home.Cluster, Seat: n.seat, Request: ownRequest, Nonce: binary.BigEndian.Uint64(nonce[:]) | 1,
		TimeoutMin: time.Duration(n.home.TimeoutMin), TimeoutMax: time.Duration(n.home.TimeoutMax), HoldWindow: time.Duration(n.home.HoldWindow),
	}
}

func (n *Node) newServer() (*server.Server, error) {
	return server.New(server.Config{
		Listener: n.clientDoor.Lend(), Key: n.session().key.Identity(), Logger: n.log,
		Limits: func() chain.Limits { return n.session().Cluster.Limits },
		Epochs: func(after uint64) []*chain.Handover { return n.session().Lineage.After(after) },
		Backup: n.Backup,
		Member: func(key ed25519.PublicKey) bool {
			return slices.ContainsFunc(n.session().Lineage, func(h *chain.Handover) bool { return h.Next.Member(key) >= 0 })
		},
		Backend: func(agent ed25519.PublicKey) client.Backend {
			if !n.state.registered(agent) {
				return nil
			}
			return backend{n, agent, nil}
		},
	})
}

// Backup writes an archive of the node's state, without its keys, while it goes on running. hsnode restore reads it.
func (n *Node) Backup(w io.Writer) error { return backup.Write(w, n.store) }

// finish waits for all that a stop has ended, and releases the ports and the store.
func (n *Node) finish() error {
	if n.metrics.unregister != nil {
		n.metrics.unregister()
	}
	if n.server != nil {
		n.server.Close()
	}
	err := n.tasks.Wait()
	n.peerDoor.Close()
	n.clientDoor.Close()
	if n.store != nil {
		err = errors.Join(err, n.store.Close())
	}
	return err
}
