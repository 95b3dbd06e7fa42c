package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

const (
	// A probe lasts this fraction of a case.
	probeShare = 4
	// Each level of concurrency is this many times the one below.
	levelStep = 4
)

// A tuner finds a system's best settings for one case, in short closed-loop probes.
// The case is then run afresh, so that the luckiest probe is not taken for the usual.
type tuner struct {
	entrant
	sweep bool // also try other numbers of callers
	say   func(string)

	probes []trial.Result
	best   plan
	score  float64
}

// tune tries each tuning, and then the best at other levels of concurrency.
func (t *tuner) tune(ctx context.Context, p plan) (plan, error) {
	if p.Tuning = t.Tunings[0]; len(t.Tunings) == 1 && !t.sweep {
		return p, nil
	}
	var failures []error
	for _, tuning := range t.Tunings {
		p.Tuning = tuning
		failures = append(failures, t.probe(ctx, p))
	}
	if len(t.probes) == 0 {
		return p, errors.Join(failures...)
	}
	if t.sweep {
		usual := p.Callers
		for _, callers := range []int{usual / levelStep / levelStep, usual / levelStep, usual * levelStep} {
			p = t.best
			p.Callers = max(callers, 1)
			_ = t.probe(ctx, p) // it has been told, and there is a level that works
		}
	}
	return t.best, context.Cause(ctx)
}

// probe passes over settings under which the system fails.
func (t *tuner) probe(ctx context.Context, p plan) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.say(fmt.Sprintf("%s: probing with %s, callers: %d", p.Case, cmp.Or(p.Tuning, "its defaults"), p.Callers))
	short := p
	short.Duration, short.Rate = p.Duration/probeShare, 0
	results, err := t.run(ctx, short)
	if err != nil {
		t.say(fmt.Sprintf("that probe failed: %v", err))
		return err
	}
	r := results[0]
	// Results come in bursts, and one more in a short window must not win: callers cannot go faster than their latency lets them.
	score := min(r.OpsPerSecond, float64(p.Callers*p.Commands)*1000/r.P50)
	if p.lone() {
		score = 1 / r.P50
	}
	if t.probes = append(t.probes, r); score > t.score {
		t.best, t.score = p, score
	}
	t.say(fmt.Sprintf("that gave %.0f ops/s, p50 %.2f ms", r.OpsPerSecond, r.P50))
	return nil
}
