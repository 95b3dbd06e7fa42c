package load

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// glance is how often the clock and the machine are looked at.
	glance = 50 * time.Millisecond
	// stall is how long a system may give no result at all before it counts as failed.
	stall = 30 * time.Second
)

// Work is a load: callers that each make one call after another.
type Work struct {
	Callers    int
	OpsPerCall int
	// Call returns once its caller has a checked result, or ctx has ended. A caller's turns count from zero.
	Call func(ctx context.Context, caller, turn int) error
}

// Options say how to measure. All are required.
type Options struct {
	// Warmup is the least time that goes unmeasured. It also lasts until each caller has had a result.
	Warmup time.Duration
	// Duration is the length of the window, which also stays open until it holds a result.
	Duration time.Duration
	// Shortage returns a reason to stop early, or "".
	Shortage func() string
	// Progress is given a line of text about once a second.
	Progress func(string)
}

// A loop is one measurement. Its times count from began.
type loop struct {
	Work
	Options
	began  time.Time
	warm   atomic.Int64 // callers that have had a result
	calls  atomic.Int64
	latest atomic.Int64 // the time of a recent result
	over   atomic.Bool
}

// ClosedLoop runs work, and waits for the calls in flight at the end. The first call to fail ends it.
func ClosedLoop(ctx context.Context, work Work, options Options) (Figures, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l := &loop{Work: work, Options: options, began: time.Now()}
	samples := make([][]sample, work.Callers)
	var callers sync.WaitGroup
	for i := range samples {
		callers.Go(func() {
			var err error
			if samples[i], err = l.keepCalling(ctx, i); err != nil {
				fail(err)
			}
		})
	}
	w, err := l.watch(ctx)
	if l.over.Store(true); err != nil {
		fail(err)
	}
	abandon := time.AfterFunc(stall, func() { fail(fmt.Errorf("calls were still in flight %v after the end", stall)) })
	defer abandon.Stop()
	callers.Wait()
	if err := context.Cause(ctx); err != nil {
		return Figures{}, err
	}
	peak := peakRSS()
	figures := w.figures(slices.Concat(samples...), work.OpsPerCall)
	figures.PeakRSS = float64(peak) / mebibyte
	return figures, nil
}

func (l *loop) now() time.Duration { return time.Since(l.began) }

func (l *loop) keepCalling(ctx context.Context, caller int) ([]sample, error) {
	var samples []sample
	for turn, start := 0, l.now(); !l.over.Load() && ctx.Err() == nil; turn++ {
		if err := l.Call(ctx, caller, turn); err != nil {
			return nil, err
		}
		end := l.now()
		samples, start = append(samples, sample{start, end}), end
		l.latest.Store(int64(end))
		if l.calls.Add(1); turn == 0 {
			l.warm.Add(1)
		}
	}
	return samples, nil
}

// watch opens and closes the window.
func (l *loop) watch(ctx context.Context) (window, error) {
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	l.Progress("warming up")
	var w window
	var told time.Duration
	var callsTold int64
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return w, context.Cause(ctx)
		}
		// In this order, a result that is seen lies before now.
		latest := time.Duration(l.latest.Load())
		now := l.now()
		open := w.start > 0
		w.end, w.cutShort = now, ""
		if open && latest > w.start && now-w.start >= l.Duration {
			return w, nil
		}
		switch w.cutShort = l.Shortage(); {
		case w.cutShort != "" && open && latest > w.start:
			l.Progress("ending early: " + w.cutShort)
			return w, nil
		case w.cutShort != "":
			return w, fmt.Errorf("nothing could be measured: %s", w.cutShort)
		case now-latest > stall:
			return w, fmt.Errorf("there has been no result for %v", stall)
		case !open && now >= l.Warmup && l.warm.Load() == int64(l.Callers):
			w.start = l.now()
			told, callsTold = w.start, l.calls.Load()
		case open && now-told >= time.Second:
			calls := l.calls.Load()
			rate := float64(calls-callsTold) * float64(l.OpsPerCall) / (now - told).Seconds()
			l.Progress(fmt.Sprintf("%v of %v, %.0f ops/s", (now - w.start).Round(time.Second), l.Duration, rate))
			told, callsTold = now, calls
		}
	}
}
