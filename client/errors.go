package client

import (
	"errors"

	"github.com/hotgraph/hotgraph/internal/rpc"
)

var (
	// ErrOutcomeUnknown means that no answer came in time. The error also wraps
	// what the validators last said, and the context's error.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrUnregistered means that the cluster does not know the client's key, or has
	// fenced it. A call that was in flight when the key was fenced may have run before that.
	ErrUnregistered = rpc.ErrUnregistered
	// ErrWrongCluster means that the validators' addresses answer with other keys than the cluster file's.
	ErrWrongCluster = rpc.ErrWrongCluster
	// ErrClosed means that the client, or the node that it came from, is closed.
	ErrClosed = errors.New("closed")
)

// Why a validator gave no answer. They come wrapped with [ErrOutcomeUnknown].
var (
	// ErrUnavailable means that it is busy, catching up, or cut off from a quorum.
	ErrUnavailable = rpc.ErrUnavailable
	// ErrRejected means that it found the request malformed or untimely, which is usually a wrong clock.
	ErrRejected = rpc.ErrRejected
	// ErrHold means that it waits for a commit to settle a view in which a validator signed twice.
	ErrHold = rpc.ErrHold
	// ErrSuspected means that such a hold has lasted too long. Local reads are refused until it is settled.
	ErrSuspected = rpc.ErrSuspected
	// ErrHalted means that it has stopped for good, and an operator must act.
	ErrHalted = rpc.ErrHalted
)
