package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"sync"
	"time"
)

// An inbound reads one lane from one peer. One goroutine serves all its
// connections in turn, so reconnecting can neither reorder frames nor multiply
// the memory and callbacks that the peer holds.
type inbound struct {
	lane    Lane
	limit   int
	spare   *sync.Pool
	receive func(Frame) error
	log     *quietLog

	next    chan *arrival // room for one
	current *arrival      // belongs to the caller of replace
}

// An arrival is an authenticated connection. It closes when its context ends.
type arrival struct {
	conn *tls.Conn
	ctx  context.Context
	end  context.CancelFunc
}

// replace makes a the lane's only connection. It never blocks.
func (in *inbound) replace(a *arrival) {
	if in.current != nil {
		in.current.end()
	}
	in.current = a
	select {
	case <-in.next:
	default:
	}
	in.next <- a
}

func (in *inbound) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-in.next:
			// The dialler reports a broken connection; only we can report this.
			if err := in.read(a); errors.Is(err, errOversize) {
				in.log.warn("closed the connection from a peer", err)
			}
			a.end()
		}
	}
}

func (in *inbound) read(a *arrival) error {
	a.conn.NetConn().(*visitor).Conn.(*socket).bufferReads(in.lane)
	frames := frameReader{from: a.conn, limit: in.limit, spare: in.spare}
	for a.ctx.Err() == nil {
		f, err := frames.next()
		if err != nil {
			return err
		}
		if err := in.receive(f); err != nil {
			in.log.warn("dropped a frame from a peer", err)
		}
	}
	return a.ctx.Err()
}

// keepAlive tells the dialler that it is admitted, and then that we are still
// here, even while the reader is held up in a callback.
func (a *arrival) keepAlive(period time.Duration) {
	defer a.end()
	for a.ctx.Err() == nil {
		if _, err := a.conn.Write([]byte{0}); err != nil {
			return
		}
		sleep(a.ctx, period, nil)
	}
}

// closeAtEnd closes the connection under TLS, since closing TLS itself writes
// an alert and could wait for a peer that does not read.
func (a *arrival) closeAtEnd() {
	<-a.ctx.Done()
	a.conn.NetConn().Close()
}
