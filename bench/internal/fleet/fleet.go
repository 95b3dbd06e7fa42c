package fleet

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
)

// Founders is how many validators a fleet starts with. Each has an organisation of its own.
const Founders = 4

// Options shape a fleet.
type Options struct {
	// Program is hsnode, and Dir an empty folder.
	Program, Dir string
	// Spares is how many more members there is room for.
	Spares int
	// Proxied puts a [Link] between every two members.
	Proxied bool
	// Settings are more lines for each settings.toml.
	Settings string
	// Limits changes the founding limits.
	Limits func(*chain.Limits)
}

// A Fleet is a cluster of processes.
type Fleet struct {
	// Genesis is the founding cluster file.
	Genesis *chain.Cluster
	// Members are the founders and then the spares.
	Members []*Member
	// Life ends, with the reason, once a process has stopped that should not have.
	Life context.Context

	options Options
	admins  []ed25519.PrivateKey
	fail    context.CancelCauseFunc
	links   []*Link
	clients []*client.Client
}

// Build compiles hsnode into dir, and returns its path. It must run inside hotgraph's module.
func Build(ctx context.Context, dir string) (string, error) {
	program, err := filepath.Abs(filepath.Join(dir, "hsnode"))
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, "github.com/hotgraph/hotgraph/cmd/hsnode").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot build hsnode (%w): run this inside its repository, with Go installed\n%s", err, out)
	}
	return program, nil
}

// Run founds a cluster, waits until it is ready and calls use. No process outlives it.
func Run(ctx context.Context, options Options, use func(*Fleet) error) error {
	if errUnsupported != nil {
		return errUnsupported
	}
	f := &Fleet{options: options}
	f.Life, f.fail = context.WithCancelCause(ctx)
	defer f.close()
	err := f.found()
	if err == nil {
		err = use(f)
	}
	return cmp.Or(context.Cause(f.Life), err)
}

func (f *Fleet) found() error {
	addresses, err := freeAddresses(f.Life, Founders+f.options.Spares)
	if err != nil {
		return err
	}
	err = home.Create(f.options.Dir, addresses[:Founders], func(c *chain.Cluster) {
		f.options.Limits(&c.Limits)
		f.Genesis = c
	})
	if err != nil {
		return err
	}
	for i := range Founders {
		key, err := client.LoadKey(filepath.Join(f.options.Dir, home.AdminKeyOf(i)))
		if err != nil {
			return err
		}
		f.admins = append(f.admins, key)
	}
	for i, address := range addresses {
		name := fmt.Sprintf("node%d", i)
		f.Members = append(f.Members, &Member{Name: name, Dir: filepath.Join(f.options.Dir, name), fleet: f, org: i % Founders, addresses: address})
	}
	if err := f.connect(); err != nil {
		return err
	}
	for i, m := range f.Members[:Founders] {
		if err := errors.Join(m.configure(f.Genesis), m.Expect(f.Genesis.Validators[i]), m.Start()); err != nil {
			return err
		}
	}
	for _, m := range f.Members[:Founders] {
		if _, err := m.Await(f.Life, time.Minute, func(s client.Status) bool { return s.Ready }); err != nil {
			return err
		}
	}
	return nil
}

// freeAddresses picks a loopback host of the fleet's own, so that nobody else is handed the port of a member that is down.
func freeAddresses(ctx context.Context, n int) ([]home.Addresses, error) {
	host := fmt.Sprintf("127.%d.%d.%d:0", 1+rand.N(254), rand.N(256), 1+rand.N(254))
	addresses := make([]home.Addresses, n)
	for i := range addresses {
		for _, address := range []*string{&addresses[i].Peer, &addresses[i].Client} {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", host)
			if err != nil {
				return nil, err
			}
			defer listener.Close() // only at the end, so that all differ
			*address = listener.Addr().String()
		}
	}
	return addresses, nil
}

// Dial returns a verifying client of a founding organisation's admin, which holds only the founding file.
// The fleet closes it. Calls must not overlap.
func (f *Fleet) Dial(org int) (*client.Client, error) {
	c, err := client.Dial(f.Life, f.Genesis, f.admins[org])
	if err == nil {
		f.clients = append(f.clients, c)
	}
	return c, err
}

func (f *Fleet) close() {
	f.fail(nil)
	for _, c := range f.clients {
		c.Close()
	}
	for _, m := range f.Members {
		m.Kill()
	}
	for _, l := range f.links {
		l.tasks.Wait()
	}
}

// Sleep reports whether the whole pause passed before ctx ended.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// Ballast commits a large operation that is refused. It lengthens the log and not the state, so snapshots fall due.
func Ballast(ctx context.Context, c *client.Client) error {
	_, err := c.Complete(ctx, "ballast", "none", 1, make([]byte, 60<<10))
	if errors.Is(err, chain.ErrNotFound) {
		return nil
	}
	return cmp.Or(err, errors.New("a task that was never submitted has been completed"))
}

// Workspace calls use with a new folder inside parent, or a temporary one, and with hsnode built there.
// If use fails, the folder stays and the error says where.
func Workspace(ctx context.Context, parent string, use func(program, dir string) error) error {
	dir, err := os.MkdirTemp(parent, "hotgraph-fleet-")
	if err != nil {
		return fmt.Errorf("cannot make a data folder: %w; choose another place with --dir", err)
	}
	program, err := Build(ctx, dir)
	if err == nil {
		if err = use(program, dir); err != nil {
			return fmt.Errorf("%w\nThe logs and the data are in %q", err, dir)
		}
	}
	return errors.Join(err, os.RemoveAll(dir))
}
