package load

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

func TestFiguresOfKnownCalls(t *testing.T) {
	samples := []sample{
		{0, 900 * ms, 10},          // in the warm-up
		{900 * ms, 1100 * ms, 10},  // ends in the window
		{1100 * ms, 1200 * ms, 10}, // followed by the longest gap
		{1500 * ms, 1800 * ms, 10},
		{1800 * ms, 5000 * ms, 10}, // outlasts the window
		{2100 * ms, 2101 * ms, 10}, // after it
	}
	want := Figures{OpsPerSecond: 30, P50: 200, P99: 3200, MaxGap: 600, Ops: 30, Seconds: 1}
	if got := (window{start: 1000 * ms, end: 2000 * ms}).figures(samples); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := (window{start: 1000 * ms, end: 2000 * ms}).figures(samples[:2]); got.MaxGap != 900 {
		t.Errorf("silence until the end gave a gap of %v ms", got.MaxGap)
	}
}

// runOnFakeClock measures two callers, whose calls take as long as they are told to, for ten seconds.
func runOnFakeClock(t *testing.T, call func(turn int) (time.Duration, error), adjust func(*Work, *Options)) (outcome Outcome, err error) {
	synctest.Test(t, func(t *testing.T) {
		work := Work{Callers: 2, Call: func(ctx context.Context, _, turn int) (int, error) {
			takes, err := call(turn)
			select {
			case <-time.After(takes):
				return 5, err
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}}
		options := Options{Warmup: time.Second, Duration: 10 * time.Second, Progress: func(string) {}, Shortage: func() string { return "" }}
		adjust(&work, &options)
		outcome, err = Run(t.Context(), work, options)
	})
	return outcome, err
}

func onFakeClock(t *testing.T, call func(turn int) (time.Duration, error), shortAfter time.Duration) (Figures, error) {
	outcome, err := runOnFakeClock(t, call, func(_ *Work, o *Options) {
		began := time.Now()
		o.Shortage = watchSupply("memory", func() int64 {
			if time.Since(began) >= shortAfter {
				return 300 * mebibyte
			}
			return 8 << 30
		})
	})
	return outcome.Figures, err
}

func steady(int) (time.Duration, error) { return 10 * ms, nil }

func TestWarmupIsLeftOut(t *testing.T) {
	got, err := onFakeClock(t, func(turn int) (time.Duration, error) {
		if turn == 0 {
			return 3001 * ms, nil
		}
		return steady(turn)
	}, time.Hour)
	want := Figures{OpsPerSecond: 1000, P50: 10, P99: 10, MaxGap: 10, Ops: 10_000, Seconds: 10, PeakRSS: got.PeakRSS}
	if err != nil || got != want || got.PeakRSS <= 0 {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestShortageEndsTheWindow(t *testing.T) {
	const reason = "only 300 MiB of memory are left"
	if got, err := onFakeClock(t, steady, 4*time.Second); err != nil || got.Seconds != 3 || got.Ops != 3000 || got.EndedEarly != reason {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := onFakeClock(t, steady, 500*ms); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("a shortage in the warm-up gave %v", err)
	}
}

func TestFailureGivesNoFigures(t *testing.T) {
	refused := errors.New("refused")
	if _, err := onFakeClock(t, func(int) (time.Duration, error) { return ms, refused }, time.Hour); !errors.Is(err, refused) {
		t.Errorf("a failed call gave %v", err)
	}
	if _, err := onFakeClock(t, func(int) (time.Duration, error) { return time.Hour, nil }, time.Hour); err == nil || !strings.Contains(err.Error(), "no result") {
		t.Errorf("a stall gave %v", err)
	}
}

func TestOpenLoopKeepsItsPace(t *testing.T) {
	got, err := runOnFakeClock(t, steady, func(w *Work, _ *Options) { w.Interval = 100 * ms })
	if err != nil || got.OpsPerSecond != 50 || got.P99 != 10 || got.MaxGap != 100 {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := runOnFakeClock(t, steady, func(w *Work, _ *Options) { w.Interval = time.Hour }); err == nil {
		t.Error("calls an hour apart were accepted")
	}
}

func TestOpenLoopCountsFromTheIntendedStart(t *testing.T) {
	// Two callers do half of what is due, so a call that ends at 6 s was due at 3 s.
	got, err := runOnFakeClock(t, steady, func(w *Work, _ *Options) { w.Interval = 2500 * time.Microsecond })
	if err != nil || got.OpsPerSecond != 1000 || got.P50 < 2990 || got.P50 > 3020 {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestFaultSplitsTheRun(t *testing.T) {
	var backAt atomic.Pointer[time.Time]
	got, err := runOnFakeClock(t, func(int) (time.Duration, error) {
		if back := backAt.Load(); back != nil {
			return max(time.Until(*back), 20*ms), nil
		}
		return 8 * ms, nil
	}, func(_ *Work, o *Options) {
		o.Warmup = 1050 * ms // so that the fault comes in the middle of a call
		o.Fault = func() error {
			backAt.Store(new(time.Now().Add(3006 * ms)))
			return nil
		}
	})
	if err != nil || got.OpsPerSecond != 1250 || got.MaxGap != 8 || got.Faulted.MaxGap != 3000 ||
		got.Recovered.OpsPerSecond != 500 || got.Recovered.MaxGap != 20 || got.AllOps <= got.Ops+got.Faulted.Ops {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestWindowWaitsForWhatIsAwaited(t *testing.T) {
	missing := errors.New("missing")
	comesAfter := func(d time.Duration) func(*Work, *Options) {
		return func(_ *Work, o *Options) {
			began := time.Now()
			o.Awaited = func() error {
				if time.Since(began) < d {
					return missing
				}
				return nil
			}
		}
	}
	if got, err := runOnFakeClock(t, steady, comesAfter(13*time.Second)); err != nil || got.Seconds != 12 {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := runOnFakeClock(t, steady, comesAfter(time.Hour)); !errors.Is(err, missing) {
		t.Errorf("what never came gave %v", err)
	}
}
