package load

import (
	"slices"
	"time"
)

// Figures are the outcome of one measurement. Times are in milliseconds.
type Figures struct {
	// OpsPerSecond counts the operations whose callers had their results within the window.
	OpsPerSecond float64 `json:"ops_per_s"`
	// P50 and P99 are over all calls in flight at some time in the window, so a slow one cannot hide by outlasting it.
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
	// MaxGap is the longest part of the window in which no caller had a result.
	MaxGap float64 `json:"max_gap_ms"`
	// PeakRSS is that of the whole process since [ForgetPeak], in MiB.
	PeakRSS float64 `json:"peak_rss_mb"`
	Ops     int64   `json:"ops"`
	Seconds float64 `json:"seconds"`
	// EndedEarly says why the window was shorter than asked for, if it was.
	EndedEarly string `json:"ended_early,omitempty"`
}

// A sample is one call.
type sample struct {
	start, end time.Duration
	ops        int
}

// A window is the time that counts.
type window struct {
	start, end time.Duration
	cutShort   string
}

// figures needs at least one sample that ends in the window.
func (w window) figures(samples []sample) Figures {
	var latencies, results []time.Duration
	var ops int64
	for _, s := range samples {
		if s.end <= w.start || s.start > w.end {
			continue
		}
		if latencies = append(latencies, s.end-s.start); s.end <= w.end {
			results, ops = append(results, s.end), ops+int64(s.ops)
		}
	}
	slices.Sort(latencies)
	slices.Sort(results)
	gap, last := time.Duration(0), w.start
	for _, at := range results {
		gap, last = max(gap, at-last), at
	}
	seconds := (w.end - w.start).Seconds()
	return Figures{
		OpsPerSecond: float64(ops) / seconds, Ops: ops, Seconds: seconds, EndedEarly: w.cutShort,
		P50: millis(percentile(latencies, 50)), P99: millis(percentile(latencies, 99)), MaxGap: millis(max(gap, w.end-last)),
	}
}

// percentile returns the least value that p per cent of the sorted values do not exceed.
func percentile(sorted []time.Duration, p int64) time.Duration {
	return sorted[(int64(len(sorted))*p+99)/100-1]
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
