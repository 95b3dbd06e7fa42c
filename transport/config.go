package transport

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"

	"github.com/hashicorp/go-hclog"
)

// maxLimit keeps a queue's size within an int on every platform.
const maxLimit = 1<<29 - 1

// A Peer is a validator as the cluster file describes it.
type Peer struct {
	Name    string
	Address string // host:port
	Key     ed25519.PublicKey
}

// Config describes one validator's place in a [Mesh].
// Callbacks may call any method of the mesh except Close.
type Config struct {
	// Cluster is the cluster's id. Meshes of different clusters never connect.
	Cluster [32]byte
	// Self is this validator's index in Peers.
	Self int
	// Key is the private half of Peers[Self].Key.
	Key ed25519.PrivateKey
	// Peers lists all validators. Methods and callbacks name them by index.
	Peers []Peer
	// Listener is plain TCP. The mesh owns it, and closes it even if Listen fails.
	Listener net.Listener
	// Logger may be nil.
	Logger hclog.Logger
	// MaxControl and MaxBulk are the largest body on each lane, in bytes.
	// A peer that sends a larger one is disconnected.
	MaxControl, MaxBulk int
	// Receive is called for each frame, one at a time for each peer and lane;
	// blocking slows only that lane. Body is valid only until it returns.
	// An error is logged, at a limited rate, and the connection carries on.
	Receive func(from int, f Frame) error
	// Connected and Disconnected, if not nil, are called when our control lane to peer has come up or broken.
	// Blocking delays only the next call for that peer. Of quick changes only the last is sure to be told.
	Connected, Disconnected func(peer int)
}

func (c *Config) limit(lane Lane) int {
	if lane == Control {
		return c.MaxControl
	}
	return c.MaxBulk
}

func (c *Config) validate() error {
	var problems []error
	report := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if c.Listener == nil || c.Receive == nil {
		report("both Listener and Receive must be set")
	}
	for lane := range Lane(laneCount) {
		if limit := c.limit(lane); limit < 1 || limit > maxLimit {
			report("the %s lane's limit is %d: set it between 1 and %d bytes", lane, limit, maxLimit)
		}
	}
	switch {
	case c.Self < 0 || c.Self >= len(c.Peers):
		report("own index %d is not among the %d peers", c.Self, len(c.Peers))
	case len(c.Key) != ed25519.PrivateKeySize || !c.Peers[c.Self].Key.Equal(c.Key.Public()):
		report("the private key is not that of %q: check the key file against the cluster file", c.Peers[c.Self].Name)
	}
	owners := make(map[string]string)
	for i, p := range c.Peers {
		if len(p.Key) != ed25519.PublicKeySize {
			report("the key of %q has %d bytes, want %d", p.Name, len(p.Key), ed25519.PublicKeySize)
		} else if owner, taken := owners[string(p.Key)]; taken {
			report("%q and %q have the same key: give each its own", owner, p.Name)
		}
		owners[string(p.Key)] = p.Name
		if _, _, err := net.SplitHostPort(p.Address); err != nil && i != c.Self {
			report("the address of %q is %q: write it as host:port", p.Name, p.Address)
		}
	}
	return errors.Join(problems...)
}
