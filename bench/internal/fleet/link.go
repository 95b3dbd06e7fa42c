package fleet

import (
	"context"
	"net"
	"sync"

	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// A Link is the proxy through which one member dials another. A member sends only
// on connections that it dialled, so cutting one link is a one-way partition.
type Link struct {
	From, To *Member

	address string
	tasks   sync.WaitGroup

	mu           sync.Mutex
	cuts, resets int
	mended       chan struct{} // closed when the last cut ends
	stopped      int           // how often it has kept bytes from a member that was listening
}

// Links returns the links between all members, spares included.
func (f *Fleet) Links() []*Link { return f.links }

func (f *Fleet) connect() error {
	for _, from := range f.Members {
		for _, to := range f.Members {
			if from == to || !f.options.Proxied {
				continue
			}
			l := &Link{From: from, To: to}
			if err := l.listen(f.Life); err != nil {
				return err
			}
			f.links = append(f.links, l)
		}
	}
	return nil
}

// Cut stops the link's traffic until mend is called, which reports whether there was any. Cuts may overlap.
// With reset, connections break. Without, they fall silent, and what was sent meanwhile arrives late.
func (l *Link) Cut(reset bool) (mend func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cuts++; l.cuts == 1 {
		l.mended = make(chan struct{})
	}
	if reset {
		l.resets++
	}
	before := l.stopped
	return func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.cuts--; l.cuts == 0 {
			close(l.mended)
		}
		if reset {
			l.resets--
		}
		return l.stopped > before
	}
}

// pass waits until bytes may go through, and reports false if their connection is to break.
func (l *Link) pass(ctx context.Context) bool {
	l.mu.Lock()
	cut, reset, mended := l.cuts > 0, l.resets > 0, l.mended
	if cut {
		l.stopped++
	}
	l.mu.Unlock()
	if !cut || reset {
		return !cut
	}
	select {
	case <-mended:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *Link) listen(ctx context.Context) error {
	listener, err := wan.Listen(ctx)
	if err != nil {
		return err
	}
	l.address = listener.Addr().String()
	context.AfterFunc(ctx, func() { listener.Close() })
	l.tasks.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			l.tasks.Go(func() { l.carry(ctx, caller) })
		}
	})
	return nil
}

func (l *Link) carry(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	callee, err := new(net.Dialer).DialContext(ctx, "tcp", l.To.addresses.Peer)
	if err != nil {
		return
	}
	defer callee.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	for from, to := range map[net.Conn]net.Conn{caller: callee, callee: caller} {
		l.tasks.Go(func() {
			defer hangUp()
			for buffer := make([]byte, 32<<10); ; {
				size, err := from.Read(buffer)
				if err != nil || !l.pass(ctx) {
					return
				}
				if _, err := to.Write(buffer[:size]); err != nil {
					return
				}
			}
		})
	}
	<-ctx.Done()
}
