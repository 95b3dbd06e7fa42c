package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// patience is reached only by a test that fails.
const patience = 90 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// heavy runs a test in parallel with the others, or with -short not at all.
func heavy(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many processes or much time")
	}
	t.Parallel()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// A process is a running hsnode, which is killed when its test ends.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

func (p *process) String() string {
	return fmt.Sprintf("%q\nstdout: %s\nstderr: %s", p.cmd.Args, &p.stdout, &p.stderr)
}

func (p *process) done() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// exits waits for the process, and requires this exit status.
func (p *process) exits(want int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("it does not exit: %v", p)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("exit status %d, want %d: %v", got, want, p)
	}
	return p
}

// saysOrExits reports whether text comes on standard error.
func (p *process) saysOrExits(text string) bool {
	p.t.Helper()
	said := func() bool { return strings.Contains(p.stderr.String(), text) }
	eventually(p.t, "it says "+text, func() bool { return p.done() || said() })
	return said()
}

func (p *process) says(text string) {
	p.t.Helper()
	if !p.saysOrExits(text) {
		p.t.Fatalf("it did not say %q: %v", text, p)
	}
}

func (p *process) prints(text string) {
	p.t.Helper()
	if !strings.Contains(p.stdout.String(), text) {
		p.t.Fatalf("it did not print %q: %v", text, p)
	}
}

func (p *process) decode(v any) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), v); err != nil {
		p.t.Fatalf("%v: %v", err, p)
	}
}

func (p *process) signal(s os.Signal) { p.t.Helper(); must(p.t, p.cmd.Process.Signal(s)) }

// kill is kill -9, of all the processes before any is waited for.
func kill(processes ...*process) {
	for _, p := range processes {
		if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
			p.t.Error(err)
		}
	}
	for _, p := range processes {
		<-p.exited
	}
}

// A site is a folder to run hsnode in. Its cluster, if it has one, is in net/.
type site struct {
	t     *testing.T
	dir   string
	nodes []*process
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	must(t, os.Mkdir(s.path("tmp"), 0o700))
	return s
}

func (s *site) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

func (s *site) write(name, text string) { must(s.t, os.WriteFile(s.path(name), []byte(text), 0o600)) }

func (s *site) hsnode(args ...string) *process { return s.spawn("hsnode", args...) }

func (s *site) environment() []string {
	return []string{
		"GORACE=" + raceOptions, "TMPDIR=" + s.path("tmp"),
		clusterVariable + "=" + s.path("net", home.ClusterFile), keyVariable + "=" + s.path("net", home.AdminKeyFile),
	}
}

func (s *site) spawn(name string, args ...string) *process {
	p := &process{t: s.t, cmd: exec.Command(name, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = s.dir, &p.stdout, &p.stderr
	p.cmd.Env = append(p.cmd.Environ(), s.environment()...)
	must(s.t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // exits reads the status
	}()
	s.t.Cleanup(func() {
		if kill(p); strings.Contains(p.stderr.String(), "DATA RACE") {
			s.t.Errorf("a data race: %v", p)
		}
	})
	return p
}

// startInProcess gives the site a cluster inside the test's own process.
func (s *site) startInProcess(n int) *localnet.Net {
	cluster, err := localnet.Create(s.t.Context(), s.path("net"), n, nil, nil)
	must(s.t, err)
	s.t.Cleanup(func() { cluster.Close() })
	must(s.t, cluster.Connected(s.t.Context()))
	return cluster
}

// freePorts returns the first of a hundred ports. They lie below those of outgoing
// connections, and the last stays taken, so that other tests keep off them.
func (s *site) freePorts() int {
	s.t.Helper()
	for range 100 {
		base := 10_000 + 100*rand.N(200)
		if marker, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", base+99)); err == nil {
			s.t.Cleanup(func() { marker.Close() })
			return base
		}
	}
	s.t.Fatal("found no free ports")
	return 0
}

// onFreePorts calls start with one base port after another, until the processes that it returns have all said ready.
func (s *site) onFreePorts(ready string, start func(base string) []*process) {
	s.t.Helper()
	for range 20 {
		must(s.t, os.RemoveAll(s.path("net")))
		s.nodes = start(strconv.Itoa(s.freePorts()))
		up := true
		for _, p := range s.nodes {
			if !p.saysOrExits(ready) {
				p.says("cannot listen")
				up = false
			}
		}
		if up {
			return
		}
		kill(s.nodes...)
	}
	s.t.Fatal("found no free ports")
}

// startProcesses gives the site a cluster of four processes.
func (s *site) startProcesses() {
	s.t.Helper()
	s.onFreePorts("started", func(base string) []*process {
		s.hsnode("init", "--dir", "net", "--base-port", base).exits(exitDone)
		return []*process{s.node(0), s.node(1), s.node(2), s.node(3)}
	})
}

func (s *site) node(i int) *process { return s.hsnode("start", "--dir", fmt.Sprintf("net/node%d", i)) }

func (s *site) restart(numbers ...int) {
	s.t.Helper()
	for _, i := range numbers {
		s.nodes[i] = s.node(i)
	}
	for _, i := range numbers {
		s.nodes[i].says("started")
	}
}

// status returns what hsnode status prints, whatever its exit status.
func (s *site) status() (r statusReport) {
	p := s.hsnode("status", "--json")
	<-p.exited
	p.decode(&r)
	return r
}

// agree waits until all validators are ready, at one height above zero and with one digest.
func (s *site) agree() {
	s.t.Helper()
	eventually(s.t, "all validators agree", func() bool {
		r := s.status()
		first := r.Validators[0]
		return len(r.names(func(v client.Status) bool {
			return v.Ready && v.Height > 0 && v.Height == first.Height && v.Digest == first.Digest
		})) == len(r.Validators)
	})
}

func (s *site) dial() *client.Client {
	cluster, err := client.LoadCluster(s.path("net", home.ClusterFile))
	must(s.t, err)
	key, err := client.LoadKey(s.path("net", home.AdminKeyFile))
	must(s.t, err)
	c, err := client.Dial(s.t.Context(), cluster, key)
	must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}
