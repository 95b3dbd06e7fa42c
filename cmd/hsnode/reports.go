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

type stagedReport struct{ *graph.Staged }

func (r stagedReport) String() string {
	return fmt.Sprintf("graph %s: a part has arrived, with %s to come", word(r.Graph), grouped(r.Missing))
}

type revisedReport struct {
	*graph.Revised
	verb string // what was done to the tasks
}

func (r revisedReport) String() string {
	if r.Tasks == 0 {
		return fmt.Sprintf("graph %s: those tasks were %s already, revision %d", word(r.Graph), r.verb, r.Revision)
	}
	return fmt.Sprintf("graph %s: %s %s, revision %d", word(r.Graph), count(r.Tasks, "task"), r.verb, r.Revision)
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
		detail("tasks", "%s", countsText(r.Counts)) +
		detail("revision", "%d", r.Revision)
	for _, task := range r.Failed {
		text += detail("failed", "%s", word(task))
	}
	return text
}

var (
	graphStates = []graph.State{graph.Succeeded, graph.Failed, graph.Cancelled, graph.Running}
	taskStates  = []graph.State{graph.Succeeded, graph.Failed, graph.Cancelled, graph.Skipped, graph.Running, graph.Ready, graph.Blocked}
)

func countsText(counts map[graph.State]int) string {
	var parts []string
	for _, state := range taskStates {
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
	if len(r.Needs) > 0 {
		text += detail("needs", "%s", words(r.Needs))
	}
	if r.When != graph.AllSuccess {
		text += detail("when", "%s", r.When)
	}
	if r.Priority != 0 {
		text += detail("priority", "%d", r.Priority)
	}
	if r.SpawnedBy != "" {
		text += detail("spawner", "%s", word(r.SpawnedBy))
	}
	if r.Spawned > 0 {
		text += detail("spawned", "%s", count(r.Spawned, "task"))
	}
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
		if c.Timeout > 0 {
			lines[i] += fmt.Sprintf(", timeout %v", c.Timeout)
		}
		if c.Checkpoint != "" {
			lines[i] += ", checkpoint " + strconv.Quote(string(c.Claim.Checkpoint))
		}
		if c.Input != "" {
			lines[i] += ", input " + strconv.Quote(string(c.Claim.Input))
		}
	}
	return strings.Join(lines, "\n")
}

type claimableReport struct{ *graph.Claimable }

func (r claimableReport) String() string {
	if r.Any {
		return "a claim would get a task"
	}
	return "a claim would get no task"
}

type parentsReport struct {
	Parents []parentReport `json:"parents"`
	Next    graph.Cursor   `json:"next,omitempty"`
}

type parentReport struct {
	graph.Parent
	Result       string `json:"result"`
	ResultBase64 []byte `json:"result_base64,omitempty"`
}

func newParentsReport(page *graph.Parents) parentsReport {
	r := parentsReport{make([]parentReport, len(page.Parents)), page.Next}
	for i, parent := range page.Parents {
		text, binary := textAndBinary(parent.Result)
		r.Parents[i] = parentReport{parent, text, binary}
	}
	return r
}

func (r parentsReport) String() string {
	return table("no parents", "PARENT\tSTATE\tRESULT", r.Parents, func(p parentReport) string {
		result := "-"
		if p.State == graph.Succeeded {
			result = strconv.Quote(string(p.Parent.Result))
		}
		return fmt.Sprintf("%s\t%s\t%s", word(p.Task), p.State, result)
	})
}

type graphsReport struct{ *graph.GraphList }

func (r graphsReport) String() string {
	return table("no graphs", "GRAPH\tSTATE\tREVISION\tTASKS", r.Graphs, func(g graph.Summary) string {
		return fmt.Sprintf("%s\t%s\t%d\t%s", word(g.Graph), g.State, g.Revision, countsText(g.Counts))
	})
}

type tasksReport struct{ *graph.TaskList }

func (r tasksReport) String() string {
	return table("no tasks", "TASK\tSTATE\tQUEUE\tATTEMPT", r.Tasks, func(t graph.TaskEntry) string {
		return fmt.Sprintf("%s\t%s\t%s\t%d", word(t.Task), t.State, word(t.Queue), t.Attempt)
	})
}

type eventReport struct{ graph.Event }

func (r eventReport) String() string {
	text := fmt.Sprintf("%s  %-9s  ", word(string(r.Cursor)), r.State)
	switch {
	case r.Task == "":
		return text + "the graph"
	case r.Attempt > 0:
		return fmt.Sprintf("%stask %s, attempt %d", text, word(r.Task), r.Attempt)
	}
	return text + "task " + word(r.Task)
}

type eventsReport struct{ *graph.Events }

func (r eventsReport) String() string {
	lines := []string{fmt.Sprintf("graph %s: %s", word(r.Graph), count(len(r.Events.Events), "event"))}
	for _, event := range r.Events.Events {
		lines = append(lines, eventReport{event}.String())
	}
	return strings.Join(lines, "\n  ")
}

type usageReport struct{ *graph.Usage }

func (r usageReport) String() string {
	if r.Quota == 0 {
		return fmt.Sprintf("graphs take %s bytes, with no quota", grouped(r.Used))
	}
	return fmt.Sprintf("graphs take %s of the quota's %s bytes (%.1f%%)", grouped(r.Used), grouped(r.Quota), 100*float64(r.Used)/float64(r.Quota))
}
