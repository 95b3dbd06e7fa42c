package hotgraph

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/replica"
)

// StallLoop returns once the voting loop hangs, as it does until release is closed.
func (n *Node) StallLoop(release <-chan struct{}) {
	began := make(chan struct{})
	n.events <- func(*replica.Replica, time.Time) { close(began); <-release }
	<-began
}

// StallDisk leaves the disk's writer nowhere to put the next final block, until release is closed.
func (n *Node) StallDisk(release <-chan struct{}) {
	for range jobQueue + 1 {
		n.jobs <- func() (event, error) {
			<-release
			return func(*replica.Replica, time.Time) {}, nil
		}
	}
}

// InFlight counts the requests that wait for an answer.
func (n *Node) InFlight() int64 { return n.service.inFlight.Load() }
