package client

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/qc"
)

// A Client acts as one agent.
type Client struct {
	current func() (chain.Lineage, *qc.Set)
	key     ed25519.PrivateKey

	validators []validator
	// remote says that the validators are not trusted, so every result needs a receipt.
	remote    bool
	preferred atomic.Int64 // the validator that answered last
	latency   atomic.Int64 // of recent requests, in nanoseconds
	born      time.Time

	// Reads go in requests of their own, which leave no state in the ledger. So do
	// changes to the registry, which the ledger then admits even when the organisation's quota is used up.
	reads, writes, changes packer

	org       atomic.Pointer[string] // once known
	confirmed confirmedAgents

	life  context.Context
	close context.CancelCauseFunc
}

type validator struct {
	name string
	Backend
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
	set.Verifier = &rememberingVerifier{Verifier: set.Verifier}
	c := newClient(func() (chain.Lineage, *qc.Set) { return chain.Lineage{{Next: cluster}}, set }, key)
	c.remote = true
	for _, v := range cluster.Validators {
		backend, err := newRemote(c.life, v, key, cluster.Limits)
		if err != nil {
			c.Close()
			return nil, err
		}
		c.validators = append(c.validators, validator{v.Name, backend})
	}
	c.preferred.Store(rand.Int64N(int64(len(c.validators))))
	return c, nil
}

// Over returns a client over one validator, whose word it takes. It is how a hotgraph.Node makes its clients.
// current returns the epochs up to the one in force, and that one's set. It is called often and concurrently.
func Over(backend Backend, name string, key ed25519.PrivateKey, current func() (chain.Lineage, *qc.Set)) *Client {
	c := newClient(current, key)
	c.validators = []validator{{name, backend}}
	return c
}

// Cluster returns the newest cluster file that the client knows. The caller must not change it.
func (c *Client) Cluster() *chain.Cluster { l, _ := c.current(); return l.Latest() }

func (c *Client) set() *qc.Set { _, set := c.current(); return set }

func newClient(current func() (chain.Lineage, *qc.Set), key ed25519.PrivateKey) *Client {
	c := &Client{current: current, key: key, born: time.Now()}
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
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func() { stop(); cancel(nil) }
}
