// Package port keeps a TCP port taken while those who serve it come and go. A port
// that was closed and opened again could be handed to any other socket in between.
package port

import (
	"errors"
	"net"
	"sync"
	"time"
)

// retryAfter is the wait after a failure to accept that no borrower hears of.
const retryAfter = 50 * time.Millisecond

// A Port passes its connections to the latest of its loans. The zero value listens nowhere.
type Port struct {
	mu         sync.Mutex
	listener   net.Listener
	moves      int  // tells one listener from the next
	forwarding bool // from this listener
	loan       *loan
	forwarders sync.WaitGroup
}

// Move makes the port own a listener, and closes the one before.
func (p *Port) Move(listener net.Listener) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.Close()
	}
	p.listener, p.forwarding = listener, false
	p.moves++
	p.start()
}

// Addr returns where the port listens, which is an empty address if nowhere.
func (p *Port) Addr() net.Addr {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener == nil {
		return new(net.TCPAddr)
	}
	return p.listener.Addr()
}

// Lend returns a listener that gets the port's connections until it is closed, or the port is lent again.
// Until the first loan callers wait in the backlog; after one that is closed, the port hangs up on them.
func (p *Port) Lend() net.Listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loan != nil {
		p.loan.Close()
	}
	p.loan = &loan{port: p, arrivals: make(chan arrival), closed: make(chan struct{})}
	p.start()
	return p.loan
}

// Close frees the port. It may be called again.
func (p *Port) Close() {
	p.Move(nil)
	p.Lend().Close()
	p.forwarders.Wait()
}

func (p *Port) start() {
	if listener, moves := p.listener, p.moves; listener != nil && p.loan != nil && !p.forwarding {
		p.forwarding = true
		p.forwarders.Go(func() { p.forward(listener, moves) })
	}
}

func (p *Port) forward(listener net.Listener, moves int) {
	for {
		conn, err := listener.Accept()
		p.mu.Lock()
		l, moved := p.loan, p.moves != moves
		p.mu.Unlock()
		// An embedder's listener may have an error of its own for being closed.
		if errors.Is(err, net.ErrClosed) || err != nil && moved {
			return
		}
		select {
		case l.arrivals <- arrival{conn, err}:
		case <-l.closed:
			if err == nil {
				conn.Close()
			} else {
				time.Sleep(retryAfter)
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
	port     *Port
	arrivals chan arrival
	closed   chan struct{}
	once     sync.Once
}

func (l *loan) Addr() net.Addr { return l.port.Addr() }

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
