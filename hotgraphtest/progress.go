package hotgraphtest

import (
	"maps"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// progress is how far the foremost copy of the machine has come, and what it waits for.
type progress struct {
	mu       sync.Mutex
	at       chain.Moment
	calls    int // in that block
	deadline time.Duration
	waiting  bool
}

// watching returns the task graph and own, as machines that report to p.
func (p *progress) watching(own map[string]func() chain.Machine) map[string]func() chain.Machine {
	all := map[string]func() chain.Machine{graph.Version: func() chain.Machine { return graph.New() }}
	maps.Copy(all, own)
	for name, create := range all {
		all[name] = func() chain.Machine { return &watched{Machine: create(), progress: p} }
	}
	return all
}

func (p *progress) height() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at.Height
}

func (p *progress) untilDeadline() (time.Duration, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.deadline, 0) - p.at.Clock, p.waiting
}

type watched struct {
	chain.Machine
	progress *progress
	at       chain.Moment
	calls    int
}

func (w *watched) Advance(at chain.Moment) {
	w.Machine.Advance(at)
	w.at, w.calls = at, 0
	w.report()
}

func (w *watched) Apply(call chain.Call, op []byte) []byte {
	if call.Ordered {
		defer w.report()
	}
	return w.Machine.Apply(call, op)
}

func (w *watched) Fence(org, name string) {
	w.Machine.Fence(org, name)
	w.report()
}

func (w *watched) report() {
	w.calls++
	deadline, waiting := w.Deadline()
	p := w.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.at.Height > p.at.Height || w.at.Height == p.at.Height && w.calls > p.calls {
		p.at, p.calls, p.deadline, p.waiting = w.at, w.calls, deadline, waiting
	}
}
