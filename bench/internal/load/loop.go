package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// stall is how long a system may give no result at all before it counts as failed.
const stall = 30 * time.Second

// Work is a load: callers that each have at most one call in flight.
type Work struct {
	Callers int
	// Call returns how many operations it made once its caller has a checked
	// result, or an error once ctx has ended. A caller's turns count from zero.
	Call func(ctx context.Context, caller, turn int) (ops int, err error)
	// Interval, unless zero, opens the loop: a call is due each Interval whatever became of
	// the earlier ones, and its latency counts from then, even if no caller was free to make it.
	Interval time.Duration
}

// Options say how to measure.
type Options struct {
	// Warmup is the least time that goes unmeasured. In a closed loop it also lasts until each caller has had a result.
	Warmup time.Duration
	// Duration is the length of a window, which also stays open until it holds a result.
	Duration time.Duration
	// Shortage returns a reason to stop early, or "".
	Shortage func() string
	// Progress is given a line of text about once a second.
	Progress func(string)
	// Awaited, unless nil, keeps the window open while it returns an error, and fails the run if that lasts.
	Awaited func() error
	// Fault, unless nil, is called after the first window. A second warm-up and window follow.
	Fault func() error
}

// An Outcome is what a run measured.
type Outcome struct {
	// Figures are those of the first window.
	Figures
	// Faulted runs from the last result before the fault to the end, and Recovered is the second window.
	Faulted, Recovered Figures
	// AllOps counts every operation, inside the windows or not.
	AllOps int64
}

// A loop is one run. Its times count from began.
type loop struct {
	Work
	Options
	began    time.Time
	over     chan struct{}
	due      atomic.Int64   // how many calls of an open loop have a caller
	answered []atomic.Int64 // by caller: when its latest finished call began, or -1
	ops      atomic.Int64
	latest   atomic.Int64 // the time of a recent result
}

// Run runs work, and waits for the calls in flight at the end. The first call to fail ends it.
func Run(ctx context.Context, work Work, options Options) (Outcome, error) {
	if work.Interval > stall/2 {
		return Outcome{}, fmt.Errorf("calls would be %v apart: raise the rate until they are at most %v apart", work.Interval, stall/2)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l := &loop{Work: work, Options: options, began: time.Now(), over: make(chan struct{}), answered: make([]atomic.Int64, work.Callers)}
	byCaller := make([][]sample, work.Callers)
	var callers sync.WaitGroup
	for i := range byCaller {
		l.answered[i].Store(-1)
		callers.Go(func() {
			var err error
			if byCaller[i], err = l.keepCalling(ctx, i); err != nil {
				fail(err)
			}
		})
	}
	windows, err := l.watch(ctx)
	if close(l.over); err != nil {
		fail(err)
	}
	abandon := time.AfterFunc(stall, func() { fail(fmt.Errorf("calls were still in flight %v after the end", stall)) })
	defer abandon.Stop()
	callers.Wait()
	if err := context.Cause(ctx); err != nil {
		return Outcome{}, err
	}
	peak := float64(peakRSS()) / mebibyte
	outcome, samples := Outcome{AllOps: l.ops.Load()}, slices.Concat(byCaller...)
	for i, figures := range []*Figures{&outcome.Figures, &outcome.Faulted, &outcome.Recovered}[:len(windows)] {
		counted := samples
		if i == 0 && l.Fault != nil { // the calls that the fault caught belong to the next window
			counted = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.end > windows[0].end })
		}
		*figures = windows[i].figures(counted)
		figures.PeakRSS = peak
	}
	return outcome, nil
}

func (l *loop) now() time.Duration { return time.Since(l.began) }

func (l *loop) keepCalling(ctx context.Context, caller int) ([]sample, error) {
	var samples []sample
	for turn, start := 0, l.now(); ; turn++ {
		if l.Interval > 0 {
			start = time.Duration(l.due.Add(1)-1) * l.Interval
		}
		if !l.reach(ctx, start) {
			return samples, nil
		}
		ops, err := l.Call(ctx, caller, turn)
		if err != nil {
			return nil, err
		}
		end := l.now()
		l.answered[caller].Store(int64(start))
		l.latest.Store(int64(end))
		l.ops.Add(int64(ops))
		samples, start = append(samples, sample{start, end, ops}), end
	}
}

// reach waits until a time has come, and reports whether the run is still on.
func (l *loop) reach(ctx context.Context, at time.Duration) bool {
	if early := at - l.now(); early > 0 {
		select {
		case <-time.After(early):
		case <-l.over:
		}
	}
	select {
	case <-l.over:
		return false
	default:
		return ctx.Err() == nil
	}
}
