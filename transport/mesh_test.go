package transport

import (
	"bytes"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestFramesArriveWholeAndInOrder(t *testing.T) {
	c := newCluster(t, 3)
	noise := make([]byte, 2*testMaxBulk)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	sizes := [laneCount][]int{
		Control: {0, 1, 100, recordSize - headerSize, recordSize, testMaxControl, 7},
		Bulk:    {testMaxBulk, 0, 3, socketBuffer[Bulk] + 1, testMaxBulk, 9},
	}
	var nodes []*node
	for self := range 3 {
		// Each sends before the later ones exist.
		n := c.start(self)
		nodes = append(nodes, n)
		for to := range 3 {
			for lane := range Lane(laneCount) {
				for i, size := range sizes[lane] {
					if sent := n.Send(to, lane, Frame{byte(lane), noise[self+i:][:size]}); sent != (to != self) {
						t.Fatalf("Send from %d to %d = %v", self, to, sent)
					}
				}
			}
		}
	}
	for _, n := range nodes {
		var seen [3][laneCount]int
		for range 2 * (len(sizes[Control]) + len(sizes[Bulk])) {
			d := await(t, n.got)
			i := seen[d.from][d.Kind]
			seen[d.from][d.Kind]++
			if !bytes.Equal(d.Body, noise[d.from+i:][:sizes[d.Kind][i]]) {
				t.Fatalf("frame %d from %d on %s is wrong", i, d.from, Lane(d.Kind))
			}
		}
		eventually(t, "both peers reachable", func() bool { return n.Reachable() == 2 })
	}
}

func TestMismatchedValidatorsNeverConnect(t *testing.T) {
	for name, tc := range map[string]struct {
		edit                    func(*Config)
		honestSees, strangeSees string
	}{
		"key":     {func(cfg *Config) { cfg.Key, cfg.Peers[1].Key = private(9), public(9) }, "wrong key", "bad certificate"},
		"cluster": {func(cfg *Config) { cfg.Cluster[31] = 1 }, "no application protocol", "no application protocol"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 2)
			// Both listen before either dials, so the first warning is about the mismatch.
			honest, strange := c.prepare(0), c.prepare(1, tc.edit)
			honest.Start()
			strange.Start()
			honest.Send(1, Control, Frame{})
			strange.Send(0, Control, Frame{})
			honest.awaitLog(t, tc.honestSees)
			strange.awaitLog(t, tc.strangeSees)
			for _, n := range []*node{honest, strange} {
				if n.Reachable() != 0 || len(n.got) != 0 || len(n.connected) != 0 {
					t.Fatal("they connected")
				}
			}
		})
	}
}

func TestDiallerMustNameTheCluster(t *testing.T) {
	c := newCluster(t, 2)
	c.start(0)
	conn := tls.Client(dial(t, c.ports[0].Addr().String()), must(ClientTLS(private(1), public(0))))
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Fatal("admitted without a protocol")
	}
}

func TestRestartedPeerGetsNothingStale(t *testing.T) {
	c := newCluster(t, 2)
	c.timing.hold = 20 * time.Millisecond
	a, b := c.start(0), c.start(1)
	await(t, a.connected)
	b.Close()
	if peer := await(t, a.disconnected); peer != 1 {
		t.Fatalf("disconnected from %d", peer)
	}
	eventually(t, "peer unreachable", func() bool { return a.Reachable() == 0 && !a.peers[1].out[Bulk].queue.isUp() })
	eventually(t, "sends refused", func() bool { return !a.Send(1, Bulk, Frame{1, []byte("stale")}) })
	eventually(t, "backlog gone", func() bool { return a.Backlog(1) == 0 })

	b = c.start(1)
	if peer := await(t, a.connected); peer != 1 {
		t.Fatalf("connected to %d", peer)
	}
	eventually(t, "a frame arrives", func() bool { return a.Send(1, Bulk, Frame{Kind: 2}) && len(b.got) > 0 })
	if d := <-b.got; d.Kind != 2 {
		t.Fatalf("got %q first", d.Body)
	}
}

func TestPeerThatConnectsIsDialledAtOnce(t *testing.T) {
	c := newCluster(t, 2)
	c.timing.maxBackoff = time.Hour
	n := c.prepare(0)
	n.peers[1].out[Control].backoff, n.peers[1].out[Bulk].backoff = time.Hour, time.Hour
	n.Start()
	n.Send(1, Control, Frame{Kind: 5})
	eventually(t, "a failed dial", func() bool { return n.logged("cannot connect") == laneCount })
	if d := await(t, c.start(1).got); d.Kind != 5 {
		t.Fatalf("got kind %d", d.Kind)
	}
}

// stallBulk makes Receive block on frames with a body until release is called.
func stallBulk() (edit func(*Config), stalled *atomic.Int32, release func()) {
	gate := make(chan struct{})
	stalled = new(atomic.Int32)
	return func(cfg *Config) {
		deliver := cfg.Receive
		cfg.Receive = func(from int, f Frame) error {
			if len(f.Body) == 0 {
				return deliver(from, f)
			}
			stalled.Add(1)
			<-gate
			return nil
		}
	}, stalled, sync.OnceFunc(func() { close(gate) })
}

func TestStalledBulkLaneIsBoundedAndSparesControl(t *testing.T) {
	c := newCluster(t, 2)
	stall, stalled, release := stallBulk()
	defer release()
	a, b := c.start(0), c.start(1, stall)
	big := Frame{Body: make([]byte, testMaxBulk)}
	a.Send(1, Bulk, big)
	eventually(t, "the receiver stalls", func() bool { return stalled.Load() == 1 })
	accepted := int32(1)
	for range 200 {
		for a.Send(1, Bulk, big) {
			if accepted++; accepted > 200 {
				t.Fatal("the queue has no bound")
			}
		}
		a.Send(1, Control, Frame{})
		await(t, b.got)
	}
	if backlog := a.Backlog(1); backlog == 0 || backlog > queuedBodies*testMaxBulk {
		t.Fatalf("backlog is %d", backlog)
	}
	release()
	eventually(t, "all accepted frames arrive", func() bool { return stalled.Load() == accepted && a.Backlog(1) == 0 })
}

func TestSendRefusals(t *testing.T) {
	n := newCluster(t, 2).start(0)
	if n.Send(-1, Control, Frame{}) || n.Send(2, Control, Frame{}) || n.Send(1, laneCount, Frame{}) || n.Backlog(7) != 0 {
		t.Fatal("accepted a peer or lane that does not exist")
	}
	if n.Send(1, Control, Frame{Body: make([]byte, testMaxControl+1)}) || n.logged("limit is 65536") != 1 {
		t.Fatal("an oversize frame was not refused and logged")
	}
	for i := range maxQueuedFrames + 1 {
		if sent := n.Send(1, Control, Frame{}); sent != (i < maxQueuedFrames) {
			t.Fatalf("Send of empty frame %d = %v", i, sent)
		}
	}
	n.Close()
	if n.Send(1, Bulk, Frame{}) {
		t.Fatal("accepted a frame after Close")
	}
}

func TestBadFramesEndOnlyTheirConnection(t *testing.T) {
	c := newCluster(t, 2)
	n := c.start(0)
	conn := c.impersonate(Control)
	must(conn.Write([]byte{0, 1, 0, 1, 1}))
	awaitClosed(t, conn)
	n.awaitLog(t, "65537 bytes")

	conn = c.impersonate(Control)
	must(conn.Write([]byte{0, 0, 0, 9, 2, 'c', 'u', 't'}))
	_ = conn.CloseWrite()
	awaitClosed(t, conn)

	conn = c.impersonate(Control)
	must(conn.NetConn().Write([]byte("this is not a TLS record")))
	awaitClosed(t, conn)

	must(c.impersonate(Control).Write([]byte{0, 0, 0, 0, 3}))
	if d := await(t, n.got); d.Kind != 3 {
		t.Fatalf("got kind %d", d.Kind)
	}
}

func TestReceiveErrorsAreLoggedSparingly(t *testing.T) {
	c := newCluster(t, 2)
	var calls atomic.Int32
	a := c.start(0)
	b := c.start(1, func(cfg *Config) {
		cfg.Receive = func(int, Frame) error {
			calls.Add(1)
			return errors.New("bad\nvote")
		}
	})
	for range 100 {
		a.Send(1, Control, Frame{})
	}
	eventually(t, "every frame is received", func() bool { return calls.Load() == 100 })
	if lines := b.logged(`"bad\nvote"`); lines < 1 || lines > 4 {
		t.Fatalf("%d log lines", lines)
	}
}

func TestNewestConnectionWinsAndWaitsItsTurn(t *testing.T) {
	c := newCluster(t, 2)
	stall, stalled, release := stallBulk()
	defer release()
	n := c.start(0, stall)
	control, bulk := c.impersonate(Control), c.impersonate(Bulk)
	must(bulk.Write([]byte{0, 0, 0, 1, 0, 'x'}))
	eventually(t, "the receiver stalls", func() bool { return stalled.Load() == 1 })
	for kind := range byte(10) {
		newer := c.impersonate(Bulk)
		awaitClosed(t, bulk)
		bulk = newer
		must(bulk.Write([]byte{0, 0, 0, 0, kind}))
	}
	must(control.Write([]byte{0, 0, 0, 0, 99}))
	first := await(t, n.got)
	release()
	if second := await(t, n.got); first.Kind != 99 || second.Kind != 9 {
		t.Fatalf("got kinds %d and %d, want 99 and 9", first.Kind, second.Kind)
	}
}

func TestSilentConnectionsAreDropped(t *testing.T) {
	c := newCluster(t, 2)
	mute := c.start(1)
	c.timing.patience, c.timing.keepAlive = 100*time.Millisecond, 10*time.Millisecond
	n := c.start(0)
	// One sends no keep-alives, so each end has to connect again and again.
	for range 3 {
		await(t, n.connected)
		await(t, mute.connected)
	}
}

func TestKeepAlivesFlowBothWays(t *testing.T) {
	c := newCluster(t, 2)
	c.timing.keepAlive = time.Millisecond
	server := must(ServerTLS(private(1), admitAll, protocolName([32]byte{}, Control)))
	l := Guard(c.ports[1].listen(), server, 1)
	defer l.Close()
	c.start(0)
	dialled, accepted := c.impersonate(Control), must(l.Accept())
	defer accepted.Close()
	must(accepted.Write([]byte{0}))
	got := make([]byte, headerSize)
	for range 5 {
		must(dialled.Read(got[:1]))
		if must(accepted.Read(got)); !bytes.Equal(got, []byte{255, 255, 255, 255, 0}) {
			t.Fatalf("got %x, want a keep-alive", got)
		}
	}
}

func TestCloseInMidTrafficWaitsForCallbacks(t *testing.T) {
	c := newCluster(t, 2)
	stall, stalled, release := stallBulk()
	defer release()
	a, b := c.start(0), c.start(1, stall)
	var senders sync.WaitGroup
	defer senders.Wait()
	defer a.Close()
	for lane := range Lane(laneCount) {
		senders.Go(func() {
			for body := make([]byte, testMaxControl); a.ctx.Err() == nil; {
				if !a.Send(1, lane, Frame{Body: body}) {
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	eventually(t, "both lanes stall", func() bool { return stalled.Load() == laneCount })
	closed := make(chan error, 1)
	go func() { closed <- b.Close() }()
	eventually(t, "the peer sees the close", func() bool { return a.Reachable() == 0 })
	if len(closed) != 0 {
		t.Fatal("Close returned during a callback")
	}
	release()
	if err := errors.Join(await(t, closed), b.Close()); err != nil || stalled.Load() != laneCount {
		t.Fatalf("Close: %v, after %d callbacks", err, stalled.Load())
	}
}

func TestListenNamesTheProblemAndClosesTheListener(t *testing.T) {
	c := newCluster(t, 2)
	for want, edit := range map[string]func(*Config){
		"not among":         func(cfg *Config) { cfg.Self = 2 },
		`not that of "v0"`:  func(cfg *Config) { cfg.Key = private(1) },
		"same key":          func(cfg *Config) { cfg.Peers[1].Key = public(0) },
		"has 0 bytes":       func(cfg *Config) { cfg.Peers[1].Key = nil },
		"host:port":         func(cfg *Config) { cfg.Peers[1].Address = "nowhere" },
		"bulk lane's limit": func(cfg *Config) { cfg.MaxBulk = 0 },
		"Receive":           func(cfg *Config) { cfg.Receive = nil },
	} {
		cfg := c.config(0)
		edit(&cfg)
		if _, err := Listen(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
		await(t, cfg.Listener.(*tenant).closed)
	}
}

func TestCloseBeforeStart(t *testing.T) {
	cfg := newCluster(t, 2).config(0)
	m := must(Listen(cfg))
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	m.Start()
	await(t, cfg.Listener.(*tenant).closed)
}
