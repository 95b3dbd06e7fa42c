package home

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// DefaultBasePort lies below the ports that systems hand out to outgoing connections.
const DefaultBasePort = 7300

// ports is how many a loopback cluster may use, two for each validator.
const ports = 100

// monitorGap is how far above its peer port a validator's monitoring port lies. That leaves the next ports to more validators.
const monitorGap = 50

// Addresses are where one validator listens. Monitor may be empty.
type Addresses struct{ Peer, Client, Monitor string }

// withMonitor adds a loopback monitoring port, if there is room for one.
func (a Addresses) withMonitor() Addresses {
	host, port, _ := SplitAddress(a.Peer)
	if !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	port += monitorGap
	if _, client, _ := SplitAddress(a.Client); port == client {
		port++
	}
	if port < 1<<16 {
		a.Monitor = net.JoinHostPort(host, strconv.Itoa(port))
	}
	return a
}

// Loopback returns addresses for n validators on the ports from base to base+99.
// Beyond 25 validators, that leaves no room for monitoring ports.
func Loopback(n, base int) ([]Addresses, error) {
	if n < 1 || n > ports/2 {
		return nil, fmt.Errorf("%d validators: a cluster on %d ports has 1 to %d", n, ports, ports/2)
	}
	if highest := 1<<16 - 2*n; base < 1 || base > highest {
		return nil, fmt.Errorf("base port %d: it must be from 1 to %d", base, highest)
	}
	addresses := make([]Addresses, n)
	for i := range addresses {
		addresses[i] = Addresses{Peer: fmt.Sprintf("127.0.0.1:%d", base+2*i), Client: fmt.Sprintf("127.0.0.1:%d", base+2*i+1)}
		if 2*n <= monitorGap {
			addresses[i] = addresses[i].withMonitor()
		}
	}
	return addresses, nil
}

// Create writes a new cluster into dir, with one validator, organisation and admin for each
// pair of addresses. edit, unless nil, may change the cluster first. Nothing is ever overwritten.
func Create(dir string, addresses []Addresses, edit func(*chain.Cluster)) error {
	cluster := &chain.Cluster{Version: chain.Version, ID: newSeed(), Epoch: 1, Machine: graph.Version, Limits: chain.DefaultLimits()}
	var files []file
	for i, address := range addresses {
		name, seed := fmt.Sprintf("node%d", i), newSeed()
		key := qc.NewSecretKey(seed).Public()
		cluster.Validators = append(cluster.Validators, chain.Validator{
			Name: name, Org: fmt.Sprintf("org%d", i), PeerAddress: address.Peer, ClientAddress: address.Client,
			Key: chain.Hex(key.Identity), BLSKey: key.BLS, Possession: key.Possession,
		})
		files = append(files, validatorFiles(name, seed, defaults.Cluster, address)...)
	}
	for i, v := range cluster.Validators {
		seed := newSeed()
		admin := ed25519.NewKeyFromSeed(seed[:]).Public().(ed25519.PublicKey)
		cluster.Agents = append(cluster.Agents, chain.Agent{Name: "admin", Org: v.Org, Role: chain.Admin, Key: chain.Hex(admin)})
		files = append(files, file{AdminKeyOf(i), keyfile.Encode(keyfile.Agent, seed), 0o600})
	}
	if edit != nil {
		edit(cluster)
	}
	if err := cluster.Validate(); err != nil {
		return err
	}
	text, err := ClusterText(cluster)
	if err != nil {
		return err
	}
	// The cluster file goes last: where it exists, all else does.
	files = append(files, file{ClusterFile, text, 0o644})
	return writeAll(dir, files)
}

// AdminKeyOf returns the name of the key file of organisation number i's admin.
func AdminKeyOf(i int) string {
	if i == 0 {
		return AdminKeyFile
	}
	return fmt.Sprintf("admin-org%d.key", i)
}

func newSeed() (seed [32]byte) {
	rand.Read(seed[:])
	return seed
}

// validatorFiles returns the content of a new folder. cluster is the path from there to the cluster file.
func validatorFiles(folder string, seed [32]byte, cluster string, address Addresses) []file {
	return []file{
		{filepath.Join(folder, keyFile), keyfile.Encode(keyfile.Validator, seed), 0o600},
		{filepath.Join(folder, store.MarkFile), store.NewMark(), 0o600},
		{filepath.Join(folder, settingsFile), settingsText(cluster, address), 0o644},
	}
}

func settingsText(cluster string, address Addresses) []byte {
	return fmt.Appendf(nil, `# This validator's own settings. None of them can affect a result.
version = %d

# The cluster file, from this folder.
cluster = %q

# Where to listen, if not on this validator's addresses in the cluster file.
# peer_listen = %q
# client_listen = %q

# Where hsnode serves /metrics, /livez and /readyz, to anyone, in plain HTTP. "" is nowhere.
http_listen = %q
# pprof = false

# A view's timeout follows the measured round, within these bounds.
# timeout_min = %q
# timeout_max = %q

# How long a hold may last before a safety violation is suspected.
# hold_window = %q

# Where to dial other members, by name, if not at their addresses in the cluster file.
# peer_addresses = { partner = "127.0.0.1:7400" }
`, settingsVersion, cluster, address.Peer, address.Client, address.Monitor, defaults.TimeoutMin, defaults.TimeoutMax, defaults.HoldWindow)
}

type file struct {
	name string
	data []byte
	mode fs.FileMode
}

func writeAll(dir string, files []file) error {
	for i := len(files) - 1; i >= 0; i-- {
		path := filepath.Join(dir, files[i].name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w: choose another folder, since keys are never overwritten", path, fs.ErrExist)
		}
	}
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		// A key that a power loss takes away is a validator lost.
		if err := durable.Create(path, f.data, f.mode); err != nil {
			return err
		}
	}
	return nil
}
