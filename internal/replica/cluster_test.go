package replica_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	viewTimeout = 120 * time.Millisecond
	holdWindow  = 90 * time.Second
	// aWhile is enough for several views to time out, and for peers to exchange their status a few times.
	aWhile = 5 * time.Second
)

// A cluster is a few replicas, a network that delivers only when told to, and a
// clock that moves only when told to. Until a view is skipped, validator v%n leads view v.
//
// Whatever the story, it fails the test if a running validator signs twice, sends a
// signature before storing it, applies out of order, disagrees with another on a
// height, or sends what a peer refuses.
type cluster struct {
	testing.TB
	forger
	nodes []*node
	now   time.Time

	// lose and delay pick the packets that are dropped, or kept back until release.
	lose, delay    match
	flight, parked []packet
	// log is all that running validators have sent, whether or not it arrived.
	log []packet

	decided  map[uint64]qc.Hash
	refusals []error
}

// newCluster starts n validators with modelled signatures.
func newCluster(t testing.TB, n int, options ...func(*cluster)) *cluster {
	c := &cluster{TB: t, now: time.Unix(1_800_000_000, 0), decided: map[uint64]qc.Hash{}}
	verifier, keys := qctest.Model(n)
	c.forger = forger{set: setOf(1, verifier), keys: keys, limits: chain.DefaultLimits(), clock: &c.now}
	for id := range n {
		c.nodes = append(c.nodes, newNode(c, id))
	}
	for _, option := range options {
		option(c)
	}
	c.set.Digest = fileOf(c.set, c.limits).Digest()
	for _, v := range c.nodes {
		if !v.puppet {
			v.boot()
		}
	}
	c.deliver()
	c.log = nil
	t.Cleanup(func() {
		if len(c.refusals) > 0 {
			t.Errorf("%d messages of running validators were refused, first: %v", len(c.refusals), c.refusals[0])
		}
	})
	return c
}

// newSolo starts only validator 0 of n. The story speaks for the others.
func newSolo(t testing.TB, n int, options ...func(*cluster)) (*cluster, *node) {
	c := newCluster(t, n, append(options, puppets(span(1, n)...))...)
	return c, c.nodes[0]
}

// puppets leaves validators off, for the story to sign and send in their names.
func puppets(ids ...int) func(*cluster) {
	return func(c *cluster) {
		for _, id := range ids {
			c.nodes[id].puppet = true
		}
	}
}

func realKeys(c *cluster) { c.set.Verifier, c.keys = qctest.Real(len(c.nodes)) }

func setOf(epoch uint64, verifier qc.Verifier) *qc.Set {
	return &qc.Set{Cluster: qc.Hash{1}, Epoch: epoch, Digest: fileOf(&qc.Set{Epoch: epoch}, chain.DefaultLimits()).Digest(), Verifier: verifier}
}

// fileOf returns as much of a cluster file as a replica reads.
func fileOf(set *qc.Set, limits chain.Limits) *chain.Cluster {
	return &chain.Cluster{Version: chain.Version, ID: qc.Hash{1}, Epoch: set.Epoch, Limits: limits}
}

// span returns the numbers from low to just below high.
func span(low, high int) []int {
	var list []int
	for i := low; i < high; i++ {
		list = append(list, i)
	}
	return list
}

func (c *cluster) running() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(v *node) bool { return v.Replica == nil })
}

func (c *cluster) post(p packet) {
	c.log = append(c.log, p)
	switch {
	case c.lose != nil && c.lose(p):
	case c.delay != nil && c.delay(p):
		c.parked = append(c.parked, p)
	default:
		c.flight = append(c.flight, p)
	}
}

// hop delivers what is in flight, but not the answers: one message delay.
func (c *cluster) hop() {
	flight := c.flight
	c.flight = nil
	for _, p := range flight {
		if err := c.nodes[p.to].receive(p.from, p.Message); err != nil {
			c.refusals = append(c.refusals, fmt.Errorf("%T from %d to %d: %w", p.Message, p.from, p.to, err))
		}
	}
}

// deliver delivers until nothing is in flight. The clock stands still, so no timer fires.
func (c *cluster) deliver() {
	c.Helper()
	for hops := 0; len(c.flight) > 0; hops++ {
		if hops > 2000 {
			c.Fatalf("the validators never stop talking: %T is in flight", c.flight[0].Message)
		}
		c.hop()
	}
}

// release puts the delayed packets in flight, and delays no more.
func (c *cluster) release() {
	c.flight, c.parked, c.delay = append(c.flight, c.parked...), nil, nil
}

// run moves the clock on by d, waking each validator when it asked, and delivering at once.
func (c *cluster) run(d time.Duration) {
	c.Helper()
	for end := c.now.Add(d); ; {
		c.deliver()
		var next *node
		for _, v := range c.running() {
			if !v.wakeAt.After(end) && (next == nil || v.wakeAt.Before(next.wakeAt)) {
				next = v
			}
		}
		if next == nil {
			c.now = end
			return
		}
		c.now = next.wakeAt
		next.flush()
	}
}

// say hands validators a message in another's name, and requires that they accept it.
func (c *cluster) say(from int, m message.Message, to ...int) {
	c.Helper()
	for _, id := range to {
		if err := c.nodes[id].receive(from, m); err != nil {
			c.Fatalf("validator %d refused a %T from %d: %v", id, m, from, err)
		}
	}
}

// write submits a new request to a validator, and delivers nothing.
func (c *cluster) write(id int) *chain.Request {
	c.Helper()
	request := c.request(1)
	if err := c.nodes[id].Submit(request); err != nil {
		c.Fatalf("validator %d refused a request: %v", id, err)
	}
	c.nodes[id].flush()
	return request
}

// grow commits writes, a block for each, waiting out any leader that is down.
func (c *cluster) grow(id, blocks int) {
	c.Helper()
	for range blocks {
		request := c.write(id)
		c.deliver()
		for waited := time.Duration(0); c.nodes[id].ran(request) == 0; waited += viewTimeout {
			if waited > aWhile {
				c.Fatalf("a write to validator %d does not commit", id)
			}
			c.run(viewTimeout)
		}
	}
}

// powerCut restarts every running validator from what it had synced, and loses all in flight.
func (c *cluster) powerCut() {
	running := c.running()
	for _, v := range running {
		v.crash()
	}
	c.flight, c.parked = nil, nil
	for _, v := range running {
		v.start()
	}
}
