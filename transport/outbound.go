package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// recordSize is the most plaintext that a TLS record holds.
	recordSize = 16 << 10
	// A TCP connect that has lasted slowConnect has probably lost its SYN,
	// and the kernel waits ever longer before it sends another.
	slowConnect    = 500 * time.Millisecond
	connectTimeout = 5 * time.Second
)

// An outbound keeps one lane to one peer connected, and writes its queue.
type outbound struct {
	timing
	address string
	lane    Lane
	limit   int
	tls     *tls.Config
	queue   *queue
	log     *quietLog
	changed func() // the lane has come up, or broken

	backoff    time.Duration // belongs to run
	nudged     chan struct{}
	connecting atomic.Pointer[attempt]
}

type attempt struct {
	started time.Time
	abandon context.CancelFunc
}

// nudge says that the peer is alive. A lane that is down dials now; one that is
// up sends a keep-alive, which exposes a connection that the peer has forgotten.
func (o *outbound) nudge() {
	o.queue.expect()
	signal(o.nudged)
	if a := o.connecting.Load(); a != nil && time.Since(a.started) > slowConnect {
		a.abandon()
	}
}

func (o *outbound) run(ctx context.Context) {
	for ctx.Err() == nil {
		lasted, err := o.session(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case lasted > 0:
			o.log.warn("lost the connection to a peer", err)
		case o.backoff == o.maxBackoff || !errors.Is(err, errUnreachable):
			// Validators never start at the same instant, so the first misses are no news.
			o.log.warn("cannot connect to a peer", err)
		}
		if lasted > o.maxBackoff {
			o.backoff = o.minBackoff
		}
		o.queue.settle()
		// No nudge shortens the first part, so a peer cannot make us spin.
		sleep(ctx, o.minBackoff/2, nil)
		sleep(ctx, o.backoff/2+rand.N(o.backoff/2), o.nudged)
		o.backoff = min(2*o.backoff, o.maxBackoff)
	}
}

var errUnreachable = errors.New("no answer")

// session makes one connection and uses it until it fails.
// It returns how long the lane was up, and why it is not any more.
func (o *outbound) session(ctx context.Context) (time.Duration, error) {
	raw, err := o.connect(ctx)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	tasks.Go(func() {
		<-ctx.Done()
		raw.Close()
	})

	sock := newSocket(raw, o.patience)
	conn := tls.Client(sock, o.tls)
	if err := o.handshake(ctx, conn); err != nil {
		return 0, fmt.Errorf("handshake with %s (do both run one version and one cluster file?): %w", o.address, err)
	}
	sock.bufferWrites(o.lane)
	tasks.Go(func() { fail(awaitSilence(conn)) })

	since := time.Now()
	o.queue.connected()
	defer o.changed()
	defer o.queue.disconnected()
	o.log.Debug("connected to a peer")
	o.changed()
	fail(o.pump(ctx, conn, sock))
	return time.Since(since), context.Cause(ctx)
}

func (o *outbound) connect(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	o.connecting.Store(&attempt{time.Now(), cancel})
	defer o.connecting.Store(nil)
	return new(net.Dialer).DialContext(ctx, "tcp", o.address)
}

// handshake returns once the peer has said that it admits us.
func (o *outbound) handshake(ctx context.Context, conn *tls.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(ctx); err != nil {
		return err
	}
	if conn.ConnectionState().NegotiatedProtocol != o.tls.NextProtos[0] {
		return errors.New("the address is not a validator's peer port")
	}
	_, err := io.ReadFull(conn, make([]byte, 1))
	return err
}

// awaitSilence reads the peer's keep-alives, and returns why they stopped.
func awaitSilence(conn *tls.Conn) error {
	discard := make([]byte, 64)
	for {
		if _, err := conn.Read(discard); err != nil {
			return err
		}
	}
}

// pump writes whatever has gathered in the queue, with one flush for all of it.
func (o *outbound) pump(ctx context.Context, conn *tls.Conn, sock *socket) error {
	w := bufio.NewWriterSize(conn, recordSize)
	ticker := time.NewTicker(o.keepAlive)
	defer ticker.Stop()
	var batch []queued
	for {
		batch = o.queue.take(batch)
		for _, entry := range batch {
			if err := writeFrame(w, entry.kind, entry.body); err != nil {
				return err
			}
			o.queue.written(entry.body)
		}
		clear(batch)
		err := w.Flush()
		if err == nil {
			err = sock.flush()
		}
		if err != nil {
			return err
		}
		select {
		case <-o.queue.filled:
			continue
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-o.nudged:
		}
		if err := writeHeader(w, keepAliveLength, 0); err != nil {
			return err
		}
	}
}
