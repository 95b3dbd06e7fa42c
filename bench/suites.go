package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

const (
	bulkTasks   = 100 // in a graph
	bulkCallers = 384
	// Each of these has up to thousands of completions in flight.
	workflowCallers = 192
	// A call over long links takes longer, so it takes more of them to fill the links.
	wanCallers = 768
	wanDelay   = 50 * time.Millisecond
	wanUplink  = 100_000_000
)

var bulk = suite{
	cases: []plan{bulkCase("embedded"), {Plan: bulkCase("remote").Plan, Remote: true}},
	conclude: func(r *speedReport) {
		r.relate("remote", "embedded", "the embedded rate", rate)
		if r.Name == "embedded" && r.HeapPerOp > 0 {
			r.TaskOverhead = r.HeapPerOp - trial.PayloadBytes - float64(len(taskID(0)))
		}
	},
}

var single = suite{
	cases: []plan{{Plan: trial.Plan{Case: "agents", Callers: 1000, Commands: 1, Signed: true}}},
}

var latency = suite{
	cases: []plan{loneCase("embedded"), {Plan: loneCase("remote").Plan, Remote: true}},
}

var workflows = suite{
	readsWorkflows: true,
	cases: []plan{
		{Plan: trial.Plan{Case: "mixed", Callers: workflowCallers}, Workflows: allWorkflows},
		{Plan: trial.Plan{Case: "montage", Callers: 1}, Workflows: montageAlone},
		loneCase("lone"), bulkCase("bulk"), // not straight after a large case, whose memory would speed it up
	},
	conclude: func(r *speedReport) {
		r.relate("mixed", "bulk", "the rate of bulk", rate)
		r.relate("montage", "lone", "a lone commit's time", median)
	},
}

var crash = suite{
	leastNodes: 4,
	cases:      []plan{{Plan: trial.Plan{Case: "crash", Callers: bulkCallers, Commands: bulkTasks, Crash: true}}},
	conclude: func(r *speedReport) {
		r.relate("recovered", "healthy", "the healthy rate", rate)
		r.Result = *r.find("recovered")
		r.MaxGap = r.find("killed").MaxGap
	},
}

var byzantine = suite{
	leastNodes: 4,
	cases:      []plan{liarCase(liar.Healthy), liarCase(liar.Equivocates), liarCase(liar.Withholds), liarCase(liar.Slow)},
	conclude: func(r *speedReport) {
		var lying []trial.Result
		for i, c := range r.Cases {
			if c.Name != string(liar.Healthy) {
				r.relate(c.Name, string(liar.Healthy), "the healthy rate", rate)
				lying = append(lying, r.Cases[i])
			}
		}
		if len(lying) > 0 {
			r.Result = slices.MinFunc(lying, func(a, b trial.Result) int { return cmp.Compare(rate(a), rate(b)) })
		}
	},
}

var wideArea = suite{
	leastNodes: 2,
	cases: []plan{
		{Plan: trial.Plan{Case: "lone", Callers: 1, Commands: 1, Delay: wanDelay}},
		{Plan: trial.Plan{Case: "bulk", Callers: wanCallers, Commands: bulkTasks, Delay: wanDelay}},
		{Plan: trial.Plan{Case: "capped", Callers: wanCallers, Commands: bulkTasks, Delay: wanDelay, Uplink: wanUplink}},
	},
	conclude: func(r *speedReport) {
		if c := r.find("capped"); c != nil {
			// Each payload must reach all other nodes, and at best all uplinks share that evenly.
			allowed := float64(r.Validators) * wanUplink / 8 / float64((r.Validators-1)*trial.PayloadBytes)
			c.Ratio, c.RatioTo = c.OpsPerSecond/allowed, "what the uplinks allow"
		}
	},
}

func bulkCase(name string) plan {
	return plan{Plan: trial.Plan{Case: name, Callers: bulkCallers, Commands: bulkTasks}}
}

func loneCase(name string) plan { return plan{Plan: trial.Plan{Case: name, Callers: 1, Commands: 1}} }

func liarCase(conduct liar.Conduct) plan {
	return plan{Plan: bulkCase(string(conduct)).Plan, Liar: conduct}
}
