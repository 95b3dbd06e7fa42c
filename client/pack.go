package client

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"runtime"
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

const (
	// packBytes is the size at which a request is full. Its signature then costs less than hashing it.
	packBytes = 512 << 10
	// partPacks is how many requests may be in flight before calls wait to fill one.
	partPacks = 16
)

// A packer gathers concurrent calls into requests.
type packer struct {
	client *Client
	slots  chan struct{}
	prove  bool // even over a validator that is trusted

	mu   sync.Mutex
	open *pack
}

// A pack is one request and its callers.
type pack struct {
	ops     [][]byte
	bytes   int
	callers int           // that still wait
	full    chan struct{} // closed when another pack takes its place
	slot    bool          // it holds one of its packer's
	life    context.Context
	cancel  context.CancelCauseFunc
	heard   complaints

	done    chan struct{}
	results []chain.Hex
	err     error
}

// A ticket is a call that has joined a pack, or was refused one.
type ticket struct {
	packer *packer
	pack   *pack
	index  int
	err    error
}

func (p *packer) init(c *Client) { p.client, p.slots = c, make(chan struct{}, partPacks) }

// check refuses an operation that cannot be sent.
func (c *Client) check(ctx context.Context, op []byte) error {
	switch {
	case c.life.Err() != nil:
		return context.Cause(c.life)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(c.key) != ed25519.PrivateKeySize:
		return fmt.Errorf("%w: it has %d bytes, not %d", ErrUnregistered, len(c.key), ed25519.PrivateKeySize)
	}
	for {
		// A later epoch may allow more.
		e := c.now()
		if err := e.Limits.CheckRequest(chain.RequestOverhead+chain.OpOverhead+len(op), 1); err == nil || !c.movesOn(ctx, e) {
			return err
		}
	}
}

// checkTyped also keeps the task graph's operations from another machine, to which their bytes could mean anything.
func (c *Client) checkTyped(ctx context.Context, op []byte) error {
	for !ofLedger(op) {
		e := c.now()
		if graph.Speaks(e.Machine) {
			break
		}
		if !c.movesOn(ctx, e) {
			return fmt.Errorf("%w: the cluster runs state machine %q, which has no task graphs", chain.ErrInvalid, e.Machine)
		}
	}
	return c.check(ctx, op)
}

// queue adds an operation to a pack. Those of one request run in order, but requests may overtake one another.
// The caller must at once either run the ticket or start it.
func (c *Client) queue(ctx context.Context, op []byte) ticket {
	if err := c.checkTyped(ctx, op); err != nil {
		return ticket{err: err}
	}
	switch {
	case registry.Owns(op) && registry.Writes(op), membership.Owns(op) && membership.Writes(op):
		return c.changes.join(op)
	case !registry.Owns(op) && !membership.Owns(op) && graph.Writes(op):
		return c.writes.join(op)
	}
	return c.reads.join(op)
}

func (p *packer) join(op []byte) ticket {
	limits, size := p.client.Cluster().Limits, chain.OpOverhead+len(op)
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.open; k != nil && (len(k.ops) >= limits.RequestOps || k.bytes+size > min(packBytes, limits.RequestBytes)) {
		close(k.full)
		p.open = nil
	}
	if p.open == nil {
		p.open = &pack{bytes: chain.RequestOverhead, full: make(chan struct{}), done: make(chan struct{})}
		p.open.life, p.open.cancel = context.WithCancelCause(p.client.life)
	}
	k := p.open
	k.ops, k.bytes = append(k.ops, op), k.bytes+size
	k.callers++
	return ticket{packer: p, pack: k, index: len(k.ops) - 1}
}

// opened reports whether the ticket is its pack's first, whose holder sees to it that the pack is sent.
func (t ticket) opened() bool { return t.pack != nil && t.index == 0 }

// start has the call go on in the background. The caller must wait on the ticket.
func (t ticket) start() ticket {
	if t.opened() {
		go t.packer.sendInTurn(t.pack)
	}
	return t
}

// run is start and wait. A call that has its request to itself stays on the caller's goroutine:
// if that gives up, nobody else is left waiting.
func (t ticket) run(ctx context.Context) ([]byte, error) {
	p, k := t.packer, t.pack
	if !t.opened() {
		return t.wait(ctx)
	}
	select {
	case p.slots <- struct{}{}:
		k.slot = true
	default:
		return t.start().wait(ctx)
	}
	if p.seal(k); len(k.ops) > 1 {
		go p.send(k)
		return t.wait(ctx)
	}
	defer context.AfterFunc(ctx, func() { k.cancel(context.Cause(ctx)) })()
	p.send(k)
	return t.result()
}

// sendInTurn lets a pack fill for as long as too many are in flight.
func (p *packer) sendInTurn(k *pack) {
	select {
	case p.slots <- struct{}{}:
		k.slot = true
	case <-k.full:
	case <-k.life.Done():
	}
	p.seal(k)
	p.send(k)
}

// send takes a sealed pack, and returns once it is done.
func (p *packer) send(k *pack) {
	var receipt *chain.Receipt
	if receipt, k.err = p.client.order(k.life, k.cancel, k.ops, p.prove, &k.heard); k.err == nil {
		k.results = receipt.Outcome.Results
	}
	if k.slot {
		<-p.slots
	}
	k.cancel(nil)
	close(k.done)
}

// seal closes a pack to further calls. It first yields for as long as that brings
// more: callers that are ready to run get in, and a lone call waits for no timer.
func (p *packer) seal(k *pack) {
	for seen := 0; ; runtime.Gosched() {
		p.mu.Lock()
		if p.open == k && len(k.ops) == seen {
			p.open = nil
		}
		sealed := p.open != k
		seen = len(k.ops)
		p.mu.Unlock()
		if sealed {
			return
		}
	}
}

func (t ticket) wait(ctx context.Context) ([]byte, error) {
	k := t.pack
	if k == nil {
		return nil, t.err
	}
	select {
	case <-k.done: // an answer that is there counts, whatever has become of ctx
		return t.result()
	default:
	}
	select {
	case <-k.done:
		return t.result()
	case <-ctx.Done():
	}
	t.packer.mu.Lock()
	defer t.packer.mu.Unlock()
	if k.callers--; k.callers == 0 {
		if t.packer.open == k {
			t.packer.open = nil
		}
		k.cancel(nil)
	}
	return nil, k.heard.unknown(context.Cause(ctx))
}

// result is for a ticket whose pack is done.
func (t ticket) result() ([]byte, error) {
	if t.pack.err != nil {
		return nil, t.pack.err
	}
	return t.pack.results[t.index], nil
}
