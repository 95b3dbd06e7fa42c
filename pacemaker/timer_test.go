package pacemaker

import (
	"testing"
	"time"
)

const (
	ms       = time.Millisecond
	shortest = 60 * ms
	longest  = 5 * time.Second
)

var start = time.Unix(1000, 0)

// views plays views whose QC takes round to form, and returns how many timed out first.
func views(timer *Timer, count int, round time.Duration) (failed int) {
	for range count {
		timer.Run(start, true)
		end := start.Add(round)
		if deadline := timer.Deadline(); end.After(deadline) {
			timer.Expire(deadline)
			timer.Enter(deadline, false)
			failed++
			continue
		}
		timer.Enter(end, true)
		timer.Committed()
	}
	return failed
}

func wantTimeout(t *testing.T, timer *Timer, want time.Duration) {
	t.Helper()
	if got := timer.Timeout(); got != want {
		t.Fatalf("the timeout is %v, want %v", got, want)
	}
}

func TestTimeoutFollowsTheRoundWithinItsBounds(t *testing.T) {
	timer := NewTimer(shortest, longest)
	for _, c := range []struct{ round, want time.Duration }{
		{ms, shortest}, {50 * ms, 200 * ms}, {time.Second, 4 * time.Second}, {3 * time.Second, longest}, {20 * ms, 80 * ms}, {ms, shortest},
	} {
		views(timer, 100, c.round)
		wantTimeout(t, timer, c.want)
		if failed := views(timer, 20, c.round); failed > 0 || timer.Patience() <= 0 || timer.Patience() > c.want/2 {
			t.Fatalf("with rounds of %v: %d views time out, and patience is %v", c.round, failed, timer.Patience())
		}
	}
}

func TestSlowLeadersCannotStretchTheTimeout(t *testing.T) {
	timer := NewTimer(shortest, longest)
	for range 50 {
		views(timer, 1, timer.Timeout())
		views(timer, 2, ms)
		wantTimeout(t, timer, shortest)
	}
}

func TestBackoffStartsWithTheSecondFailureAndEachCommitUndoesAStep(t *testing.T) {
	timer := NewTimer(shortest, longest)
	for _, want := range []time.Duration{shortest, 2 * shortest, 4 * shortest, 8 * shortest} {
		views(timer, 1, time.Hour)
		wantTimeout(t, timer, want)
	}
	views(timer, 1000, time.Hour)
	wantTimeout(t, timer, longest)
	timer.Enter(start, true)
	wantTimeout(t, timer, longest)
	for want := 64 * shortest; want >= shortest; want /= 2 {
		timer.Committed()
		wantTimeout(t, timer, want)
	}
}

func TestAQCAfterOurTimeoutIsAFailure(t *testing.T) {
	timer := NewTimer(shortest, longest)
	for range 2 {
		timer.Run(start, true)
		timer.Expire(timer.Deadline())
		timer.Enter(start.Add(2*shortest), true)
	}
	wantTimeout(t, timer, 2*shortest)
}

func TestTimerRunsOnlyWhileThereIsWork(t *testing.T) {
	timer := NewTimer(shortest, longest)
	for i := range 2 * roundsKept {
		now := start.Add(time.Duration(i) * time.Hour)
		timer.Run(now.Add(-time.Minute), true)
		if timer.Run(now.Add(-time.Minute), false); !timer.Deadline().IsZero() || !timer.Started().IsZero() {
			t.Fatal("it runs while idle")
		}
		timer.Run(now, true)
		if timer.Run(now.Add(ms), true); !timer.Started().Equal(now) || !timer.Deadline().Equal(now.Add(shortest)) {
			t.Fatalf("work that began at %v has until %v", now, timer.Deadline())
		}
		timer.Enter(now.Add(ms), true)
	}
}

func TestATimeoutIsSentAgainWithinASecond(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{shortest: shortest, longest: maxResend} {
		timer := NewTimer(timeout, longest)
		timer.Run(start, true)
		timer.Expire(start)
		if timer.Run(start, true); timer.Deadline().Sub(start) != want {
			t.Errorf("a timeout of %v is sent again after %v", timeout, timer.Deadline().Sub(start))
		}
	}
}

func TestQuickLeadersCannotKeepTheTimeoutTooShortForTheOthers(t *testing.T) {
	const slowRound = 20 * shortest
	for liars := 1; liars <= 3; liars++ {
		timer, succeeded := NewTimer(shortest, longest), 0
		for range 20 {
			views(timer, liars, ms)
			succeeded += liars + 1 - views(timer, liars+1, slowRound)
		}
		if succeeded == 0 {
			t.Errorf("%d leaders with quick rounds make every view of the other %d time out", liars, liars+1)
		}
	}
}
