package monitor

import (
	"time"

	dto "github.com/prometheus/client_model/go"
)

// Totals returns how many operations have been applied, how many requests Commit has timed, and the sum of their times.
func (m *Metrics) Totals() (operations, requests uint64, waited time.Duration) {
	var counted, timed dto.Metric
	// Only an invalid metric fails to be written.
	_, _ = m.Operations.Write(&counted), m.Commit.histogram.Write(&timed)
	commits := timed.GetHistogram()
	return uint64(counted.GetCounter().GetValue()), commits.GetSampleCount(), time.Duration(commits.GetSampleSum() * float64(time.Second))
}
