package localnet

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// A port is a loopback listener that outlives the validators that use it. A free
// port could be handed to any other socket, and its validator could then not restart.
type port struct {
	net.Listener
	loan atomic.Pointer[loan]
	done chan struct{}
}

type portPair struct{ peer, client *port }

// reserve takes free ports for n validators.
func reserve(ctx context.Context, n int) ([]portPair, error) {
	pairs := make([]portPair, n)
	for i := range pairs {
		for _, p := range []**port{&pairs[i].peer, &pairs[i].client} {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				release(pairs)
				return nil, err
			}
			*p = &port{Listener: listener, done: make(chan struct{})}
		}
	}
	return pairs, nil
}

// release frees ports. It may be called again.
func release(pairs []portPair) {
	for _, pair := range pairs {
		for _, p := range []*port{pair.peer, pair.client} {
			if p == nil {
				continue
			}
			p.Close()
			if last := p.loan.Load(); last != nil {
				last.Close()
				<-p.done
			}
		}
	}
}

// lend returns a listener that gets the port's connections until it is closed.
func (p *port) lend() net.Listener {
	l := &loan{address: p.Addr(), arrivals: make(chan arrival), closed: make(chan struct{})}
	if earlier := p.loan.Swap(l); earlier != nil {
		earlier.Close()
	} else {
		go p.forward() // not sooner, so that early callers wait in the backlog
	}
	return l
}

func (p *port) forward() {
	defer close(p.done)
	for {
		conn, err := p.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		l := p.loan.Load()
		select {
		case l.arrivals <- arrival{conn, err}:
		case <-l.closed:
			if err == nil {
				conn.Close()
			}
		}
	}
}

type arrival struct {
	conn net.Conn
	err  error
}

// A loan implements [net.Listener].
type loan struct {
	address  net.Addr
	arrivals chan arrival
	closed   chan struct{}
	once     sync.Once
}

func (l *loan) Addr() net.Addr { return l.address }

func (l *loan) Accept() (net.Conn, error) {
	select {
	case a := <-l.arrivals:
		return a.conn, a.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *loan) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}
