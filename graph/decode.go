package graph

import (
	"fmt"
	"math"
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
	kindStaged
	kindRevised
	kindEvents
	kindParents
	kindGraphList
	kindTaskList
	kindUsage
	kindDeletion
	kindOutline
)

// maxListed bounds Summary.Failed and TaskInfo.WaitsFor.
const maxListed = 10

// DecodeResult returns a pointer to the type that the operation's constructor names.
// Inputs, checkpoints and results in it share b's memory. A refusal is returned
// as an error of type [*Error]; any other error means that b is not a result.
func DecodeResult(b []byte) (any, error) {
	var result any
	var no *refusal
	r := wire.NewReader(b)
	switch kind := r.Byte(); kind {
	case kindRefusal:
		no = readRefusal(r)
	case kindSubmitted:
		at := readMark(r)
		result = &Submitted{Graph: at.graph, Cursor: at.cursor(), Tasks: r.Int(MaxTasks), Edges: r.Int(MaxGraph), Created: r.Bool()}
	case kindClaims:
		result = readClaims(r)
	case kindTransition:
		result = &Transition{Graph: readString(r), Task: readString(r), State: states[readStatus(r)]}
	case kindSummary:
		result = new(readSummary(r))
	case kindTaskInfo:
		result = readTaskInfo(r)
	case kindClaimable:
		result = &Claimable{Any: r.Bool()}
	case kindStaged:
		result = &Staged{Graph: readString(r), Missing: r.Int(MaxParts)}
	case kindRevised:
		at := readMark(r)
		result = &Revised{Graph: at.graph, Cursor: at.cursor(), Tasks: r.Int(MaxTasks), Revision: r.Uint()}
	case kindEvents:
		result = readEvents(r)
	case kindParents:
		result = &Parents{Parents: readPage(r, 3, readParent), Next: Cursor(r.Bytes())}
	case kindGraphList:
		result = &GraphList{Graphs: readPage(r, 16, readSummary), Next: Cursor(r.Bytes())}
	case kindTaskList:
		result = &TaskList{Tasks: readPage(r, 4, readTaskEntry), Next: Cursor(r.Bytes())}
	case kindUsage:
		result = &Usage{Used: int64(r.Uint()), Quota: int64(r.Uint())}
	case kindDeletion:
		result = &Deletion{Graph: readString(r), Deleted: r.Bool()}
	case kindOutline:
		result = &Outline{Entries: readPage(r, 4, readVertex), Next: Cursor(r.Bytes())}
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

// readPage reads entries of at least entrySize bytes behind their number, which
// takes two bytes so that it can be filled in last.
func readPage[T any](r *wire.Reader, entrySize int, read func(*wire.Reader) T) []T {
	n := int(r.Byte())<<8 | int(r.Byte())
	if n > max(MaxClaim, MaxPage) || n > r.Len()/entrySize {
		r.Failf("%d entries in %d bytes", n, r.Len())
		return nil
	}
	entries := make([]T, n)
	for i := range entries {
		entries[i] = read(r)
	}
	return entries
}

func readClaims(r *wire.Reader) *Claims {
	var graph string
	return &Claims{Claims: readPage(r, 8, func(r *wire.Reader) Claim {
		if name := r.Bytes(); string(name) != graph {
			graph = string(name)
		}
		return Claim{
			Graph: graph, Task: readString(r), Token: r.Uint(), Attempt: r.Int(MaxAttempts),
			Lease: readDuration(r), Timeout: readDuration(r), Input: r.Bytes(), Checkpoint: readOptional(r),
		}
	})}
}

func readSummary(r *wire.Reader) Summary {
	at := readMark(r)
	s := Summary{
		Graph: at.graph, Cursor: at.cursor(), State: states[readStatus(r)],
		Revision: r.Uint(), Edges: r.Int(MaxGraph), Counts: map[State]int{},
	}
	for _, state := range states {
		if n := r.Int(MaxTasks); n > 0 {
			s.Counts[state] += n
			s.Tasks += n
		}
	}
	s.Failed = readStrings(r, maxListed)
	return s
}

func readEvents(r *wire.Reader) *Events {
	at := readMark(r)
	prefix := at.prefix()
	events := readPage(r, 3, func(r *wire.Reader) Event {
		at.position++
		return Event{Cursor: cursorAt(prefix, at.position), Task: readString(r), State: states[readStatus(r)], Attempt: r.Int(MaxAttempts)}
	})
	return &Events{Graph: at.graph, Events: events, Next: at.cursor(), Ended: r.Bool()}
}

func readParent(r *wire.Reader) Parent {
	return Parent{Task: readString(r), State: states[readStatus(r)], Result: readOptional(r)}
}

func readTaskEntry(r *wire.Reader) TaskEntry {
	return TaskEntry{Task: readString(r), State: states[readStatus(r)], Queue: readString(r), Attempt: r.Int(MaxAttempts)}
}

// readOptional returns nil for no bytes.
func readOptional(r *wire.Reader) []byte {
	if b := r.Bytes(); len(b) > 0 {
		return b
	}
	return nil
}

func readString(r *wire.Reader) string { return string(r.Bytes()) }

func readStatus(r *wire.Reader) status { return status(r.Int(len(states) - 1)) }

func readDuration(r *wire.Reader) time.Duration { return time.Duration(min(r.Uint(), math.MaxInt64)) }

func appendUints(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = wire.AppendUint(b, n)
	}
	return b
}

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
