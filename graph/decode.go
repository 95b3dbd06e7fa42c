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
