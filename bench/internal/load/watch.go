package load

import (
	"context"
	"fmt"
	"time"
)

// glance is how often the clock and the machine are looked at.
const glance = 50 * time.Millisecond

// watch returns the windows of an [Outcome], in its order.
func (l *loop) watch(ctx context.Context) ([]window, error) {
	l.Progress("warming up")
	first, err := l.nextWindow(ctx, 0)
	if err != nil || l.Fault == nil {
		return []window{first}, err
	}
	lastResult := time.Duration(l.latest.Load())
	if err := l.Fault(); err != nil {
		return nil, err
	}
	l.Progress("recovering from the fault")
	second, err := l.nextWindow(ctx, l.now())
	return []window{first, {lastResult, second.end, second.cutShort}, second}, err
}

// nextWindow warms up on the calls that begin from since on, and then opens and closes a window.
func (l *loop) nextWindow(ctx context.Context, since time.Duration) (window, error) {
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	var w window
	var told time.Duration
	var opsTold int64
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
		w.end = now
		if overdue := now - w.start - l.Duration; open && latest > w.start && overdue >= 0 {
			if err := l.awaited(); err == nil || overdue > stall {
				return w, err
			}
		}
		switch w.cutShort = l.Shortage(); {
		case w.cutShort != "" && open && latest > w.start:
			l.Progress("ending early: " + w.cutShort)
			return w, l.awaited()
		case w.cutShort != "":
			return w, fmt.Errorf("nothing could be measured: %s", w.cutShort)
		case now-latest > stall:
			return w, fmt.Errorf("there has been no result for %v", stall)
		case !open && now-since >= l.Warmup && l.warm(since):
			w.start = l.now()
			told, opsTold = w.start, l.ops.Load()
		case !open && now-since > l.Warmup+4*stall:
			return w, fmt.Errorf("some callers have had no result for %v, while others have", 4*stall)
		case open && now-told >= time.Second:
			ops := l.ops.Load()
			rate := float64(ops-opsTold) / (now - told).Seconds()
			l.Progress(fmt.Sprintf("%v of %v, %.0f ops/s", (now - w.start).Round(time.Second), l.Duration, rate))
			told, opsTold = now, ops
		}
	}
}

func (l *loop) awaited() error {
	if l.Awaited == nil {
		return nil
	}
	return l.Awaited()
}

// warm reports whether every caller has finished a call that began from since on.
// In an open loop, where callers may be idle for long, one will do.
func (l *loop) warm(since time.Duration) bool {
	count := 0
	for i := range l.answered {
		if l.answered[i].Load() >= int64(since) {
			count++
		}
	}
	return count == l.Callers || count > 0 && l.Interval > 0
}
