package transport

import (
	"bufio"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// socketBuffer is the most that one system call moves on each lane.
var socketBuffer = [laneCount]int{Control: 32 << 10, Bulk: 256 << 10}

// A patientConn fails a read or write only when no byte has moved for the whole
// of patience, so a slow link may take as long as it needs.
type patientConn struct {
	net.Conn
	patience time.Duration
}

func (c patientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c patientConn) Write(p []byte) (int, error) {
	// The kernel wakes a writer only once much of its buffer is free. Trying
	// again now and then finds the little room that a slow link has made.
	const tries = 4
	for written, fruitless := 0, 0; ; {
		if err := c.SetWriteDeadline(time.Now().Add(c.patience / tries)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:])
		written += n
		if fruitless++; n > 0 {
			fruitless = 0
		}
		if fruitless == tries || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
}

// A socket lies under TLS, which by itself makes a system call for every 16 KiB
// record. It gets a buffer only after the handshake, so strangers cost none.
type socket struct {
	patientConn
	in *bufio.Reader

	mu  sync.Mutex // TLS also writes while it reads: alerts and key updates
	out *bufio.Writer
}

func newSocket(raw net.Conn, patience time.Duration) *socket {
	return &socket{patientConn: patientConn{raw, patience}}
}

// bufferReads must not run during a Read.
func (s *socket) bufferReads(lane Lane) {
	s.in = bufio.NewReaderSize(s.patientConn, socketBuffer[lane])
}

// bufferWrites must not run during a Write. From then on, writes wait for flush.
func (s *socket) bufferWrites(lane Lane) {
	s.out = bufio.NewWriterSize(s.patientConn, socketBuffer[lane])
}

func (s *socket) Read(p []byte) (int, error) {
	if s.in == nil {
		return s.patientConn.Read(p)
	}
	return s.in.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if s.out == nil {
		return s.patientConn.Write(p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Write(p)
}

func (s *socket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Flush()
}

// A socketListener accepts sockets.
type socketListener struct {
	net.Listener
	patience time.Duration
}

func (l socketListener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newSocket(raw, l.patience), nil
}
