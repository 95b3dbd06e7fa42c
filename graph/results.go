package graph

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// Every result starts with its kind.
const (
	kindRefusal byte = iota + 1
	kindSubmitted
	kindClaims
	kindTransition
	kindSummary
	kindTaskInfo
	kindClaimable
)

// Submitted is the result of a submit. Here and in every other result a graph is named "ORG/NAME".
type Submitted struct {
	Graph string `json:"graph"`
	Tasks int    `json:"tasks"`
	Edges int    `json:"edges"`
	// Created is false if the same graph was there already.
	Created bool `json:"created"`
}

// Claims is the result of a claim.
type Claims struct {
	Claims []Claim `json:"claims"`
}

// A Claim is the right to work on one task until its lease runs out.
type Claim struct {
	Graph string `json:"graph"`
	Task  string `json:"task"`
	// Token is higher than that of any earlier claim, and counts only with the claimant's key.
	Token uint64 `json:"token"`
	// Attempt counts from 1.
	Attempt int           `json:"attempt"`
	Input   []byte        `json:"input,omitempty"`
	Lease   time.Duration `json:"lease_ns"`
}

// A Transition gives the state in which a complete, fail, renew or cancel left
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
}

// TaskInfo describes a task.
type TaskInfo struct {
	Graph string   `json:"graph"`
	Task  string   `json:"task"`
	State State    `json:"state"`
	Queue string   `json:"queue"`
	Needs []string `json:"needs,omitempty"`
	When  Trigger  `json:"when"`
	// Attempt is how many of its Attempts have begun.
	Attempt  int `json:"attempt"`
	Attempts int `json:"attempts"`
	// Holder and Token are the agent and token of the attempt that is running or that ended the task.
	Holder string `json:"holder,omitempty"`
	Token  uint64 `json:"token,omitempty"`
	// Result is set once the task has succeeded.
	Result []byte `json:"result"`
	// Reason is why the latest failed attempt failed, unless the task has succeeded since.
	Reason string `json:"reason,omitempty"`
	// WaitsFor lists the first few of the Waiting parents that a blocked task waits for.
	WaitsFor []string `json:"waits_for,omitempty"`
	Waiting  int      `json:"waiting,omitempty"`
	// Remaining is what is left of the lease, or of the wait before a retry.
	Remaining time.Duration `json:"remaining_ns,omitempty"`
	// Why says in words why a blocked, ready or skipped task is not running.
	Why string `json:"why,omitempty"`
}

// Claimable says whether a claim would get a task.
type Claimable struct {
	Any bool `json:"any"`
}

// maxListed bounds Summary.Failed and TaskInfo.WaitsFor.
const maxListed = 10

// DecodeResult returns a [*Submitted], [*Claims], [*Transition], [*Summary], [*TaskInfo]
// or [*Claimable], whose inputs and results share b's memory. A refusal is returned
// as an error of type [*Error]; any other error means that b is not a result.
func DecodeResult(b []byte) (any, error) {
	var result any
	var no *refusal
	r := wire.NewReader(b)
	switch kind := r.Byte(); kind {
	case kindRefusal:
		no = readRefusal(r)
	case kindSubmitted:
		result = &Submitted{Graph: readString(r), Tasks: r.Int(MaxTasks), Edges: r.Int(MaxGraph), Created: r.Bool()}
	case kindClaims:
		result = readClaims(r)
	case kindTransition:
		result = &Transition{Graph: readString(r), Task: readString(r), State: states[readStatus(r)]}
	case kindSummary:
		result = readSummary(r)
	case kindTaskInfo:
		result = readTaskInfo(r)
	case kindClaimable:
		result = &Claimable{Any: r.Bool()}
	default:
		r.Failf("%s has no result of kind %d", Version, kind)
	}
	if err := r.Done(); err != nil {
		return nil, fmt.Errorf("result is %w", err)
	}
	if no != nil {
		return nil, no.explain()
	}
	return result, nil
}

// readClaims reads the claims behind their number, which takes two bytes so that
// it can be filled in last.
func readClaims(r *wire.Reader) *Claims {
	const minClaimSize = 6
	n := int(r.Byte())<<8 | int(r.Byte())
	if n > MaxClaim || n > r.Len()/minClaimSize {
		r.Failf("%d claims in %d bytes", n, r.Len())
		return nil
	}
	claims, graph := make([]Claim, n), ""
	for i := range claims {
		if name := r.Bytes(); string(name) != graph {
			graph = string(name)
		}
		claims[i] = Claim{
			Graph: graph, Task: readString(r), Token: r.Uint(), Attempt: r.Int(MaxAttempts),
			Lease: readDuration(r), Input: r.Bytes(),
		}
	}
	return &Claims{Claims: claims}
}

func readSummary(r *wire.Reader) *Summary {
	s := &Summary{Graph: readString(r), State: states[readStatus(r)], Edges: r.Int(MaxGraph), Counts: map[State]int{}}
	for _, state := range states {
		if n := r.Int(MaxTasks); n > 0 {
			s.Counts[state] += n
			s.Tasks += n
		}
	}
	s.Failed = readStrings(r, maxListed)
	return s
}

func readTaskInfo(r *wire.Reader) *TaskInfo {
	graph, task, status := readString(r), readString(r), readStatus(r)
	t := &TaskInfo{
		Graph: graph, Task: task, State: states[status],
		Queue: readString(r), Needs: readStrings(r, MaxNeeds), When: triggers[r.Int(len(triggers)-1)],
		Attempt: r.Int(MaxAttempts), Attempts: r.Int(MaxAttempts),
		Holder: readString(r), Token: r.Uint(), Remaining: readDuration(r),
	}
	switch expired, output := r.Bool(), r.Bytes(); {
	case status == succeeded:
		t.Result = output
	case expired:
		t.Reason = "the lease expired"
	default:
		t.Reason = string(output)
	}
	total, listed := r.Int(MaxTasks), readStrings(r, maxListed)
	parents := strings.Join(quoteAll(listed, int64(total)), ", ")
	switch status {
	case blocked:
		t.Waiting, t.WaitsFor, t.Why = total, listed, "waits for "+parents
		if t.When == AnySuccess {
			t.Why = "waits for the success of one of " + parents
		}
	case backingOff:
		t.Why = fmt.Sprintf("attempt %d of %d failed; the next may start in %v", t.Attempt, t.Attempts, t.Remaining.Round(time.Millisecond))
	case ready:
		t.Why = fmt.Sprintf("waits for a worker on queue %q", t.Queue)
		if len(t.Needs) > 0 {
			t.Why += " that has " + strings.Join(quoteAll(t.Needs, 0), ", ")
		}
	case skipped:
		t.Why = parents + " did not succeed"
	}
	return t
}

func readString(r *wire.Reader) string { return string(r.Bytes()) }

func readStatus(r *wire.Reader) status { return status(r.Int(len(states) - 1)) }

func readDuration(r *wire.Reader) time.Duration { return time.Duration(min(r.Uint(), math.MaxInt64)) }

func appendStrings(b []byte, list []string) []byte {
	b = wire.AppendInt(b, len(list))
	for _, s := range list {
		b = wire.AppendBytes(b, s)
	}
	return b
}

func readStrings(r *wire.Reader, limit int) (list []string) {
	for range r.Count(limit, 1) {
		list = append(list, readString(r))
	}
	return list
}
