package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A setting says what was measured, and on what.
type setting struct {
	Scenario   string `json:"scenario"`
	Validators int    `json:"validators"`
	Cores      int    `json:"cores"`
}

func (h *harness) setting() setting { return setting{h.scenario, h.validators, runtime.GOMAXPROCS(0)} }

func (s setting) heading() string {
	return fmt.Sprintf("%s (validators: %d, cores: %d)\n", s.Scenario, s.Validators, s.Cores)
}

// A speedReport is the result of a suite, on one system.
type speedReport struct {
	setting
	// Result is that of the case that stands for the scenario.
	trial.Result
	// TaskOverhead is what a validator keeps on the heap for a live task, beyond its id and input.
	TaskOverhead float64        `json:"bytes_per_live_task,omitempty"`
	Cases        []trial.Result `json:"cases"`
}

// find returns nil for a case that was not run.
func (r *speedReport) find(name string) *trial.Result {
	if i := slices.IndexFunc(r.Cases, func(c trial.Result) bool { return c.Name == name }); i >= 0 {
		return &r.Cases[i]
	}
	return nil
}

func rate(r trial.Result) float64   { return r.OpsPerSecond }
func median(r trial.Result) float64 { return r.P50 }

// relate sets a figure of one case against that of another, if both were run.
func (r *speedReport) relate(name, base, label string, figure func(trial.Result) float64) {
	if c, b := r.find(name), r.find(base); c != nil && b != nil {
		c.Ratio, c.RatioTo = figure(*c)/figure(*b), label
	}
}

// columns are those of every table of cases, in text and on a page.
var columns = []string{"case", "callers", "ops/s", "p50 ms", "p99 ms", "max gap ms", "peak RSS MB", "peak B/op", "seconds"}

func cells(c trial.Result) []string {
	perOp := "-"
	if c.PeakPerOp > 0 {
		perOp = fmt.Sprintf("%.0f", c.PeakPerOp)
	}
	return strings.Split(fmt.Sprintf("%s\t%d\t%.0f\t%.2f\t%.2f\t%.2f\t%.0f\t%s\t%.1f",
		c.Name, c.Callers, c.OpsPerSecond, c.P50, c.P99, c.MaxGap, c.PeakRSS, perOp, c.Seconds), "\t")
}

func table(rows [][]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t")+"\t")
	}
	w.Flush()
	return b.String()
}

func (r *speedReport) text() string {
	rows := [][]string{columns}
	for _, c := range r.Cases {
		rows = append(rows, cells(c))
	}
	return r.heading() + table(rows) + r.remarks() + "After each case, the sound validators agreed on one digest.\n"
}

// remarks are what the table has no column for, a line each.
func (r *speedReport) remarks() string {
	var b strings.Builder
	for _, c := range r.Cases {
		if c.RatioTo != "" {
			fmt.Fprintf(&b, "Case %q: %.2f × %s.\n", c.Name, c.Ratio, c.RatioTo)
		}
		if c.Lies > 0 {
			fmt.Fprintf(&b, "Case %q: the liar forged, withheld or delayed %d messages.\n", c.Name, c.Lies)
		}
		if c.Tuning != "" && c.Name == r.Name || c.Tuning != r.Tuning {
			fmt.Fprintf(&b, "Case %q: tuned as %s.\n", c.Name, c.Tuning)
		}
	}
	if r.TaskOverhead != 0 {
		fmt.Fprintf(&b, "A validator keeps %.0f bytes for a live task, beyond its id and input.\n", r.TaskOverhead)
	}
	return b.String() + caveats(r.Cases)
}

// caveats say which figures should not be taken at face value.
func caveats(cases []trial.Result) string {
	var b strings.Builder
	for _, c := range cases {
		if c.EndedEarly != "" {
			fmt.Fprintf(&b, "Case %q ended early, after %.1f s: %s.\n", c.Name, c.Seconds, c.EndedEarly)
		}
		if c.Elsewhere > 0 {
			fmt.Fprintf(&b, "Case %q ran %d validators in other processes, which had no embedded callers, and whose memory is left out.\n", c.Name, c.Elsewhere)
		}
		// Results come in bursts, a block or a transaction at a time.
		if rounds := c.Seconds * 1000 / c.P50; rounds < 10 {
			fmt.Fprintf(&b, "Case %q was only %.1f calls long, so its rate is rough: raise --duration.\n", c.Name, rounds)
		}
		if c.OpsPerSecond < 0.9*float64(c.Offered) {
			fmt.Fprintf(&b, "Case %q fell behind the %d ops/s offered, so its latency grows with --duration.\n", c.Name, c.Offered)
		}
	}
	return b.String()
}
