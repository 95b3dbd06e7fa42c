package fleet

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/internal/home"
)

// linked returns a link, and the two ends of a connection through it.
func linked(t *testing.T) (l *Link, caller, callee net.Conn) {
	listener, err := wan.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	l = &Link{To: &Member{addresses: home.Addresses{Peer: listener.Addr().String()}}}
	if err = l.listen(t.Context()); err == nil {
		caller, err = net.Dial("tcp", l.address)
	}
	if err == nil {
		callee, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		caller.Close()
		callee.Close()
		l.tasks.Wait()
	})
	return l, caller, callee
}

func TestASilentCutDelaysUntilTheLastIsMended(t *testing.T) {
	l, caller, callee := linked(t)
	if l.Cut(false)() {
		t.Error("a cut without traffic took effect")
	}
	first, last, got := l.Cut(false), l.Cut(false), make([]byte, 1)
	first()
	if _, err := caller.Write([]byte("x")); err != nil {
		t.Fatal(err)
	}
	if err := callee.SetReadDeadline(time.Now().Add(50 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if _, err := callee.Read(got); err == nil {
		t.Error("a byte crossed the cut")
	}
	last()
	if err := callee.SetReadDeadline(time.Time{}); err != nil {
		t.Fatal(err)
	}
	if _, err := callee.Read(got); err != nil || got[0] != 'x' {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAResetBreaksConnections(t *testing.T) {
	l, caller, callee := linked(t)
	mend := l.Cut(true)
	if _, err := caller.Write([]byte("x")); err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(callee); len(got) > 0 || !mend() {
		t.Errorf("got %q, or the cut did not count", got)
	}
}
