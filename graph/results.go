package graph

import "time"

// Submitted is the result of a submit. Here and in every other result a graph is named "ORG/NAME".
type Submitted struct {
	Graph string `json:"graph"`
	Tasks int    `json:"tasks"`
	Edges int    `json:"edges"`
	// Created is false if the same graph was there already.
	Created bool `json:"created"`
	// Cursor is the start of the graph's events.
	Cursor Cursor `json:"cursor"`
}

// Claims is the result of a claim.
type Claims struct {
	Claims []Claim `json:"claims"`
}

// A Claim is the right to work on one task until its lease runs out.
type Claim struct {
	Graph string `json:"graph"`
	Task  string `json:"task"`
	// Token is higher than that of any earlier claim, and counts only for the claimant.
	Token uint64 `json:"token"`
	// Attempt counts from 1.
	Attempt int           `json:"attempt"`
	Input   []byte        `json:"input,omitempty"`
	Lease   time.Duration `json:"lease_ns"`
	// Timeout, unless zero, is how long after the claim the attempt ends, renewed or not.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// Checkpoint is the latest that an earlier attempt saved.
	Checkpoint []byte `json:"checkpoint,omitempty"`
}

// A Transition gives the state in which a complete, spawn, fail, renew, checkpoint or cancel left
// its task, or its graph if Task is empty.
type Transition struct {
	Graph string `json:"graph"`
	Task  string `json:"task,omitempty"`
	State State  `json:"state"`
}

// A Summary describes a graph.
type Summary struct {
	Graph string `json:"graph"`
	State State  `json:"state"`
	Tasks int    `json:"tasks"`
	Edges int    `json:"edges"`
	// Counts has an entry for each state that some task is in.
	Counts map[State]int `json:"counts"`
	// Failed lists the first few tasks that failed.
	Failed []string `json:"failed,omitempty"`
	// Revision starts at 1, and rises when tasks are added or spawned, or the graph is run again.
	Revision uint64 `json:"revision"`
	// Cursor lies after the graph's latest event.
	Cursor Cursor `json:"cursor"`
}

// TaskInfo describes a task.
type TaskInfo struct {
	Graph    string   `json:"graph"`
	Task     string   `json:"task"`
	State    State    `json:"state"`
	Queue    string   `json:"queue"`
	Needs    []string `json:"needs,omitempty"`
	When     Trigger  `json:"when"`
	Priority int      `json:"priority,omitempty"`
	// SpawnedBy is the task that spawned this one, and Spawned how many this one did.
	SpawnedBy string `json:"spawned_by,omitempty"`
	Spawned   int    `json:"spawned,omitempty"`
	// Attempt is how many of its Attempts have begun.
	Attempt  int `json:"attempt"`
	Attempts int `json:"attempts"`
	// Holder and Token are the agent and token of the attempt that is running or that ended the task.
	// An agent from outside the graph's organisation is named "ORG/NAME".
	Holder string `json:"holder,omitempty"`
	Token  uint64 `json:"token,omitempty"`
	// Result is set once the task has succeeded.
	Result []byte `json:"result"`
	// Reason is why the latest failed attempt failed, unless the task has succeeded since.
	Reason string `json:"reason,omitempty"`
	// WaitsFor lists a few of the Waiting parents that a blocked task waits for.
	WaitsFor []string `json:"waits_for,omitempty"`
	Waiting  int      `json:"waiting,omitempty"`
	// Remaining is what is left of the lease, of the delay, or of the wait before a retry.
	Remaining time.Duration `json:"remaining_ns,omitempty"`
	// Why says in words why a blocked, ready or skipped task is not running.
	Why string `json:"why,omitempty"`
}

// Claimable says whether a claim would get a task.
type Claimable struct {
	Any bool `json:"any"`
}

// Staged is the result of sending one part of a large graph.
type Staged struct {
	Graph string `json:"graph"`
	// Missing is how many of its parts have yet to arrive.
	Missing int `json:"missing"`
}

// Revised is the result of adding tasks to a graph, or of running it again.
type Revised struct {
	Graph string `json:"graph"`
	// Tasks is how many were added or reset. It is zero if that had been done already.
	Tasks    int    `json:"tasks"`
	Revision uint64 `json:"revision"`
	// Cursor lies just before this operation's events, or at the end of the log if it had none.
	Cursor Cursor `json:"cursor"`
}

// A Deletion is the result of deleting a graph.
type Deletion struct {
	Graph string `json:"graph"`
	// Deleted is false if there was no such graph.
	Deleted bool `json:"deleted"`
}

// A Cursor is a place in a graph's events or in a list, as opaque text that means
// the same on every validator. The empty one is the start.
type Cursor string

// An Event says that a task entered a state, or the graph if Task is empty.
type Event struct {
	// Cursor lies just after the event.
	Cursor Cursor `json:"cursor"`
	Task   string `json:"task"`
	State  State  `json:"state"`
	// Attempt is how many of the task's attempts had begun.
	Attempt int `json:"attempt"`
}

// Events is a page of a graph's events.
type Events struct {
	Graph  string  `json:"graph"`
	Events []Event `json:"events"`
	// Next is where the next page starts. It is never empty.
	Next Cursor `json:"next"`
	// Ended says that the graph has ended and that no event follows Next.
	Ended bool `json:"ended"`
}

// A Parent is a task that another waits for.
type Parent struct {
	Task  string `json:"task"`
	State State  `json:"state"`
	// Result is set if it has succeeded.
	Result []byte `json:"result"`
}

// Parents is a page of a task's parents.
type Parents struct {
	Parents []Parent `json:"parents"`
	// Next is empty on the last page. Any page may be short, or empty.
	Next Cursor `json:"next,omitempty"`
}

// GraphList is a page of graphs. Their summaries leave out Failed.
type GraphList struct { //nolint:revive // It lists graphs, as TaskList does tasks.
	Graphs []Summary `json:"graphs"`
	// Next is empty on the last page.
	Next Cursor `json:"next,omitempty"`
}

// A TaskEntry is a task in a list.
type TaskEntry struct {
	Task    string `json:"task"`
	State   State  `json:"state"`
	Queue   string `json:"queue"`
	Attempt int    `json:"attempt"`
}

// TaskList is a page of a graph's tasks.
type TaskList struct {
	Tasks []TaskEntry `json:"tasks"`
	// Next is empty on the last page. Any page may be short, or empty.
	Next Cursor `json:"next,omitempty"`
}

// Usage says how many bytes an organisation stores, and may store. A Quota of zero is no limit.
type Usage struct {
	Used  int64 `json:"used"`
	Quota int64 `json:"quota"`
}
