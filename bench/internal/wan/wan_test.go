package wan

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConnectionsShareAnUplinkAndAreDelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := New(1, 50*time.Millisecond, 8_000_000)
		defer n.Close()
		began := time.Now()
		var readers sync.WaitGroup
		for range 2 {
			sender, in := net.Pipe()
			out, receiver := net.Pipe()
			n.pipe(t.Context(), func() { out.Close() }, in, out, &n.uplinks[0])
			go func() {
				defer sender.Close()
				if _, err := sender.Write(make([]byte, 500_000)); err != nil {
					t.Error(err)
				}
			}()
			readers.Go(func() {
				if size, err := io.Copy(io.Discard, receiver); size != 500_000 || time.Since(began) < time.Second {
					t.Errorf("%d bytes after %v, so the other connection had no fair share: %v", size, time.Since(began), err)
				}
			})
		}
		readers.Wait()
		if took := time.Since(began); took != 1050*time.Millisecond {
			t.Errorf("a megabyte at 8 Mbit/s, and 50 ms on the way, took %v on a fake clock", took)
		}
	})
}

func TestARouteCarriesBothWaysAndCharges(t *testing.T) {
	listener, err := Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	question := make([]byte, 200_000)
	rand.Read(question)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			if heard, _ := io.ReadAll(io.LimitReader(conn, int64(len(question)))); bytes.Equal(heard, question) {
				_, _ = io.WriteString(conn, "same")
			}
		}
	}()
	n := New(3, time.Millisecond, 0)
	defer n.Close()
	address, err := n.Route(2, 0, listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Write(question); err != nil {
		t.Fatal(err)
	}
	if answer, err := io.ReadAll(conn); string(answer) != "same" || n.Sent(2) != 200_000 || n.Sent(0) != 4 || n.Sent(1) != 0 {
		t.Errorf("got %q and %v, for %d, %d and %d bytes sent", answer, err, n.Sent(0), n.Sent(1), n.Sent(2))
	}
}
