package main

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A comparison holds each system's entry under its name.
type comparison map[string]*entry

// An entry is one system's report, and how its settings were chosen.
type entry struct {
	*speedReport
	Version   string `json:"version,omitempty"`
	Byzantine bool   `json:"tolerates_lies"`
	// Probes are the short runs behind the choice, by case.
	Probes map[string][]trial.Result `json:"probes,omitempty"`
}

// inOrder yields the entries in the order of systems.
func (c comparison) inOrder() iter.Seq2[string, *entry] {
	return func(yield func(string, *entry) bool) {
		for _, name := range systems {
			if c[name] != nil && !yield(name, c[name]) {
				return
			}
		}
	}
}

func (c comparison) heading() (heading string) {
	for _, e := range c.inOrder() {
		return fmt.Sprintf("compare %s (cores: %d)", e.Scenario, e.Cores)
	}
	return "compare"
}

func (c comparison) rows() [][]string {
	rows := [][]string{slices.Concat([]string{"system", "nodes"}, columns)}
	for name, e := range c.inOrder() {
		for _, result := range e.Cases {
			rows = append(rows, slices.Concat([]string{name, fmt.Sprint(e.Validators)}, cells(result)))
		}
	}
	return rows
}

// remarks set hotgraph against each other system, and say what is not alike.
func (c comparison) remarks() (lines []string) {
	for name, e := range c.inOrder() {
		if us := c[ours]; us != nil && name != ours {
			for _, mine := range us.Cases {
				theirs := e.find(mine.Name)
				if mine.Name == "remote" {
					theirs = e.find("embedded")
				}
				if theirs != nil {
					lines = append(lines, fmt.Sprintf("hotgraph, case %q, against %s %s: %.2f × the rate, %.2f × the p50, %.2f × the longest gap.",
						mine.Name, name, e.Version, mine.OpsPerSecond/theirs.OpsPerSecond, mine.P50/theirs.P50, mine.MaxGap/theirs.MaxGap))
				}
			}
		}
		for remark := range strings.Lines(e.remarks()) {
			lines = append(lines, name+": "+strings.TrimSpace(remark))
		}
		if !e.Byzantine {
			lines = append(lines, name+": It tolerates only crashes, and its answers cannot be proved to others.")
		}
	}
	return lines
}

func (c comparison) text() string {
	return c.heading() + "\n" + table(c.rows()) + strings.Join(append(c.remarks(), ""), "\n")
}
