package pacemaker

import (
	"slices"
	"time"
)

const (
	// roundsKept is how many rounds the median is over. Fewer than a third of the
	// leaders lie, so leading slowly cannot stretch the timeout.
	roundsKept = 15
	// slack is how many usual rounds a view may take.
	slack = 4
	// maxResend is the longest wait before a timeout is sent again.
	maxResend = time.Second
)

// A Timer says when a view has lasted too long. It runs only while there is work.
type Timer struct {
	shortest, longest time.Duration

	rounds   []time.Duration
	median   time.Duration
	failures int       // views that timed out, less one for each commit since
	started  time.Time // zero while idle
	deadline time.Time
	expired  bool
}

// NewTimer returns a timer whose timeout stays between shortest and longest.
func NewTimer(shortest, longest time.Duration) *Timer {
	return &Timer{shortest: shortest, longest: longest}
}

// Timeout returns how long the current view may last. One failure is usually a
// dead leader and not a slow network, so doubling starts with the second.
func (t *Timer) Timeout() time.Duration {
	timeout := max(t.shortest, slack*t.median)
	for i := 1; i < t.failures && timeout < t.longest; i++ {
		timeout *= 2
	}
	return min(timeout, t.longest)
}

// Patience returns how long a message that is already on its way may take.
func (t *Timer) Patience() time.Duration { return max(t.shortest/6, t.median/2) }

// Round returns how long a view usually lasts, or zero before a few have.
func (t *Timer) Round() time.Duration { return t.median }

// Enter starts a new view. certified says that the old one ended with a QC.
func (t *Timer) Enter(now time.Time, certified bool) {
	if certified && !t.started.IsZero() {
		t.measure(now.Sub(t.started))
	}
	if (!certified || t.expired) && t.Timeout() < t.longest {
		t.failures++
	}
	t.started, t.deadline, t.expired = time.Time{}, time.Time{}, false
}

func (t *Timer) measure(round time.Duration) {
	if len(t.rounds) == 0 {
		// Start from quick rounds, so that the wait for peers to come up is not taken for the usual.
		t.rounds = make([]time.Duration, roundsKept)
	}
	t.rounds = append(t.rounds[1:], round)
	t.median = slices.Sorted(slices.Values(t.rounds))[roundsKept/2]
}

// Committed undoes one step of the backoff. A QC alone does not, since validators that had timed out
// cannot commit it. Undoing all would let liars, with quick rounds, keep the timeout too short for everyone else.
func (t *Timer) Committed() { t.failures = max(0, t.failures-1) }

// Run starts the timer, or stops it if there is no work.
func (t *Timer) Run(now time.Time, work bool) {
	switch {
	case !work:
		t.started, t.deadline = time.Time{}, time.Time{}
	case t.started.IsZero():
		t.started, t.deadline = now, now.Add(t.Timeout())
	}
}

// Started returns when the work of this view began, or zero while idle.
func (t *Timer) Started() time.Time { return t.started }

// Deadline returns when to time out, or to send the timeout again. It is zero while idle.
func (t *Timer) Deadline() time.Time { return t.deadline }

// Expire notes that a timeout was sent.
func (t *Timer) Expire(now time.Time) {
	t.expired, t.deadline = true, now.Add(min(t.Timeout(), maxResend))
}
