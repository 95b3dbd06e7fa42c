package transport

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlowWriteSucceedsAndStuckWriteFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() {
			for range 100 {
				time.Sleep(900 * time.Millisecond)
				must(far.Read(make([]byte, 1)))
			}
		}()
		conn := patientConn{near, time.Second}
		if n, err := conn.Write(make([]byte, 90)); n != 90 || err != nil {
			t.Fatalf("slow link: wrote %d, %v", n, err)
		}
		if n, err := conn.Write(make([]byte, 90)); n != 10 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("stuck link: wrote %d, %v", n, err)
		}
	})
}
