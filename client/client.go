package client

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/clock"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/qc"
)

// A Client acts as one agent.
type Client struct {
	key   ed25519.PrivateKey
	clock *clock.Clock // by which requests expire

	epoch     atomic.Pointer[epoch]
	current   func() (chain.Lineage, *qc.Set) // of an embedded client's node
	following sync.Mutex                      // held while handovers are verified, so that each is only once

	// remote says that the validators are not trusted, so every result needs a receipt.
	remote    bool
	preferred atomic.Int64 // the validator that answered last
	latency   atomic.Int64 // of recent requests, in nanoseconds
	born      time.Time

	// Reads go in requests of their own, which leave no state in the ledger. So do
	// changes to the registry and the membership, which the ledger then admits even when the organisation's quota is used up.
	reads, writes, changes packer

	org       atomic.Pointer[string] // once known
	confirmed confirmedAgents

	life  context.Context
	close context.CancelCauseFunc
}

// LoadCluster reads a cluster file.
func LoadCluster(path string) (*chain.Cluster, error) { return textfile.Load(path, chain.ParseCluster) }

// LoadKey reads an agent's key file.
func LoadKey(path string) (ed25519.PrivateKey, error) {
	seed, err := keyfile.Load(path, keyfile.Agent)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed[:]), nil
}

// Dial returns a client of a cluster, which must not be changed afterwards. The
// client connects when it is first used and again whenever it must, so ctx bounds only this call.
// The file may be of any earlier epoch of which one member is still at its address: the client follows the handovers.
func Dial(ctx context.Context, cluster *chain.Cluster, key ed25519.PrivateKey) (*Client, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("an agent's key has %d bytes, not %d", ed25519.PrivateKeySize, len(key))
	}
	if err := cluster.Validate(); err != nil {
		return nil, fmt.Errorf("bad cluster: %w", err)
	}
	set, err := cluster.Set()
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := newClient(key)
	c.remote, c.clock = true, clock.From(ctx)
	if err := c.enter(chain.Lineage{{Next: cluster}}, set); err != nil {
		c.Close()
		return nil, err
	}
	c.preferred.Store(rand.Int64N(qc.MaxValidators))
	return c, nil
}

// Over returns a client over one validator, whose word it takes. It is how a hotgraph.Node makes its clients.
// current returns the epochs up to the one in force, and that one's set. It is called often and concurrently.
func Over(backend Backend, name string, key ed25519.PrivateKey, current func() (chain.Lineage, *qc.Set)) *Client {
	c, own := newClient(key), []*member{{name: name, Backend: backend}}
	c.current = current
	if timed, ok := backend.(interface{ Clock() *clock.Clock }); ok {
		c.clock = timed.Clock()
	}
	c.epoch.Store(&epoch{members: own, validators: own, enough: 1, life: c.life})
	return c
}

func newClient(key ed25519.PrivateKey) *Client {
	c := &Client{key: key, born: time.Now()}
	c.life, c.close = context.WithCancelCause(context.Background())
	c.reads.init(c)
	c.writes.init(c)
	c.changes.init(c)
	c.changes.prove = true // so that a quorum knows a new key by the time that its holder dials
	return c
}

// Close ends the calls in flight, whose outcome is then unknown, and closes the connections.
func (c *Client) Close() { c.close(fmt.Errorf("the client is %w", ErrClosed)) }

// bound returns a context that also ends when the client is closed.
func (c *Client) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return within(ctx, c.life)
}

// within returns a context that also ends with life.
func within(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(life, func() { cancel(context.Cause(life)) })
	return ctx, func() { stop(); cancel(nil) }
}
