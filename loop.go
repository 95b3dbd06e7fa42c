package hotgraph

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/replica"
)

// eventQueue is also the most events to a flush, so that a flood cannot put one off.
const eventQueue = 256

// An event is something for the replica to take, on the loop's goroutine.
type event func(r *replica.Replica, now time.Time)

// loop is the only goroutine that touches the replica. It never waits for the
// disk or the ledger, unless they are a whole queue behind.
func (n *Node) loop(r *replica.Replica) error {
	wake := time.NewTimer(0)
	defer wake.Stop()
	for s := n.session(); ; {
		select {
		case e := <-n.events:
			e(r, time.Now())
		case <-n.answers.ready:
		case <-wake.C:
		case <-n.life.Done():
			return nil
		}
		for i := 0; i < eventQueue && len(n.events) > 0; i++ {
			(<-n.events)(r, time.Now())
		}
		for _, answer := range n.answers.take() {
			answer(r, time.Now())
		}
		fx := r.Flush(time.Now())
		var failed error
		if epoch := r.Epoch(); epoch != s.Epoch {
			s.end()
			if failed = n.enter(epoch); failed != nil {
				fx.Early, fx.Send, fx.Serve = nil, nil, nil // but the epoch is stored, for a restart to begin there
			}
			s = n.session()
		}
		s.send(fx.Early)
		if fx.Waits() && !put(n, n.effects, effects{fx, s}) || failed != nil {
			return failed
		}
		for _, request := range fx.Refused {
			n.calls.refuse(request, errNewEpoch)
		}
		if fx.Attested != nil {
			n.attested.set(fx.Attested)
		}
		n.publish(r.Status())
		wake.Reset(time.Until(fx.WakeAt))
	}
}
