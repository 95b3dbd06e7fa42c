package port

import (
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// failing is an embedder's listener whose every Accept fails, and never with [net.ErrClosed].
type failing struct {
	net.Listener
	t       *testing.T
	accepts atomic.Int64
}

func (f *failing) Accept() (net.Conn, error) {
	if f.accepts.Add(1) > 1000 {
		f.t.Error("the port spins")
		return nil, net.ErrClosed
	}
	return nil, errors.New("too many open files")
}

func (*failing) Close() error { return nil }

func TestFailingListenerNeitherSpinsNorHoldsUpClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Port
		p.Move(&failing{t: t})
		loan := p.Lend()
		if _, err := loan.Accept(); err == nil || errors.Is(err, net.ErrClosed) {
			t.Errorf("the borrower got %v", err)
		}
		loan.Close()
		time.Sleep(time.Second)
		p.Close()
	})
}
