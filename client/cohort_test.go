package client

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestQuickTasksReportTogetherAndSlowOnesHoldNobodyUp(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct{ run, reportAt [2]time.Duration }{
		"both quick": {[2]time.Duration{1 * ms, 4 * ms}, [2]time.Duration{4 * ms, 4 * ms}},
		"one slow":   {[2]time.Duration{1 * ms, time.Hour}, [2]time.Duration{10 * ms, time.Hour}},
		"both slow":  {[2]time.Duration{time.Minute, time.Hour}, [2]time.Duration{time.Minute, time.Hour}},
	} {
		synctest.Test(t, func(t *testing.T) {
			together, claimed := newCohort(2, 10*ms), time.Now()
			for i, run := range c.run {
				go func() {
					time.Sleep(run)
					together.finish()
					if got := time.Since(claimed); got != c.reportAt[i] {
						t.Errorf("%s: task %d reports at %v, want %v", name, i, got, c.reportAt[i])
					}
				}()
			}
			time.Sleep(2 * time.Hour)
		})
	}
}
