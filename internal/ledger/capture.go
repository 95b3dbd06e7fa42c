package ledger

import (
	"bytes"
	"io"
	"sync"
)

// A capture is a snapshot of the machine, which allows one at a time. The ledger may need
// another before this one's owner has written it: for a new machine, or at a closing block.
type capture struct {
	mu     sync.Mutex  // held while state is written
	state  io.WriterTo // nil once written
	failed error
}

// captureMachine snapshots the machine, once that has been released from the last capture.
func (l *Ledger) captureMachine() *capture {
	if l.capture != nil {
		l.capture.release()
	}
	l.capture = &capture{state: l.machine.Snapshot()}
	return l.capture
}

// release waits for a write that is under way. It cannot wait for one that has not begun, since
// the same goroutine may be the one to begin it. So it moves that state into memory.
func (c *capture) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != nil {
		var buffer bytes.Buffer
		_, c.failed = c.state.WriteTo(&buffer)
		c.state = &buffer
	}
}

// WriteTo implements [io.WriterTo].
func (c *capture) WriteTo(w io.Writer) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed != nil {
		return 0, c.failed
	}
	state := c.state
	c.state, c.failed = nil, errWritten
	return state.WriteTo(w)
}
