package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

// The reports of the state machine's results, which both the client commands and verify print.

type submitReport struct{ *graph.Submitted }

func (r submitReport) String() string {
	verdict := "committed"
	if !r.Created {
		verdict = "was committed already"
	}
	return fmt.Sprintf("graph %s %s: %s, %s", word(r.Graph), verdict, count(r.Tasks, "task"), count(r.Edges, "edge"))
}

type transitionReport struct{ *graph.Transition }

func (r transitionReport) String() string { return subject(r.Graph, r.Task) + ": " + string(r.State) }

// subject names a task, or the graph if task is empty.
func subject(name, task string) string {
	if task == "" {
		return "graph " + word(name)
	}
	return fmt.Sprintf("task %s of graph %s", word(task), word(name))
}

type graphReport struct{ *graph.Summary }

func (r graphReport) String() string {
	text := fmt.Sprintf("%s: %s", subject(r.Graph, ""), r.State) +
		detail("size", "%s, %s", count(r.Tasks, "task"), count(r.Edges, "edge")) +
		detail("tasks", "%s", countsText(r.Counts))
	for _, task := range r.Failed {
		text += detail("failed", "%s", word(task))
	}
	return text
}

func countsText(counts map[graph.State]int) string {
	var parts []string
	for _, state := range []graph.State{graph.Succeeded, graph.Failed, graph.Cancelled, graph.Skipped, graph.Running, graph.Ready, graph.Blocked} {
		if n := counts[state]; n > 0 {
			parts = append(parts, grouped(n)+" "+string(state))
		}
	}
	return strings.Join(parts, ", ")
}

type taskReport struct {
	*graph.TaskInfo
	Result       string `json:"result"`
	ResultBase64 []byte `json:"result_base64,omitempty"`
}

func newTaskReport(info *graph.TaskInfo) taskReport {
	text, binary := textAndBinary(info.Result)
	return taskReport{info, text, binary}
}

func (r taskReport) String() string {
	text := fmt.Sprintf("%s: %s", subject(r.Graph, r.Task), r.State) + detail("queue", "%s", word(r.Queue))
	if r.Attempt > 0 {
		text += detail("attempt", "%d of %d", r.Attempt, r.Attempts)
	}
	if r.Holder != "" {
		text += detail("holder", "%s, with token %d", word(r.Holder), r.Token)
	}
	if r.State == graph.Running {
		text += detail("lease", "%v left", rounded(r.Remaining))
	}
	if r.Why != "" {
		text += detail("why", "%s", r.Why) // its names are quoted
	}
	if r.Reason != "" {
		text += detail("reason", "%q", r.Reason)
	}
	if r.State == graph.Succeeded {
		text += detail("result", "%q", r.TaskInfo.Result)
	}
	return text
}

type claimsReport struct {
	Claims []claimReport `json:"claims"`
}

type claimReport struct {
	graph.Claim
	Input            string `json:"input"`
	InputBase64      []byte `json:"input_base64,omitempty"`
	Checkpoint       string `json:"checkpoint,omitempty"`
	CheckpointBase64 []byte `json:"checkpoint_base64,omitempty"`
}

func newClaimsReport(claims []graph.Claim) claimsReport {
	r := claimsReport{make([]claimReport, len(claims))}
	for i, claim := range claims {
		c := &r.Claims[i]
		c.Claim = claim
		c.Input, c.InputBase64 = textAndBinary(claim.Input)
		c.Checkpoint, c.CheckpointBase64 = textAndBinary(claim.Checkpoint)
	}
	return r
}

func (r claimsReport) String() string {
	if len(r.Claims) == 0 {
		return "no task is ready"
	}
	lines := make([]string, len(r.Claims))
	for i, c := range r.Claims {
		lines[i] = fmt.Sprintf("%s: token %d, attempt %d, lease %v", subject(c.Graph, c.Task), c.Token, c.Attempt, c.Lease.Round(time.Millisecond))
		if c.Input != "" {
			lines[i] += ", input " + strconv.Quote(string(c.Claim.Input))
		}
	}
	return strings.Join(lines, "\n")
}
