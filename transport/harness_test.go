package transport

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	giveUp         = 30 * time.Second // reached only when a test fails
	testMaxControl = 64 << 10
	testMaxBulk    = 1 << 20
)

// calm has no period that a loaded machine could overrun.
var calm = timing{
	keepAlive: time.Hour, patience: time.Hour, hold: time.Hour,
	minBackoff: 2 * time.Millisecond, maxBackoff: 20 * time.Millisecond,
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func private(i int) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(i)}, ed25519.SeedSize))
}

func public(i int) ed25519.PublicKey { return private(i).Public().(ed25519.PublicKey) }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(giveUp); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func await[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(giveUp):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func awaitClosed(t testing.TB, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(giveUp))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection stayed open")
	}
}

func loopback(t testing.TB) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	return l
}

func dial(t testing.TB, address string) net.Conn {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// A port stays bound for a whole test, so that dials to a stopped validator
// never reach another process. While nobody listens it hangs up at once.
type port struct {
	net.Listener
	mu     sync.Mutex
	tenant *tenant
}

type tenant struct {
	*port
	conns  chan net.Conn
	closed chan struct{}
}

func newPort(t testing.TB) *port {
	p := &port{Listener: loopback(t)}
	p.listen().Close()
	go func() {
		for {
			conn, err := p.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			current := p.tenant
			p.mu.Unlock()
			select {
			case current.conns <- conn:
			case <-current.closed:
				conn.Close()
			}
		}
	}()
	return p
}

func (p *port) listen() net.Listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tenant = &tenant{p, make(chan net.Conn), make(chan struct{})}
	return p.tenant
}

func (l *tenant) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tenant) Close() error {
	close(l.closed)
	return nil
}

type cluster struct {
	t      testing.TB
	timing timing
	ports  []*port
}

func newCluster(t testing.TB, size int) *cluster {
	c := &cluster{t: t, timing: calm}
	for range size {
		c.ports = append(c.ports, newPort(t))
	}
	return c
}

type delivery struct {
	from int
	Frame
}

type node struct {
	*Mesh
	got                     chan delivery
	connected, disconnected chan int
	logMu                   sync.Mutex
	log                     bytes.Buffer
}

func (n *node) logged(text string) int {
	n.logMu.Lock()
	defer n.logMu.Unlock()
	return strings.Count(n.log.String(), text)
}

func (n *node) awaitLog(t testing.TB, text string) {
	t.Helper()
	eventually(t, "a log line with "+text, func() bool { return n.logged(text) > 0 })
}

func (c *cluster) config(self int) Config {
	cfg := Config{
		Self: self, Key: private(self), Listener: c.ports[self].listen(),
		MaxControl: testMaxControl, MaxBulk: testMaxBulk,
		Receive: func(int, Frame) error { return nil },
	}
	for i, p := range c.ports {
		cfg.Peers = append(cfg.Peers, Peer{fmt.Sprint("v", i), p.Addr().String(), public(i)})
	}
	return cfg
}

func (c *cluster) prepare(self int, edits ...func(*Config)) *node {
	n := &node{got: make(chan delivery, 1<<14), connected: make(chan int, 1<<14), disconnected: make(chan int, 1<<14)}
	cfg := c.config(self)
	cfg.Logger = hclog.New(&hclog.LoggerOptions{Output: &n.log, Mutex: &n.logMu})
	cfg.Connected = func(peer int) { n.connected <- peer }
	cfg.Disconnected = func(peer int) { n.disconnected <- peer }
	cfg.Receive = func(from int, f Frame) error {
		n.got <- delivery{from, Frame{f.Kind, bytes.Clone(f.Body)}}
		return nil
	}
	for _, edit := range edits {
		edit(&cfg)
	}
	n.Mesh = must(newMesh(cfg, c.timing))
	c.t.Cleanup(func() { n.Close() })
	return n
}

func (c *cluster) start(self int, edits ...func(*Config)) *node {
	n := c.prepare(self, edits...)
	n.Start()
	return n
}

// impersonate opens a lane to validator 0 by hand, with the key of validator 1.
func (c *cluster) impersonate(lane Lane) *tls.Conn {
	cfg := must(ClientTLS(private(1), public(0), protocolName([32]byte{}, lane)))
	conn := tls.Client(dial(c.t, c.ports[0].Addr().String()), cfg)
	must(conn.Read(make([]byte, 1)))
	return conn
}
