// Package localnet runs all the validators of a cluster in one process, with real
// keys, TLS and disks. It is behind hsnode run and dev, the harness and the tests.
package localnet

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/qc"
)

// A Net is a running cluster. Its methods must not be called concurrently.
type Net struct {
	Dir     string
	Cluster *chain.Cluster
	// Admin may do everything in the first organisation.
	Admin ed25519.PrivateKey
	// Nodes holds nil for a validator that is stopped.
	Nodes []*hotgraph.Node
	// Adjust, unless nil, may change a validator's configuration before each start.
	Adjust func(*hotgraph.Config) error

	log   hclog.Logger
	ports []portPair // nil if the validators listen for themselves
}

// Create writes a cluster of n validators on free loopback ports into dir, and starts it.
// edit, unless nil, may change the cluster file first. log may be nil.
func Create(ctx context.Context, dir string, n int, log hclog.Logger, edit func(*chain.Cluster)) (*Net, error) {
	return CreateWith(ctx, dir, n, log, edit, nil)
}

// CreateWith is [Create], with [Net.Adjust] set from the first start.
func CreateWith(ctx context.Context, dir string, n int, log hclog.Logger, edit func(*chain.Cluster), adjust func(*hotgraph.Config) error) (*Net, error) {
	if n < 1 || n > qc.MaxValidators {
		return nil, fmt.Errorf("%d validators: a cluster has 1 to %d", n, qc.MaxValidators)
	}
	ports, err := reserve(ctx, n)
	if err != nil {
		return nil, err
	}
	addresses := make([]home.Addresses, n)
	for i, p := range ports {
		addresses[i] = home.Addresses{Peer: p.peer.Addr().String(), Client: p.client.Addr().String()}
	}
	if err := home.Create(dir, addresses, edit); err != nil {
		release(ports)
		return nil, err
	}
	l, err := open(ctx, dir, log, ports, adjust)
	if err != nil {
		release(ports)
	}
	return l, err
}

// Open starts all the validators of the cluster in dir. log may be nil.
func Open(ctx context.Context, dir string, log hclog.Logger) (*Net, error) {
	return open(ctx, dir, log, nil, nil)
}

// OpenWith is [Open], with [Net.Adjust] set from the first start.
func OpenWith(ctx context.Context, dir string, log hclog.Logger, adjust func(*hotgraph.Config) error) (*Net, error) {
	return open(ctx, dir, log, nil, adjust)
}

func open(ctx context.Context, dir string, log hclog.Logger, ports []portPair, adjust func(*hotgraph.Config) error) (*Net, error) {
	cluster, err := client.LoadCluster(filepath.Join(dir, home.ClusterFile))
	if err != nil {
		return nil, err
	}
	admin, err := client.LoadKey(filepath.Join(dir, home.AdminKeyFile))
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = hclog.NewNullLogger()
	}
	l := &Net{Dir: dir, Cluster: cluster, Admin: admin, Nodes: make([]*hotgraph.Node, len(cluster.Validators)), log: log, Adjust: adjust, ports: ports}
	for i := range l.Nodes {
		if err := l.Start(ctx, i); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// Start starts a validator that is stopped.
func (l *Net) Start(ctx context.Context, i int) (err error) {
	name := l.Cluster.Validators[i].Name
	if l.Nodes[i] != nil {
		return fmt.Errorf("%s has not been stopped", name)
	}
	config := hotgraph.Config{Dir: filepath.Join(l.Dir, name), Logger: l.log.Named(name)}
	if l.ports != nil {
		config.PeerListener, config.ClientListener = l.ports[i].peer.Lend(), l.ports[i].client.Lend()
	}
	if l.Adjust != nil {
		err = l.Adjust(&config)
	}
	if err == nil {
		l.Nodes[i], err = hotgraph.Open(ctx, config)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// PeerListener lends the peer port of a stopped validator to a stand-in, until that closes it.
// The cluster must come from [Create].
func (l *Net) PeerListener(i int) net.Listener { return l.ports[i].peer.Lend() }

// Stop stops a validator, if it runs. In a cluster from [Create] its ports stay taken, and hang up on callers.
func (l *Net) Stop(i int) error {
	node := l.Nodes[i]
	if l.Nodes[i] = nil; node == nil {
		return nil
	}
	return node.Close()
}

// Connected waits until every running validator reaches all the others that run.
func (l *Net) Connected(ctx context.Context) error {
	var running []*hotgraph.Node
	for _, node := range l.Nodes {
		if node != nil {
			running = append(running, node)
		}
	}
	for _, node := range running {
		for c := node.Client(l.Admin); c.Status(ctx)[0].Peers < len(running)-1; {
			select {
			case <-time.After(time.Millisecond):
			case <-ctx.Done():
				return fmt.Errorf("%s does not reach its peers: %w", node.Name(), context.Cause(ctx))
			}
		}
	}
	return nil
}

// Close stops all validators, and frees their ports.
func (l *Net) Close() error {
	var errs []error
	for i := range l.Nodes {
		errs = append(errs, l.Stop(i))
	}
	release(l.ports)
	l.ports = nil
	return errors.Join(errs...)
}
