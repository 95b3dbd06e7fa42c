package monitor

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const prefix = "hotgraph_"

// Metrics is one node's. Counting and timing cost a few atomic additions, whether or not it is registered.
type Metrics struct {
	Blocks, Requests, Operations, Busy prometheus.Counter
	Commit, Fsync, Apply, Snapshot     Timer

	counted []prometheus.Collector
	sample  func() *Sample
}

// A Timer is a histogram of durations.
type Timer struct{ histogram prometheus.Histogram }

// Since records the time that has passed.
func (t Timer) Since(began time.Time) { t.histogram.Observe(time.Since(began).Seconds()) }

// New returns metrics that call sample at each scrape. It returns nil while the node is starting.
func New(sample func() *Sample) *Metrics {
	m := &Metrics{sample: sample}
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
		m.counted = append(m.counted, c)
		return c
	}
	timer := func(name, help string, shortest time.Duration) Timer {
		const doublings = 16
		h := prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + name, Help: help, Buckets: prometheus.ExponentialBuckets(shortest.Seconds(), 2, doublings),
		})
		m.counted = append(m.counted, h)
		return Timer{h}
	}
	m.Blocks = counter("blocks_total", "Blocks applied, those of the replay at start included.")
	m.Requests = counter("requests_total", "Requests in the blocks applied, whichever member took them.")
	m.Operations = counter("operations_total", "Operations in those requests.")
	m.Busy = counter("busy_total", "Requests turned away because this member was busy or catching up.")
	m.Commit = timer("commit_seconds", "Time from taking a request to applying it.", time.Millisecond)
	m.Fsync = timer("fsync_seconds", "Time to write and sync one transaction.", 250*time.Microsecond)
	m.Apply = timer("apply_seconds", "Time to apply one block.", 125*time.Microsecond)
	m.Snapshot = timer("snapshot_seconds", "Time to write one snapshot.", 10*time.Millisecond)
	return m
}

// Register puts the metrics on a registry until undo is called. The labels let several nodes share one.
func (m *Metrics) Register(registry prometheus.Registerer, cluster, member string) (undo func(), err error) {
	registry = prometheus.WrapRegistererWith(prometheus.Labels{"cluster_id": cluster, "member": member}, registry)
	err = registry.Register(m)
	if _, twice := errors.AsType[prometheus.AlreadyRegisteredError](err); twice {
		return nil, fmt.Errorf("the registry has the metrics of %q already: close that node first", member)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot register the metrics: %w", err)
	}
	return func() { registry.Unregister(m) }, nil
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(to chan<- *prometheus.Desc) {
	for _, c := range m.counted {
		c.Describe(to)
	}
	describeSample(to)
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(to chan<- prometheus.Metric) {
	for _, c := range m.counted {
		c.Collect(to)
	}
	if s := m.sample(); s != nil {
		s.collect(to)
	}
}
