package graph

import (
	"errors"

	"github.com/hotgraph/hotgraph/chain"
)

// The kinds of refusal, for [errors.Is].
var (
	ErrInvalid       = chain.ErrInvalid
	ErrLimit         = chain.ErrLimit
	ErrCycle         = errors.New("dependency cycle")
	ErrUnknownParent = errors.New("unknown parent")
	ErrDuplicateTask = errors.New("repeated task id")
	ErrExists        = chain.ErrExists
	ErrNotFound      = chain.ErrNotFound
	ErrForbidden     = chain.ErrForbidden
	ErrStaleToken    = errors.New("stale token")
	ErrCancelled     = errors.New("task cancelled")
	ErrNoRoom        = chain.ErrNoRoom
	ErrBusy          = errors.New("the organisation has had its share of this block")
	ErrQuota         = chain.ErrQuota
	ErrRevision      = errors.New("the graph is at another revision")
	ErrState         = errors.New("not possible in the graph's state")
	ErrIncomplete    = errors.New("parts of the graph are missing")
	ErrCompacted     = errors.New("the graph has been deleted")
)

// An Error is a refusal. A refused operation has changed nothing, except that a
// seal which finds all its parts uses them up.
type Error struct {
	// Kind is one of this package's Err variables.
	Kind error `json:"-"`
	// Graph and Task say what the refusal is about, where it is about one.
	Graph string `json:"graph,omitempty"`
	Task  string `json:"task,omitempty"`
	// Message says what happened and what to do. Users' text in it is quoted.
	Message string `json:"message"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }
