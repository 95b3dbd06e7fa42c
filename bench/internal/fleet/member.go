package fleet

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A Member is a name, its addresses, its folder and the process that runs there, if any.
// Questions are safe for concurrent use. Calls that change the process or the folder must not overlap.
type Member struct {
	Name, Dir string

	fleet     *Fleet
	org       int
	addresses home.Addresses
	process   *process

	mu     sync.Mutex
	link   *rpc.Link
	unlink context.CancelFunc
}

// Data returns the member's data folder.
func (m *Member) Data() string { return filepath.Join(m.Dir, store.DataFolder) }

// Renew replaces the folder of a member that is down by a new one, with new keys and this cluster file.
func (m *Member) Renew(cluster *chain.Cluster) (chain.Validator, error) {
	if err := os.RemoveAll(m.Dir); err != nil {
		return chain.Validator{}, err
	}
	made, err := home.Keygen(m.Dir, card.Details{
		Name: m.Name, Org: m.fleet.Genesis.Validators[m.org].Org, PeerAddress: m.addresses.Peer, ClientAddress: m.addresses.Client,
	}, "")
	if err != nil {
		return chain.Validator{}, err
	}
	return made.Card.Member, errors.Join(m.configure(cluster), m.Expect(made.Card.Member))
}

func (m *Member) configure(cluster *chain.Cluster) error {
	file, err := json.Marshal(cluster)
	if err != nil {
		return err
	}
	settings := fmt.Appendf(nil, "version = 1\ncluster = %q\npeer_listen = %q\nclient_listen = %q\n%s\n[peer_addresses]\n",
		home.ClusterFile, m.addresses.Peer, m.addresses.Client, m.fleet.options.Settings)
	for _, l := range m.fleet.links {
		if l.From == m {
			settings = fmt.Appendf(settings, "%s = %q\n", l.To.Name, l.address)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(m.Dir, home.ClusterFile), file, 0o600), os.WriteFile(filepath.Join(m.Dir, "settings.toml"), settings, 0o600))
}

// Expect says with which keys the member answers from now on.
func (m *Member) Expect(v chain.Validator) error {
	life, unlink := context.WithCancel(m.fleet.Life)
	link, err := rpc.NewLink(life, m.addresses.Client, m.fleet.admins[0], ed25519.PublicKey(v.Key))
	if err != nil {
		unlink()
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unlink != nil {
		m.unlink()
	}
	m.link, m.unlink = link, unlink
	return nil
}

func (m *Member) ask(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	m.mu.Lock()
	link := m.link
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return link.Exchange(ctx, method, path, body, 1<<20)
}

// Status asks this member alone. If it gives no answer, Problem says why.
func (m *Member) Status(ctx context.Context) (s client.Status) {
	body, err := m.ask(ctx, http.MethodGet, rpc.PathStatus, nil)
	if err == nil {
		err = json.Unmarshal(body, &s)
	}
	if err != nil {
		return client.Status{Name: m.Name, Problem: err.Error()}
	}
	return s
}

// Await asks for the member's status until that is as wanted.
func (m *Member) Await(ctx context.Context, patience time.Duration, wanted func(client.Status) bool) (client.Status, error) {
	for began := time.Now(); ; {
		switch s := m.Status(ctx); {
		case s.Up && wanted(s):
			return s, nil
		case time.Since(began) > patience:
			return s, fmt.Errorf("after %v, %s", patience, Describe(s))
		case !Sleep(ctx, 10*time.Millisecond+time.Since(began)/100):
			return s, context.Cause(ctx)
		}
	}
}

// Describe puts a status on one line.
func Describe(s client.Status) string {
	return fmt.Sprintf("%s: epoch %d, view %d, height %d, digest %s, snapshot %d, ready %t, signing %t, problem %q",
		s.Name, s.Epoch, s.View, s.Height, s.Digest.Short(), s.Snapshot, s.Ready, s.Signing, s.Problem)
}

// Peek runs a read of the first organisation on this member's own state, and returns what [graph.DecodeResult] does.
func (m *Member) Peek(ctx context.Context, op []byte) (any, error) {
	result, err := m.ask(ctx, http.MethodPost, rpc.PathRead, wire.AppendBytes(wire.AppendBytes(nil, op), ""))
	if err != nil {
		return nil, err
	}
	return graph.DecodeResult(result)
}

// Disk returns the size of the files in the data folder.
func (m *Member) Disk() (bytes int64, err error) {
	entries, err := os.ReadDir(m.Data())
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // a snapshot that has just been replaced
		}
		if err != nil {
			return 0, err
		}
		bytes += info.Size()
	}
	return bytes, err
}
