package transport

import (
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func admitAll(ed25519.PublicKey) bool { return true }

func startGuard(t *testing.T, l net.Listener, perKey, room int, timeout time.Duration) *guard {
	g := newGuard(l, must(ServerTLS(private(0), admitAll)), perKey, room, timeout)
	t.Cleanup(func() { g.Close() })
	return g
}

// enter completes a handshake over raw as key, and returns both ends.
func enter(t *testing.T, g *guard, raw net.Conn, key int) (client, server net.Conn) {
	t.Helper()
	conn := tls.Client(raw, must(ClientTLS(private(key), public(0))))
	must(conn.Write([]byte{1}))
	server = must(g.Accept())
	t.Cleanup(func() { server.Close() })
	if got := PeerKey(server.(*tls.Conn).ConnectionState()); !got.Equal(public(key)) {
		t.Fatalf("accepted %x", got)
	}
	return conn, server
}

func TestGuardServesHTTP2AndAsksAdmitEveryTime(t *testing.T) {
	var revoked atomic.Bool
	admit := func(key ed25519.PublicKey) bool { return key.Equal(public(1)) && !revoked.Load() }
	l := Guard(loopback(t), must(ServerTLS(private(0), admit, "h2")), 4)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(w.Write(append(PeerKey(*r.TLS), r.Proto...)))
	})}
	go func() { _ = server.Serve(l) }()
	defer server.Close()

	sessions := tls.NewLRUClientSessionCache(1)
	get := func(key, serverKey int) (string, error) {
		cfg := must(ClientTLS(private(key), public(serverKey), "h2"))
		cfg.SessionTicketsDisabled, cfg.ClientSessionCache = false, sessions
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: cfg, ForceAttemptHTTP2: true}}
		defer client.CloseIdleConnections()
		reply, err := client.Get("https://" + l.Addr().String())
		if err != nil {
			return "", err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		return string(body), err
	}
	if got, err := get(1, 0); err != nil || got != string(public(1))+"HTTP/2.0" {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := get(2, 0); err == nil {
		t.Fatal("served a stranger")
	}
	if _, err := get(1, 3); !errors.Is(err, ErrWrongPeer) {
		t.Fatalf("got %v, want ErrWrongPeer", err)
	}
	revoked.Store(true)
	if _, err := get(1, 0); err == nil {
		t.Fatal("served a revoked key")
	}
}

func TestCertificateWithoutItsKeyIsRefused(t *testing.T) {
	g := startGuard(t, loopback(t), 1, maxPending, time.Hour)
	cfg := must(ClientTLS(private(1), public(0)))
	cfg.Certificates[0].PrivateKey = private(2)
	awaitClosed(t, tls.Client(dial(t, g.Addr().String()), cfg))
	enter(t, g, dial(t, g.Addr().String()), 3)
}

func TestMalformedKeysAreErrors(t *testing.T) {
	_, noKey := ServerTLS(nil, admitAll)
	_, noAdmit := ServerTLS(private(0), nil)
	_, shortKey := ClientTLS(private(0), public(1)[:31])
	if noKey == nil || noAdmit == nil || shortKey == nil || PeerKey(tls.ConnectionState{}) != nil {
		t.Fatalf("got %v, %v, %v", noKey, noAdmit, shortKey)
	}
}

// deaf ends a client's handshake after its hello has been answered.
type deaf struct{ net.Conn }

func (d deaf) Read(p []byte) (int, error) {
	_, _ = d.Conn.Read(p)
	return 0, io.EOF
}

func TestStrangersFromTheSameAddressKeepNobodyOut(t *testing.T) {
	const room = 32
	hello := must(ClientTLS(private(9), public(0)))
	for name, behave := range map[string]func(net.Conn){
		"idle":    func(net.Conn) {},
		"trickle": func(c net.Conn) { _, _ = c.Write([]byte{22, 3, 1, 2, 0, 1}) },
		"garbage": func(c net.Conn) { _, _ = c.Write([]byte("GET / HTTP/1.1\r\n\r\n")) },
		"hello":   func(c net.Conn) { _ = tls.Client(deaf{c}, hello).Handshake() },
	} {
		t.Run(name, func(t *testing.T) {
			g := startGuard(t, loopback(t), 1, room, time.Hour)
			flood := func(count int) (first net.Conn) {
				for i := range count {
					conn := dial(t, g.Addr().String())
					if behave(conn); i == 0 {
						first = conn
					}
				}
				return first
			}
			awaitClosed(t, flood(3*room))
			// Strangers keep coming between our connect and our hello.
			raw := dial(t, g.Addr().String())
			flood(room / 2)
			client, server := enter(t, g, raw, 1)
			flood(2 * room)
			must(server.Write([]byte{1}))
			must(client.Read(make([]byte, 1)))
			g.mu.Lock()
			defer g.mu.Unlock()
			if pending := len(g.pending.visitors); pending > room {
				t.Fatalf("%d handshakes are pending", pending)
			}
		})
	}
}

func TestWhoIsEvicted(t *testing.T) {
	type group struct {
		address  string
		count    int
		answered bool
	}
	for name, tc := range map[string]struct {
		groups []group
		want   int
	}{
		"least progress":           {[]group{{"10.0.0.1", 9, true}, {"10.0.0.1", 9, false}}, 9},
		"not the only newcomer":    {[]group{{"10.0.0.1", 1, false}, {"10.0.0.1", 9, true}}, 1},
		"the source that has most": {[]group{{"10.0.0.1", 9, false}, {"10.0.0.2", 10, true}}, 9},
		"a fair share is not most": {[]group{{"10.0.0.1", 1, false}, {"10.0.0.2", 2, false}}, 0},
		"one IPv6 network":         {[]group{{"10.0.0.1", 9, false}, {"fd00::1", 5, false}, {"fd00::2", 5, false}}, 9},
	} {
		var l lobby
		for _, g := range tc.groups {
			for range g.count {
				v := new(visitor)
				v.answered.Store(g.answered)
				l.add(v, sourceOf(net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(g.address), 1))))
			}
		}
		if l.victim() != l.visitors[tc.want] {
			t.Errorf("%s: visitor %d was spared", name, tc.want)
		}
		for l.remove(l.victim()) {
			if len(l.visitors) == 0 && len(l.sources) != 0 {
				t.Errorf("%s: sources outlive their visitors", name)
			}
		}
	}
}

func TestHandshakesAreBoundedInTimeAndSize(t *testing.T) {
	hasty := startGuard(t, loopback(t), 1, maxPending, 10*time.Millisecond)
	awaitClosed(t, dial(t, hasty.Addr().String()))

	g := startGuard(t, loopback(t), 1, maxPending, time.Hour)
	cfg := must(ClientTLS(private(1), public(0)))
	for chain := &cfg.Certificates[0].Certificate; len(*chain) < 800; {
		*chain = append(*chain, (*chain)[0])
	}
	awaitClosed(t, tls.Client(dial(t, g.Addr().String()), cfg))
}

func TestOldestConnectionOfAKeyIsClosed(t *testing.T) {
	g := startGuard(t, loopback(t), 2, maxPending, time.Hour)
	open := func(key int) (net.Conn, net.Conn) { return enter(t, g, dial(t, g.Addr().String()), key) }
	_, otherKey := open(2)
	oldest, _ := open(1)
	_, kept := open(1)
	_, finished := open(1)
	awaitClosed(t, oldest)
	finished.Close()
	_, newest := open(1) // takes the place that was given back
	for _, conn := range []net.Conn{otherKey, kept, newest} {
		must(conn.Write([]byte{1}))
		conn.Close()
	}
	if len(g.live) != 0 {
		t.Fatalf("%d keys outlive their connections", len(g.live))
	}
}

type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestGuardOutlastsAcceptErrorsUntilClosed(t *testing.T) {
	g := startGuard(t, &exhaustedListener{loopback(t), 3}, 1, maxPending, time.Hour)
	pending := dial(t, g.Addr().String())
	_, accepted := enter(t, g, dial(t, g.Addr().String()), 1)
	g.Close()
	awaitClosed(t, pending)
	must(accepted.Write([]byte{1}))
	if _, err := g.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("got %v after Close", err)
	}
}
