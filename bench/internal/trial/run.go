package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// Patience is how long nodes have to connect, and at the end to agree.
const Patience = 2 * time.Minute

// A System is a running cluster, with its clients.
type System interface {
	// Call is [load.Work.Call]. It rides out a kill.
	Call(ctx context.Context, caller, turn int) (ops int, err error)
	// Kill stops a node, without a word to the others.
	Kill() error
	// Check fails unless the nodes come to agree, once callers have had so many operations acknowledged.
	Check(ctx context.Context, ops int64) (Findings, error)
	Close() error
}

// A Trial is a plan, and how to carry it out.
type Trial struct {
	Plan
	// Start returns a cluster that is ready, and whose nodes reach one another over links.
	Start func(ctx context.Context, links *wan.Network) (System, error)
	// Progress and Awaited are those of [load.Options].
	Progress func(string)
	Awaited  func() error
	// Loaded, unless nil, is called as the load ends.
	Loaded func() error
}

// Options returns how every case of a given length is measured, if its data is in dir.
func Options(duration time.Duration, dir string, progress func(string)) load.Options {
	return load.Options{Warmup: min(duration/5, time.Second), Duration: duration, Shortage: load.WatchRoom(dir), Progress: progress}
}

// Run returns one result, or with a kill three: before it, from it on, and after the recovery.
// There are none unless the nodes agree afterwards.
func (t Trial) Run(ctx context.Context) (_ []Result, err error) {
	var links *wan.Network
	if t.Delay > 0 {
		links = wan.New(t.Nodes, t.Delay, t.Uplink)
		defer links.Close()
	}
	load.ForgetPeak()
	t.Progress(fmt.Sprintf("starting a cluster of %d", t.Nodes))
	starting, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	system, err := t.Start(starting, links)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()

	idle := load.LiveHeap()
	outcome, err := t.apply(ctx, system)
	if err != nil {
		return nil, err
	}
	r, ops := Result{Name: t.Case, Figures: outcome.Figures, Callers: t.Callers, Offered: t.Rate, Tuning: t.Tuning}, float64(outcome.AllOps)
	checking, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	if r.Findings, err = system.Check(checking, outcome.AllOps); err != nil {
		return nil, err
	}
	if t.Crash {
		healthy, killed, recovered := r, r, r
		healthy.Name, killed.Name, recovered.Name = "healthy", "killed", "recovered"
		killed.Figures, recovered.Figures = outcome.Faulted, outcome.Recovered
		return []Result{healthy, killed, recovered}, nil
	}
	if t.Callers > 1 { // a lone caller makes too few operations to spread the fixed costs over
		r.PeakPerOp = r.PeakRSS * (1 << 20) / ops
		r.HeapPerOp = float64(load.LiveHeap()-idle) / ops / float64(t.Nodes-r.Elsewhere)
	}
	for node := 0; links != nil && node < t.Nodes; node++ {
		if links.Sent(node) == 0 {
			return nil, fmt.Errorf("node %d has gone round the delayed links", node)
		}
		r.SentPerOp += float64(links.Sent(node)) / ops
	}
	return []Result{r}, nil
}

func (t Trial) apply(ctx context.Context, system System) (load.Outcome, error) {
	work, options := load.Work{Callers: t.Callers, Call: system.Call}, Options(t.Duration, t.Dir, t.Progress)
	if t.Rate > 0 {
		work.Interval = time.Duration(t.Commands) * time.Second / time.Duration(t.Rate)
	}
	if options.Awaited = t.Awaited; t.Crash {
		options.Duration, options.Fault = t.Duration/2, system.Kill
	}
	outcome, err := load.Run(ctx, work, options)
	if err == nil && t.Loaded != nil {
		err = t.Loaded()
	}
	return outcome, err
}

// Await polls until lacking returns nil. If ctx ends first, it returns what was lacking.
func Await(ctx context.Context, lacking func() error) error {
	for {
		err := lacking()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, context.Cause(ctx))
		}
	}
}
