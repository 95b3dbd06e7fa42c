package hotgraph

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/clock"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/server"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// A Node is a running validator or follower. Its methods are safe for concurrent use.
type Node struct {
	home     *home.Validator // its keys are the loop's
	machines machines
	clock    *clock.Clock
	log      hclog.Logger
	store    *store.Store
	server   *server.Server

	peerDoor, clientDoor door
	current              atomic.Pointer[session]

	// The path of an event: loop.go, then disk.go, then apply.go.
	events       chan event
	effects      chan effects
	jobs         chan job
	answers      mailbox[event]
	snapshotting chan struct{} // holds a token while a snapshot is being written

	state    state
	calls    calls
	attested watched[*qc.Certificate]
	standing watched[replica.Status]
	metrics  metrics
	service  service

	tasks *errgroup.Group // the first to fail stops them all
	life  context.Context
	stop  context.CancelFunc
	done  chan struct{}
	err   error // set before done is closed
}

// unlessStopped keeps work that a stop has cut short from passing for its cause.
func (n *Node) unlessStopped(err error) error {
	if n.ended() {
		return nil
	}
	return err
}

func (n *Node) ended() bool { return n.life.Err() != nil }

// stopped returns nil while the node runs, and then an error that gives the reason, if it had one.
func (n *Node) stopped() error {
	switch cause := context.Cause(n.life); {
	case cause == nil:
		return nil
	case errors.Is(cause, context.Canceled):
		return fmt.Errorf("the validator is %w", client.ErrClosed)
	default:
		return fmt.Errorf("the validator is %w: %w", client.ErrClosed, cause)
	}
}

// Name returns the validator's name in the cluster file. It is empty until a joiner is admitted.
func (n *Node) Name() string { return n.session().me.Name }

// Client returns a client that acts as the agent with this key, through this
// validator, whose word it takes. It has its answer as soon as the block is applied.
func (n *Node) Client(key ed25519.PrivateKey) *client.Client {
	key = slices.Clone(key) // the backend relies on it not to change
	var agent ed25519.PublicKey
	if len(key) == ed25519.PrivateKeySize { // the client refuses any other
		agent = key.Public().(ed25519.PublicKey)
	}
	return client.Over(backend{n, agent, new(atomic.Bool)}, n.Name(), key, func() (chain.Lineage, *qc.Set) {
		s := n.session()
		return s.Lineage, s.Set
	})
}

// Done is closed once the node has stopped: by [Node.Close], or by itself when its disk fails.
func (n *Node) Done() <-chan struct{} { return n.done }

// Close stops the node and waits for it. It returns why the node stopped by itself, if it did.
func (n *Node) Close() error {
	n.stop()
	<-n.done
	return n.err
}
