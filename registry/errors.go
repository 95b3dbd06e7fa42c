package registry

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
)

// The kinds of refusal that the task graph has too. One [errors.Is] matches both.
var (
	ErrInvalid   = chain.ErrInvalid
	ErrLimit     = chain.ErrLimit
	ErrExists    = chain.ErrExists
	ErrNotFound  = chain.ErrNotFound
	ErrForbidden = chain.ErrForbidden
	ErrNoRoom    = chain.ErrNoRoom
	ErrQuota     = chain.ErrQuota
)

// The registry's own kinds of refusal.
var (
	ErrBadProof   = fmt.Errorf("%w: wrong proof of possession", ErrInvalid)
	ErrFenced     = fmt.Errorf("%w: the caller's key is fenced", ErrForbidden)
	ErrKeyUsed    = errors.New("the key has been used before")
	ErrRevoked    = errors.New("the agent is revoked")
	ErrLastAdmin  = errors.New("the organisation's last admin")
	ErrStaleEpoch = errors.New("stale epoch")
	ErrConflict   = errors.New("a second advertisement for one epoch")
)

// ErrEpochUnconfirmed is a client's error when no quorum confirmed a resolve. Whatever
// it last knew of the agent may have been withdrawn since.
var ErrEpochUnconfirmed = errors.New("the agent's epoch is not confirmed by a quorum")

// An Error is a refusal. A refused operation has changed nothing, except that a
// conflict is noted in [Agent.Conflict].
type Error struct {
	// Kind is one of this package's Err variables.
	Kind error `json:"-"`
	// Agent says whom the refusal is about, where it is about one.
	Agent string `json:"agent,omitempty"`
	// Message says what happened and what to do. Users' text in it is quoted.
	Message string `json:"message"`
	// Conflict is set with [ErrConflict]. So are Held and Offered, unless the answer had no room for them.
	Conflict *Conflict      `json:"conflict,omitempty"`
	Held     *Advertisement `json:"held,omitempty"`
	Offered  *Advertisement `json:"offered,omitempty"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }
