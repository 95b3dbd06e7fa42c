package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A plan is a [trial.Plan] with what only hotgraph can do.
type plan struct {
	trial.Plan
	// Remote clients come over TLS, and verify a receipt for each request.
	Remote bool
	// Liar, unless empty, is how the last validator behaves.
	Liar liar.Conduct
	// Workflows, unless empty, has each call run a whole workflow out of WorkflowDir, or a generated one.
	Workflows   selection
	WorkflowDir string
}

// lone reports whether the case is about one call at a time.
func (p plan) lone() bool { return p.Callers == 1 }

// A suite is a scenario that puts load on clusters, a new one for each case.
type suite struct {
	cases []plan
	// conclude, unless nil, sets cases against one another. The first stands for the scenario unless it picks another.
	conclude       func(*speedReport)
	leastNodes     int
	readsWorkflows bool
}

// A choice is what the command line changes in a suite.
type choice struct {
	only, workflowDir string
	callers, rate     int
}

func (c *choice) define(flags *flag.FlagSet, h *harness) {
	h.clusterFlags(flags)
	flags.StringVar(&c.only, "case", "", "run only the cases of these `names`, with commas between")
	countFlag(flags, &c.callers, "concurrency", 0, 1<<16, "the `number` of calls in flight, in the cases that have more than one")
	countFlag(flags, &c.rate, "rate", 0, math.MaxInt32, "open the loop: start this `number` of operations a second, and count latency from when each was due")
}

func (s suite) define(flags *flag.FlagSet, h *harness) runner {
	var c choice
	if c.define(flags, h); s.readsWorkflows {
		flags.StringVar(&c.workflowDir, "from", "", "the `folder` of graph files (default: ../shared/workflows from the repository, or else generated graphs)")
	}
	return func(ctx context.Context) (report, error) {
		plans, err := s.plans(h, c)
		if err != nil {
			return nil, err
		}
		var results []trial.Result
		for _, p := range plans {
			more, err := h.carryOut(ctx, p)
			if err != nil {
				return nil, err
			}
			results = append(results, more...)
		}
		return s.report(h.setting(), results), nil
	}
}

// plans returns the cases as the command line wants them.
func (s suite) plans(h *harness, c choice) ([]plan, error) {
	if h.validators < s.leastNodes {
		return nil, usageError{fmt.Errorf("this scenario needs at least %d validators", s.leastNodes)}
	}
	var names []string
	for _, p := range s.cases {
		names = append(names, p.Case)
	}
	wanted := names
	if c.only != "" {
		wanted = strings.Split(c.only, ",")
	}
	if err := among(wanted, names, "case"); err != nil {
		return nil, err
	}
	var plans []plan
	for _, p := range s.cases {
		if !slices.Contains(wanted, p.Case) {
			continue
		}
		if p.Workflows != "" && c.rate > 0 {
			return nil, usageError{fmt.Errorf("--rate needs calls of one size, and the workflows of case %q differ", p.Case)}
		}
		if c.callers > 0 && !p.lone() {
			p.Callers = c.callers
		}
		p.Nodes, p.Duration, p.Rate, p.WorkflowDir = h.validators, h.duration, c.rate, c.workflowDir
		plans = append(plans, p)
	}
	return plans, nil
}

// among refuses names that are not known.
func among(names, known []string, what string) error {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return usageError{fmt.Errorf("%q is not a %s: choose from %s", name, what, strings.Join(known, ", "))}
		}
	}
	return nil
}

func (s suite) report(where setting, results []trial.Result) *speedReport {
	r := &speedReport{setting: where, Result: results[0], Cases: results}
	if s.conclude != nil {
		s.conclude(r)
	}
	if top := r.find(r.Name); top != nil {
		r.Ratio, r.RatioTo = top.Ratio, top.RatioTo
	}
	return r
}
