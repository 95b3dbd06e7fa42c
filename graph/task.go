package graph

import "time"

// Version names the machine's encodings and rules. A log replays to the same
// results only on a machine of the version that first ran it.
const Version = "graph/1"

// A Task is one unit of work. Only ID is required.
type Task struct {
	// ID is unique within the graph.
	ID string
	// After lists the ids of the task's parents.
	After []string
	// Input is handed to whoever claims the task.
	Input []byte
	// Queue is where the task waits once it is ready. Empty means DefaultQueue.
	Queue string
	// Needs lists capabilities, all of which a claimant must have.
	Needs []string
	// When says which outcomes of its parents let the task run. Empty means AllSuccess.
	When Trigger
	// Lease is how long a claim lasts without renewal. Zero means DefaultLease.
	Lease time.Duration
	// Attempts is how many claims the task may use up. Zero means DefaultAttempts.
	Attempts int
}

// What the zero values of a Task mean.
const (
	DefaultQueue    = "default"
	DefaultLease    = 30 * time.Second
	DefaultAttempts = 3
)

// AnyQueue makes a Filter admit all of the organisation's queues.
const AnyQueue = "*"

// The limits. Sizes are in bytes.
const (
	MaxName     = 255       // an id, or the name of an organisation, graph, queue or capability
	MaxInput    = 64 << 10  // a task's input
	MaxResult   = 64 << 10  // a task's result
	MaxReason   = 4 << 10   // the reason for a failure
	MaxGraph    = 1 << 30   // a graph as encoded
	MaxTasks    = 4_000_000 // tasks in a graph; one may have all others as parents
	MaxNeeds    = 64        // capabilities that one task needs
	MaxRoutes   = 1024      // distinct combinations of queue and needs in a graph
	MaxAttempts = 10_000    // attempts of one task
	MaxClaim    = 10_000    // tasks that one claim asks for
	MinLease    = 100 * time.Millisecond
	MaxLease    = 30 * 24 * time.Hour
)

// A Trigger says which outcomes of its parents let a task run. A task without
// parents is ready at once, and one whose trigger can no longer hold is skipped.
type Trigger string

// The triggers.
const (
	AllSuccess Trigger = "all_success" // every parent has succeeded
	AllDone    Trigger = "all_done"    // every parent has ended, however
	AnySuccess Trigger = "any_success" // some parent has succeeded
)

// trigger is a Trigger as stored: an index into triggers.
type trigger uint8

const (
	allSuccess trigger = iota
	allDone
	anySuccess
)

var triggers = [...]Trigger{AllSuccess, AllDone, AnySuccess}

// A State is where a task or a graph stands. A graph is Running, then Succeeded,
// Failed or Cancelled.
type State string

// The states.
const (
	Blocked   State = "blocked" // waits for its parents, or for a retry
	Ready     State = "ready"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Skipped   State = "skipped"
)

// Done reports whether s is final.
func (s State) Done() bool { return s == Succeeded || s == Failed || s == Cancelled || s == Skipped }

// status is a State as stored: an index into states. It tells the two ways of
// being blocked apart, since a parent's ending must not cut a backoff short.
type status uint8

const (
	blocked status = iota
	backingOff
	ready
	running
	succeeded
	failed
	cancelled
	skipped
)

var states = [...]State{Blocked, Blocked, Ready, Running, Succeeded, Failed, Cancelled, Skipped}

func (s status) done() bool { return s >= succeeded }
