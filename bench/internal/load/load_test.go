package load

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

func TestFiguresOfKnownCalls(t *testing.T) {
	samples := []sample{
		{0, 900 * ms},          // in the warm-up
		{900 * ms, 1100 * ms},  // ends in the window
		{1100 * ms, 1200 * ms}, // followed by the longest gap
		{1500 * ms, 1800 * ms},
		{1800 * ms, 5000 * ms}, // outlasts the window
		{2100 * ms, 2101 * ms}, // after it
	}
	want := Figures{OpsPerSecond: 30, P50: 200, P99: 3200, MaxGap: 600, Ops: 30, Seconds: 1}
	if got := (window{start: 1000 * ms, end: 2000 * ms}).figures(samples, 10); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := (window{start: 1000 * ms, end: 2000 * ms}).figures(samples[:2], 10); got.MaxGap != 900 {
		t.Errorf("silence until the end gave a gap of %v ms", got.MaxGap)
	}
}

// onFakeClock measures two callers, whose calls take as long as they are told to, for ten seconds.
func onFakeClock(t *testing.T, call func(turn int) (time.Duration, error), shortAfter time.Duration) (figures Figures, err error) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		work := Work{Callers: 2, OpsPerCall: 5, Call: func(ctx context.Context, _, turn int) error {
			takes, err := call(turn)
			select {
			case <-time.After(takes):
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}}
		figures, err = ClosedLoop(t.Context(), work, Options{
			Warmup: time.Second, Duration: 10 * time.Second, Progress: func(string) {},
			Shortage: watchSupply("memory", func() int64 {
				if time.Since(began) >= shortAfter {
					return 300 * mebibyte
				}
				return 8 << 30
			}),
		})
	})
	return figures, err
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
