package memory

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

var note = make([]byte, 128)

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

// BenchmarkWrite sets the mean local write, while the replica stores in the background,
// against the median lone commit of an embedded client on four validators.
func BenchmarkWrite(b *testing.B) {
	net := startCluster(b)
	c := net.Nodes[0].Client(net.Admin)
	r := openOn(b, net, c)
	var commits []time.Duration
	for i := range 101 {
		commits = append(commits, timed(func() { must(c.Submit(b.Context(), fmt.Sprint("g", i), graph.Task{ID: "t", Input: note}))(b) }))
	}
	for i := 1; b.Loop(); i++ {
		err := r.Put(fmt.Sprint("key", i%1000), note)
		if err == nil && i%MaxUnanchored == 0 {
			b.StopTimer()
			err = r.Sync(b.Context())
			b.StartTimer()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(median(commits)/1e6, "commit-ms")
	b.ReportMetric(median(commits)/(float64(b.Elapsed())/float64(b.N)), "commit/write")
}

// BenchmarkGate merges 10,000 entries of three writers, who overwrite one another's keys, into a new replica.
// It then times alone all that judges them: the gate, the audit of every clock, and the test for quarantine.
// The certificate's one check is on neither side of the ratio.
func BenchmarkGate(b *testing.B) {
	w := newWorld(b)
	writers := []*node{w.node("a"), w.node("b"), w.node("c")}
	for i := range 10_000 {
		n := writers[i/10%3]
		if i%10 == 0 {
			w.check(n.pull(writers[(i/10+2)%3]))
		}
		w.check(n.write(n.key, fmt.Sprint("key", i%1000), note))
	}
	source := writers[999%3]
	w.check(source.sync())
	bundle := source.export(new(summary))

	var merging, judging time.Duration
	for b.Loop() {
		p := w.open("org0")
		merging += timed(func() { w.check(p.Merge(bundle)) })
		b.StopTimer()
		s := p.state
		merging -= timed(func() { must(s.trust.verify(source.cert.encoded))(b) })
		v, entries := must(verifyBundle(s.trust, w.id, bundle))(b), 0
		judging += timed(func() {
			w.check(gate(s.cert.Frontier, s.trust.epoch(), v.cert))
			auditClocks(w.id, v.runs)
			for _, run := range v.runs {
				for _, e := range run.entries {
					if !s.quarantined(s.registers[e.key], e) {
						entries++
					}
				}
			}
		})
		if w.check(p.Close()); entries != 10_000 {
			b.Fatalf("%d entries were merged", entries)
		}
		b.StartTimer()
	}
	b.ReportMetric(100*float64(judging)/float64(merging-judging), "gate-%")
}

// BenchmarkHistory sets the median exchange of 100 new entries, from summary to disk,
// on a history of 100,000 against that on a history of 1,000.
func BenchmarkHistory(b *testing.B) {
	exchange := func(history int) func() time.Duration {
		w := newWorld(b)
		from, to, written := w.open("a"), w.open("b"), 0
		next := func(entries int) time.Duration {
			for range entries {
				written++
				w.check(from.Put(fmt.Sprint("key", written%(history/2)), note))
			}
			from.sync()
			return timed(func() { to.pull(from) })
		}
		for written < history {
			next(1000)
		}
		return func() time.Duration { return next(100) }
	}
	short, long := exchange(1000), exchange(100_000)
	var shorts, longs []time.Duration
	for b.Loop() {
		shorts, longs = append(shorts, short()), append(longs, long())
	}
	b.ReportMetric(median(longs)/median(shorts), "long/short")
}
