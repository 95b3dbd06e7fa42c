package hotgraph

import (
	runtimemetrics "runtime/metrics"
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
	for {
		select {
		case e := <-n.events:
			e(r, n.clock.Now())
		case <-n.answers.ready:
		case <-wake.C:
		case <-n.service.loopPulse:
		case <-n.life.Done():
			return nil
		}
		for i := 0; i < eventQueue && len(n.events) > 0; i++ {
			(<-n.events)(r, n.clock.Now())
		}
		for _, answer := range n.answers.take() {
			answer(r, n.clock.Now())
		}
		wakeAt, err := n.flush(r)
		if err != nil {
			return err
		}
		wake.Reset(n.clock.Until(wakeAt))
	}
}

// congested reports whether more goroutines wait for a core than there are cores.
func congested() bool {
	samples := []runtimemetrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/gomaxprocs:threads"}}
	runtimemetrics.Read(samples)
	return samples[0].Value.Uint64() > samples[1].Value.Uint64()
}

// flush passes the replica's effects on, and returns when it wants the next.
func (n *Node) flush(r *replica.Replica) (time.Time, error) {
	fx := r.Flush(n.clock.Now())
	if s := n.session(); r.Epoch() != s.Epoch {
		s.end()
		if err := n.enter(r.Epoch()); err != nil {
			return time.Time{}, err
		}
	}
	s := n.session()
	s.send(fx.Early)
	if fx.Waits() && !put(n, n.effects, effects{fx, s}) {
		return fx.WakeAt, nil
	}
	for _, request := range fx.Refused {
		n.calls.refuse(request, errNewEpoch)
	}
	if fx.Attested != nil {
		n.attested.set(fx.Attested)
	}
	status := r.Status()
	n.metrics.flushed(status)
	n.publish(status)
	return fx.WakeAt, nil
}
