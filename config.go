package hotgraph

import (
	"cmp"
	"net"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
)

// Config says which validator to open. Only Dir is required.
type Config struct {
	// Dir is the validator's folder, with its settings and keys. Its state goes in Dir/data.
	Dir string
	// Logger receives the validator's log. The default discards it.
	Logger hclog.Logger
	// Metrics, if set, holds the node's metrics until it stops. Several nodes can share one.
	Metrics prometheus.Registerer
	// PeerListener and ClientListener, if set, are used in place of listening on
	// the configured addresses. The node closes them, also if Open fails.
	PeerListener, ClientListener net.Listener
	// Machines makes your own state machines, by the names that cluster files give them. The task graph is always there.
	// A cluster can change to another name, whose machine must then restore the snapshots of the one before.
	Machines map[string]func() chain.Machine
}

// InitOptions shape a new cluster.
type InitOptions struct {
	// Validators is how many there are. The default is 4, the fewest of which one may lie.
	Validators int
	// BasePort is the first of the loopback ports that they use, up to 99 above it. The default is 7300.
	BasePort int
	// Machine names the state machine, as [Config.Machines] does. The default is the task graph.
	Machine string
}

// Init writes a loopback cluster into dir: cluster.json, a folder for each validator
// from node0 on, and admin.key, an agent that may do everything in the first
// organisation, org0. The other organisations' admins are in admin-org1.key and so on.
// It never overwrites: the error then wraps [io/fs.ErrExist].
func Init(dir string, options InitOptions) error {
	addresses, err := home.Loopback(cmp.Or(options.Validators, 4), cmp.Or(options.BasePort, home.DefaultBasePort))
	if err != nil {
		return err
	}
	return home.Create(dir, addresses, func(c *chain.Cluster) { c.Machine = cmp.Or(options.Machine, c.Machine) })
}
