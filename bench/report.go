package main

import (
	"fmt"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/hotgraph/hotgraph/bench/internal/load"
)

// measured is the figures of one case.
type measured struct {
	Name string `json:"name"`
	load.Figures
}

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

// A speedReport is the result of a scenario that puts load on a cluster.
type speedReport struct {
	setting
	// Figures are those of the case that stands for the scenario.
	load.Figures
	Cases []measured `json:"cases"`
	tip
}

func (r *speedReport) text() string {
	var b strings.Builder
	b.WriteString(r.heading())
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "case\tops/s\tp50 ms\tp99 ms\tmax gap ms\tpeak RSS MB\tops\tseconds\t")
	for _, c := range r.Cases {
		fmt.Fprintf(table, "%s\t%.0f\t%.2f\t%.2f\t%.2f\t%.0f\t%d\t%.1f\t\n",
			c.Name, c.OpsPerSecond, c.P50, c.P99, c.MaxGap, c.PeakRSS, c.Ops, c.Seconds)
	}
	table.Flush()
	fmt.Fprintf(&b, "All validators agree at height %d, on digest %s.\n", r.Height, r.Digest.Short())
	return b.String() + earlyEnds(r.Cases)
}

func earlyEnds(cases []measured) string {
	var b strings.Builder
	for _, c := range cases {
		if c.EndedEarly != "" {
			fmt.Fprintf(&b, "Case %q ended early, after %.1f s: %s.\n", c.Name, c.Seconds, c.EndedEarly)
		}
	}
	return b.String()
}
