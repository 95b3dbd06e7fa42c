package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPending       = 1024
	handshakeTimeout = 10 * time.Second
	// maxHandshakeBytes is ten times what a client needs. Left to itself,
	// crypto/tls would buffer 256 KiB of certificates for each stranger.
	maxHandshakeBytes = 32 << 10
	acceptPause       = 20 * time.Millisecond
)

var errLongHandshake = errors.New("the TLS handshake is longer than 32 KiB")

// Guard wraps the plain listener l, and owns it. Accept returns a [*tls.Conn]
// that has completed a handshake under cfg, which should come from [ServerTLS].
//
// A handshake has 10 seconds, and at most 1,024 are pending. Beyond that a
// newcomer is never refused: it takes the place of a slow handshake from the
// source that holds most. Each key has at most perKey live connections (at
// least one); a further one closes the oldest.
//
// Errors from l, such as a lack of file descriptors, are waited out. Close
// leaves the connections that Accept has returned open.
func Guard(l net.Listener, cfg *tls.Config, perKey int) net.Listener {
	return newGuard(l, cfg, perKey, maxPending, handshakeTimeout)
}

type guard struct {
	net.Listener
	cfg     *tls.Config
	perKey  int
	room    int // for pending handshakes
	timeout time.Duration

	ctx   context.Context
	stop  context.CancelFunc
	ready chan *tls.Conn
	tasks sync.WaitGroup

	mu      sync.Mutex
	pending lobby
	live    map[string][]*visitor // by key, oldest first
}

func newGuard(l net.Listener, cfg *tls.Config, perKey, room int, timeout time.Duration) *guard {
	g := &guard{
		Listener: l, cfg: cfg, perKey: max(perKey, 1), room: room, timeout: timeout,
		ready: make(chan *tls.Conn),
		live:  make(map[string][]*visitor),
	}
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.tasks.Go(g.listen)
	return g
}

func (g *guard) Accept() (net.Conn, error) {
	select {
	case conn := <-g.ready:
		return conn, nil
	case <-g.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (g *guard) Close() error {
	g.stop()
	err := g.Listener.Close()
	g.tasks.Wait()
	return err
}

func (g *guard) listen() {
	defer g.stop()
	for g.ctx.Err() == nil {
		raw, err := g.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// If descriptors have run out, strangers may be holding them.
			g.evict(fairShare)
			sleep(g.ctx, acceptPause, nil)
			continue
		}
		g.evict(g.room - 1)
		v := &visitor{Conn: raw, guard: g}
		ctx, cancel := context.WithCancel(g.ctx)
		v.cancel = cancel
		g.mu.Lock()
		g.pending.add(v, sourceOf(raw.RemoteAddr()))
		g.mu.Unlock()
		g.tasks.Go(func() {
			defer cancel()
			if !g.receive(ctx, v) {
				v.Close()
			}
		})
	}
}

// evict ends one handshake if more than keep are pending.
func (g *guard) evict(keep int) {
	var victim *visitor
	g.mu.Lock()
	if len(g.pending.visitors) > keep {
		victim = g.pending.victim()
	}
	g.mu.Unlock()
	if victim != nil {
		victim.Close()
	}
}

// receive takes v through the handshake and reports whether Accept returned it.
func (g *guard) receive(ctx context.Context, v *visitor) bool {
	conn := tls.Server(v, g.cfg)
	limited, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	if conn.HandshakeContext(limited) != nil {
		return false
	}
	if oldest := g.promote(v, string(PeerKey(conn.ConnectionState()))); oldest != nil {
		oldest.Close()
	}
	select {
	case g.ready <- conn:
		return true
	case <-ctx.Done():
		return false
	}
}

// promote counts v against its key, and returns the connection that must make way.
func (g *guard) promote(v *visitor, key string) *visitor {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.pending.remove(v) {
		return v // evicted as it finished
	}
	v.key = key
	v.admitted.Store(true)
	held := append(g.live[key], v) //nolint:gocritic // stored below, once trimmed
	var oldest *visitor
	if len(held) > g.perKey {
		oldest = held[0]
		held = slices.Delete(held, 0, 1)
	}
	g.live[key] = held
	return oldest
}

func (g *guard) forget(v *visitor) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !v.admitted.Load() {
		g.pending.remove(v)
		return
	}
	g.live[v.key] = slices.DeleteFunc(g.live[v.key], func(other *visitor) bool { return other == v })
	if len(g.live[v.key]) == 0 {
		delete(g.live, v.key)
	}
}

// A visitor is the connection under TLS, through which the guard sees progress
// and closing.
type visitor struct {
	net.Conn
	guard  *guard
	cancel context.CancelFunc

	answered atomic.Bool // it has sent a whole ClientHello, and we have replied
	admitted atomic.Bool
	received int // bytes, until admitted

	source *source // under guard.mu
	key    string  // under guard.mu
}

func (v *visitor) Read(p []byte) (int, error) {
	if v.admitted.Load() {
		return v.Conn.Read(p)
	}
	if v.received >= maxHandshakeBytes {
		return 0, errLongHandshake
	}
	n, err := v.Conn.Read(p)
	v.received += n
	return n, err
}

func (v *visitor) Write(p []byte) (int, error) {
	v.answered.Store(true)
	return v.Conn.Write(p)
}

func (v *visitor) Close() error {
	v.guard.forget(v)
	v.cancel()
	return v.Conn.Close()
}
