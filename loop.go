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
func (n *Node) loop(r *replica.Replica) {
	wake := time.NewTimer(0)
	defer wake.Stop()
	for {
		select {
		case e := <-n.events:
			e(r, time.Now())
		case <-n.applied.ready:
		case <-wake.C:
		case <-n.life.Done():
			return
		}
		for i := 0; i < eventQueue && len(n.events) > 0; i++ {
			(<-n.events)(r, time.Now())
		}
		for _, applied := range n.applied.take() {
			r.Applied(time.Now(), applied)
		}
		fx := r.Flush(time.Now())
		n.send(fx.Early)
		if len(fx.Save)+len(fx.Send)+len(fx.Apply)+len(fx.Serve) > 0 && !put(n, n.effects, fx) {
			return
		}
		if fx.Attested != nil {
			n.attested.set(fx.Attested)
		}
		n.publish(r.Status())
		wake.Reset(time.Until(fx.WakeAt))
	}
}
