package hotgraph_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// deadline turns a hang into a failure. No passing test comes near it.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := deadline(t); !holds(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

// A testNet is a loopback cluster that fails its test instead of returning errors.
type testNet struct {
	*localnet.Net
	t *testing.T

	logger hclog.Logger
	mu     sync.Mutex // the logger's
	log    bytes.Buffer
}

func start(t *testing.T, n int, edit func(*chain.Cluster)) *testNet {
	net := &testNet{t: t}
	net.logger = hclog.New(&hclog.LoggerOptions{Output: &net.log, Mutex: &net.mu})
	net.Net = must(localnet.Create(deadline(t), t.TempDir(), n, net.logger, edit))(t)
	t.Cleanup(func() {
		if err := net.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(net.logged())
		}
	})
	return net
}

func (net *testNet) logged() string {
	net.mu.Lock()
	defer net.mu.Unlock()
	return net.log.String()
}

// logs waits until a validator has logged a line that has all the texts.
func (net *testNet) logs(i int, texts ...string) {
	net.t.Helper()
	texts = append(texts, " "+net.name(i)+": ")
	eventually(net.t, "the log says "+strings.Join(texts, ", "), func() bool {
		for line := range strings.Lines(net.logged()) {
			all := true
			for _, text := range texts {
				all = all && strings.Contains(line, text)
			}
			if all {
				return true
			}
		}
		return false
	})
}

func (net *testNet) stop(validators ...int) {
	net.t.Helper()
	for _, i := range validators {
		if err := net.Stop(i); err != nil {
			net.t.Fatal(err)
		}
	}
}

func (net *testNet) restart(validators ...int) {
	net.t.Helper()
	net.stop(validators...)
	for _, i := range validators {
		if err := net.Start(deadline(net.t), i); err != nil {
			net.t.Fatal(err)
		}
	}
}

func (net *testNet) name(i int) string   { return net.Cluster.Validators[i].Name }
func (net *testNet) folder(i int) string { return filepath.Join(net.Dir, net.name(i)) }
func journalIn(t *testing.T, folder string) []string {
	return must(filepath.Glob(filepath.Join(folder, "data", "journal-*")))(t)
}

// journalBytes returns all that a validator's folder holds but its snapshots.
func journalBytes(t *testing.T, folder string) (all []byte) {
	for _, path := range journalIn(t, folder) {
		all = append(all, must(os.ReadFile(path))(t)...)
	}
	return all
}

const anyPorts = "peer_listen = \"127.0.0.1:0\"\nclient_listen = \"127.0.0.1:0\""

// configure replaces a validator's settings, from its next start.
func (net *testNet) configure(i int, lines ...string) {
	writeFile(net.t, filepath.Join(net.folder(i), "settings.toml"), []byte(strings.Join(lines, "\n")))
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func remove(t *testing.T, path string) {
	t.Helper()
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
}

// copyFolder replaces a folder with a copy of another, whose files are private.
func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	remove(t, to)
	err := errors.Join(os.CopyFS(to, os.DirFS(from)), filepath.WalkDir(to, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	if err != nil {
		t.Fatal(err)
	}
}

// breakDisk empties the journal under a running validator, so that its next write fails.
func (net *testNet) breakDisk(i int) {
	for _, path := range journalIn(net.t, net.folder(i)) {
		must(0, os.Truncate(path, 0))(net.t)
	}
}

func (net *testNet) embedded(i int) *client.Client { return net.Nodes[i].Client(net.Admin) }

func (net *testNet) status(i int) client.Status { return net.embedded(i).Status(net.t.Context())[0] }

// agreed waits until all running validators have one history, and returns its height.
func (net *testNet) agreed() (height uint64) {
	net.t.Helper()
	eventually(net.t, "all have the same digest", func() bool {
		digests := map[[32]byte]bool{}
		for i, node := range net.Nodes {
			if node != nil {
				s := net.status(i)
				digests[s.Digest], height = true, s.Height
			}
		}
		return len(digests) == 1
	})
	return height
}

func dial(t *testing.T, net *testNet) *client.Client {
	c := must(client.Dial(t.Context(), net.Cluster, net.Admin))(t)
	t.Cleanup(c.Close)
	return c
}

func submit(t *testing.T, c *client.Client, name string) {
	t.Helper()
	must(c.Submit(deadline(t), name, diamond...))(t)
}

// failsWith requires that no write is acknowledged. It allows each longer than the last, until the error says text.
func failsWith(t *testing.T, c *client.Client, text string) (err error) {
	t.Helper()
	patience := 400 * time.Millisecond
	eventually(t, "a write fails with "+text, func() bool {
		patience *= 2
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if _, err = c.Submit(ctx, "doomed", diamond...); !errors.Is(err, client.ErrOutcomeUnknown) {
			t.Fatalf("got %v, want an unknown outcome", err)
		}
		return strings.Contains(err.Error(), text)
	})
	return err
}
