package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"
)

// A Mesh connects one validator to all the others.
// Its methods are safe for concurrent use.
type Mesh struct {
	timing
	server    *tls.Config
	protocols []string // by lane
	peers     []*peer  // nil for ourselves
	byKey     map[string]*peer
	spare     [laneCount]sync.Pool

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex // orders Start and Close
	listener net.Listener
	started  bool
}

type peer struct {
	out                     [laneCount]*outbound
	in                      [laneCount]*inbound
	changed                 chan struct{}
	connected, disconnected func()
}

// Listen checks cfg and prepares a mesh. Nothing connects, and no callback
// runs, before [Mesh.Start].
func Listen(cfg Config) (*Mesh, error) {
	m, err := newMesh(cfg, defaultTiming)
	if err != nil {
		if cfg.Listener != nil {
			cfg.Listener.Close()
		}
		return nil, fmt.Errorf("configure transport: %w", err)
	}
	return m, nil
}

func newMesh(cfg Config, t timing) (*Mesh, error) {
	err := cfg.validate()
	if err != nil {
		return nil, err
	}
	if cfg.Logger == nil {
		cfg.Logger = hclog.NewNullLogger()
	}
	if cfg.Connected == nil {
		cfg.Connected = func(int) {}
	}
	if cfg.Disconnected == nil {
		cfg.Disconnected = func(int) {}
	}
	m := &Mesh{
		timing:    t,
		protocols: []string{protocolName(cfg.Cluster, Control), protocolName(cfg.Cluster, Bulk)},
		peers:     make([]*peer, len(cfg.Peers)),
		byKey:     make(map[string]*peer),
		listener:  socketListener{cfg.Listener, t.patience},
	}
	for i, p := range cfg.Peers {
		if i == cfg.Self {
			continue
		}
		if m.peers[i], err = m.newPeer(&cfg, i); err != nil {
			return nil, err
		}
		m.byKey[string(p.Key)] = m.peers[i]
	}
	admit := func(key ed25519.PublicKey) bool { return m.byKey[string(key)] != nil }
	if m.server, err = ServerTLS(cfg.Key, admit, m.protocols...); err != nil {
		return nil, err
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m, nil
}

func (m *Mesh) newPeer(cfg *Config, index int) (*peer, error) {
	remote := cfg.Peers[index]
	p := &peer{changed: make(chan struct{}, 1), connected: func() { cfg.Connected(index) }, disconnected: func() { cfg.Disconnected(index) }}
	for lane := range Lane(laneCount) {
		client, err := ClientTLS(cfg.Key, remote.Key, m.protocols[lane])
		if err != nil {
			return nil, err
		}
		log, limit := newQuietLog(cfg.Logger, remote, lane), cfg.limit(lane)
		p.out[lane] = &outbound{
			timing: m.timing, address: remote.Address, lane: lane, limit: limit, tls: client, log: log,
			backoff: m.minBackoff,
			queue:   newQueue(limit, m.hold),
			nudged:  make(chan struct{}, 1),
			changed: func() { p.laneChanged(lane) },
		}
		p.in[lane] = &inbound{
			lane: lane, limit: limit, log: log, spare: &m.spare[lane],
			receive: func(f Frame) error { return cfg.Receive(index, f) },
			next:    make(chan *arrival, 1),
		}
	}
	return p, nil
}

// Start begins to dial and accept. It does nothing a second time or after Close.
func (m *Mesh) Start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started || m.ctx.Err() != nil {
		return
	}
	m.started = true
	for _, p := range m.byKey {
		for lane := range laneCount {
			p.out[lane].queue.expect()
			m.tasks.Go(func() { p.out[lane].run(m.ctx) })
			m.tasks.Go(func() { p.in[lane].run(m.ctx) })
		}
		m.tasks.Go(func() { p.announce(m.ctx) })
	}
	// Each lane has room for its replacement, which then cannot push out the other lane.
	m.listener = Guard(m.listener, m.server, 2*laneCount)
	m.tasks.Go(m.accept)
}

// Send queues f for a peer and never blocks. The mesh shares f.Body and never
// writes to it; nor may the caller, from now on. True is no promise of arrival.
//
// It returns false, and drops f, if the body is over the lane's limit, to is
// not another validator, the mesh is closed, the peer is down or the queue is
// full. A queue holds 8,192 frames, and four times the lane's limit in bytes
// (at least 1 MiB).
//
// A peer counts as down once two seconds have passed since Start, since the
// lane broke and since the peer last connected to us. Until then frames wait
// for the connection, each for at most two seconds.
func (m *Mesh) Send(to int, lane Lane, f Frame) bool {
	return m.SendBody(to, lane, f.Kind, Bytes(f.Body))
}

// SendBody is [Mesh.Send] for a body that need not be encoded yet.
func (m *Mesh) SendBody(to int, lane Lane, kind byte, body Body) bool {
	out := m.outbound(to, lane)
	if out == nil {
		return false
	}
	if body.Size() > out.limit {
		out.log.warn("did not send a frame", oversize(uint64(body.Size()), out.limit))
		return false
	}
	return out.queue.push(kind, body)
}

// Backlog returns how many bytes of bodies wait on the bulk lane to a peer,
// counting the one that is being written.
func (m *Mesh) Backlog(to int) int {
	if out := m.outbound(to, Bulk); out != nil {
		return out.queue.settle()
	}
	return 0
}

// Reaches reports whether our control lane to a peer is up.
func (m *Mesh) Reaches(peer int) bool {
	out := m.outbound(peer, Control)
	return out != nil && out.queue.isUp()
}

// Reachable returns the number of peers that the mesh [Mesh.Reaches].
func (m *Mesh) Reachable() (count int) {
	for peer := range m.peers {
		if m.Reaches(peer) {
			count++
		}
	}
	return count
}

// Close drops queued frames, closes the listener and all connections, and waits
// for every goroutine, callbacks included. Further calls return nil.
func (m *Mesh) Close() error {
	var err error
	m.mu.Lock()
	if m.ctx.Err() == nil {
		m.stop()
		err = m.listener.Close()
	}
	m.mu.Unlock()
	m.tasks.Wait()
	return err
}

func (m *Mesh) outbound(to int, lane Lane) *outbound {
	if to < 0 || to >= len(m.peers) || m.peers[to] == nil || lane >= laneCount || m.ctx.Err() != nil {
		return nil
	}
	return m.peers[to].out[lane]
}

func (m *Mesh) accept() {
	for {
		conn, err := m.listener.Accept()
		if err != nil {
			return // a guard fails only when it is closed
		}
		a := &arrival{conn: conn.(*tls.Conn)}
		a.ctx, a.end = context.WithCancel(m.ctx)
		m.tasks.Go(a.closeAtEnd)
		state := a.conn.ConnectionState()
		lane := slices.Index(m.protocols, state.NegotiatedProtocol)
		if lane < 0 {
			a.end() // TLS lets through a client that names no protocol at all
			continue
		}
		// Nudge first, so that replies to the first frame are not dropped.
		p := m.byKey[string(PeerKey(state))]
		p.out[Control].nudge()
		p.out[Bulk].nudge()
		p.in[lane].replace(a)
		m.tasks.Go(func() { a.keepAlive(m.keepAlive) })
	}
}

func (p *peer) laneChanged(lane Lane) {
	if lane == Control {
		// The Connected callback may well send bulk data.
		p.out[Bulk].nudge()
		signal(p.changed)
	}
}

// announce runs the callbacks, apart from the lane that they may send on.
func (p *peer) announce(ctx context.Context) {
	for {
		select {
		case <-p.changed:
			if p.out[Control].queue.isUp() {
				p.connected()
			} else {
				p.disconnected()
			}
		case <-ctx.Done():
			return
		}
	}
}
