package graph

import (
	"strings"
	"time"
)

// Version names the machine's encodings and rules. A log replays to the same
// results only on a machine of the version that first ran it.
const Version = "graph/1"

// Speaks reports whether the state machine of this name takes this package's operations: its name starts with "graph/".
func Speaks(machine string) bool { return strings.HasPrefix(machine, "graph/") }

// A Spec is a graph as submitted.
type Spec struct {
	// Name is "NAME" or "ORG/NAME".
	Name string
	// Tasks come in any order.
	Tasks []Task
	// Workers lists other organisations that may claim every task, and read the whole graph.
	Workers []string
	// Readers lists other organisations that may read the whole graph.
	Readers []string
}

// A Task is one unit of work. Only ID is required.
type Task struct {
	// ID is unique within the graph.
	ID string
	// After lists the ids of the task's parents.
	After []string
	// Input is handed to whoever claims the task.
	Input []byte
	// Queue is which of the owner's queues the task waits in once it is ready. Empty means DefaultQueue.
	Queue string
	// Needs lists capabilities, all of which a claimant must have. Each is "NAME",
	// which the graph's owner issues, or "ORG/NAME".
	Needs []string
	// When says which outcomes of its parents let the task run. Empty means AllSuccess.
	When Trigger
	// Lease is how long a claim lasts without renewal. Zero means DefaultLease.
	Lease time.Duration
	// Attempts is how many claims the task may use up. Zero means DefaultAttempts.
	Attempts int
	// Timeout is how long an attempt may last, however often it is renewed. Zero means no limit.
	Timeout time.Duration
	// Backoff is the wait after the first failed attempt. It doubles with each
	// further one, up to 64 times its length. Zero means DefaultBackoff.
	Backoff time.Duration
	// Delay is the wait between the task's trigger holding and its being ready.
	Delay time.Duration
	// Priority orders the ready tasks of a queue, the highest first.
	Priority int
	// Workers lists other organisations that may claim and read this task, besides the graph's.
	Workers []string
	// Readers lists other organisations that may read this task, besides the graph's.
	Readers []string
}

// What the zero values of a Task mean.
const (
	DefaultQueue    = "default"
	DefaultLease    = 30 * time.Second
	DefaultAttempts = 3
	DefaultBackoff  = time.Second
)

// AnyQueue makes a Filter admit all of the organisation's queues.
const AnyQueue = "*"

// The limits. Sizes are in bytes.
const (
	MaxName       = 255       // an id, or the name of an organisation, graph, queue or capability
	MaxInput      = 64 << 10  // a task's input
	MaxResult     = 64 << 10  // a task's result
	MaxReason     = 4 << 10   // the reason for a failure
	MaxGraph      = 1 << 30   // a graph as encoded
	MaxTasks      = 4_000_000 // tasks in a graph; one may have all others as parents
	MaxNeeds      = 64        // capabilities that one task needs
	MaxRoutes     = 4096      // distinct combinations of queue, needs, priority and sharing in a graph
	MaxShared     = 128       // organisations in one list of workers or readers
	MaxCheckpoint = 64 << 10  // a task's checkpoint
	MaxPriority   = 1000      // and its negative is the lowest
	MaxPage       = 10_000    // entries that one page is asked for
	MaxParts      = 1 << 16   // parts in which one graph is submitted
	MaxAttempts   = 10_000    // attempts of one task
	MaxClaim      = 10_000    // tasks that one claim asks for
	MinLease      = 100 * time.Millisecond
	MaxLease      = 30 * 24 * time.Hour
	MaxWait       = 365 * 24 * time.Hour // a timeout, backoff or delay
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
	Blocked   State = "blocked" // waits for its parents, its delay or a retry
	Ready     State = "ready"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Skipped   State = "skipped"
)

// Done reports whether s is an end. Only running a graph again undoes one, and never a success.
func (s State) Done() bool { return s == Succeeded || s == Failed || s == Cancelled || s == Skipped }

// status is a State as stored: an index into states. It tells the three ways of
// being blocked apart, since a parent's ending must not cut a delay or backoff short.
type status uint8

const (
	blocked status = iota
	delayed
	backingOff
	ready
	running
	succeeded
	failed
	cancelled
	skipped
)

var states = [...]State{Blocked, Blocked, Blocked, Ready, Running, Succeeded, Failed, Cancelled, Skipped}

func (s status) done() bool { return s >= succeeded }
