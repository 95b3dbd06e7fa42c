package wan

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Anyone stands for a caller that is not known. What it sends is delayed, but not capped.
const Anyone = -1

const (
	// chunkBytes is the most that one connection puts on an uplink before another has its turn.
	chunkBytes = 32 << 10
	// chunksInFlight bounds a connection's memory, as TCP's window would.
	chunksInFlight = 1024
	// queueing is how far senders may run ahead of an uplink, so that a late wake-up leaves it busy.
	queueing = 10 * time.Millisecond
)

// A Network is the links between some nodes. A nil one is plain loopback.
type Network struct {
	delay   time.Duration
	uplinks []uplink
	life    context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

// An uplink carries all that one node sends.
type uplink struct {
	bitsPerSecond int64 // zero for no cap
	sent          atomic.Int64

	mu   sync.Mutex
	free time.Time
}

// carry returns when some bytes that are handed over now will have left.
func (u *uplink) carry(now time.Time, size int) time.Time {
	if u.sent.Add(int64(size)); u.bitsPerSecond == 0 {
		return now
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.free.Before(now) {
		u.free = now
	}
	u.free = u.free.Add(time.Duration(int64(size) * 8 * int64(time.Second) / u.bitsPerSecond))
	return u.free
}

// New returns a network with a one-way delay, and a cap on each node's uplink unless that is zero.
func New(nodes int, delay time.Duration, bitsPerSecond int64) *Network {
	n := &Network{delay: delay, uplinks: make([]uplink, nodes)}
	for i := range n.uplinks {
		n.uplinks[i].bitsPerSecond = bitsPerSecond
	}
	n.life, n.stop = context.WithCancel(context.Background())
	return n
}

// Listen takes a free loopback port.
func Listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// Route returns the address that node from must dial to reach node to, which listens on address.
func (n *Network) Route(from, to int, address string) (string, error) {
	if n == nil {
		return address, nil
	}
	listener, err := Listen(n.life)
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.life, func() { listener.Close() })
	out := new(uplink)
	if from != Anyone {
		out = &n.uplinks[from]
	}
	n.tasks.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			n.tasks.Go(func() { n.join(caller, address, out, &n.uplinks[to]) })
		}
	})
	return listener.Addr().String(), nil
}

// Sent returns how many bytes a node has put on its uplink.
func (n *Network) Sent(node int) int64 { return n.uplinks[node].sent.Load() }

// Close cuts all connections, and waits for the proxies.
func (n *Network) Close() {
	n.stop()
	n.tasks.Wait()
}

func (n *Network) join(caller net.Conn, address string, out, back *uplink) {
	callee, err := new(net.Dialer).DialContext(n.life, "tcp", address)
	if err != nil {
		caller.Close()
		return
	}
	ctx, hangUp := context.WithCancel(n.life)
	defer hangUp()
	n.pipe(ctx, hangUp, caller, callee, out)
	n.pipe(ctx, hangUp, callee, caller, back)
	<-ctx.Done()
	caller.Close()
	callee.Close()
}

type chunk struct {
	data    []byte
	arrives time.Time
}

// pipe starts one direction of a connection. It hangs up once all that from sent has arrived.
func (n *Network) pipe(ctx context.Context, hangUp func(), from, to net.Conn, link *uplink) {
	inFlight := make(chan chunk, chunksInFlight)
	n.tasks.Go(func() {
		defer close(inFlight)
		for buffer := make([]byte, chunkBytes); ; {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			leaves := link.carry(time.Now(), size)
			select {
			case inFlight <- chunk{bytes.Clone(buffer[:size]), leaves.Add(n.delay)}:
			case <-ctx.Done():
				return
			}
			time.Sleep(time.Until(leaves) - queueing)
		}
	})
	n.tasks.Go(func() {
		defer hangUp()
		for c := range inFlight {
			time.Sleep(time.Until(c.arrives))
			if _, err := to.Write(c.data); err != nil {
				return
			}
		}
	})
}
