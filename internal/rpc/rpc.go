// Package rpc is the protocol of a validator's client port, and the calling end of it.
//
// The protocol is HTTP/2 over mutual TLS, on which the client's certificate holds
// its agent's key. An error is a status from the table below, with a line of text.
package rpc

import (
	"errors"
	"net/http"
)

// The paths. They carry the protocol's version.
const (
	// PathRequest takes a signed request by POST, and returns its receipt in binary.
	PathRequest = "/v1/request"
	// PathRead takes an operation and a result by POST, each behind its length,
	// and returns the operation's local result as soon as it is another one.
	PathRead = "/v1/read"
	// PathStatus and PathEvidence return JSON.
	PathStatus   = "/v1/status"
	PathEvidence = "/v1/evidence"
	// PathReissue takes a receipt in binary by POST, and returns it under the present epoch's keys.
	PathReissue = "/v1/reissue"
	// PathEpochs returns a page of the handovers that lead on from the epoch in
	// the parameter "after". Members may call it too, present and past.
	PathEpochs = "/v1/epochs"
	// PathBackup streams a backup to a caller that holds the validator's own key. It ends with [TrailerOutcome].
	PathBackup = "/v1/backup"
)

// TrailerOutcome follows a stream. It is [Complete], or says what went wrong.
const (
	TrailerOutcome = "Outcome"
	Complete       = "complete"
)

// ProofBytes is the most that a receipt holds beyond its results.
const ProofBytes = 1 << 20

// Why a validator gives no answer. Package client documents them.
var (
	ErrUnavailable  = errors.New("unavailable")
	ErrUnregistered = errors.New("the key is not that of a registered agent")
	ErrHalted       = errors.New("HALT")
	ErrSuspected    = errors.New("SAFETY_VIOLATION_SUSPECTED")
	ErrHold         = errors.New("HOLD_AMBIGUOUS")
	ErrRejected     = errors.New("rejected")
	ErrWrongCluster = errors.New("the address answers with another key than the cluster file's: is the file that of another cluster?")
)

var statuses = []struct {
	err  error
	code int
}{
	{ErrUnregistered, http.StatusForbidden},
	{ErrHalted, http.StatusGone},
	{ErrSuspected, http.StatusConflict},
	{ErrHold, http.StatusLocked},
	{ErrRejected, http.StatusBadRequest},
}

// Code returns the status that stands for err.
func Code(err error) int {
	for _, s := range statuses {
		if errors.Is(err, s.err) {
			return s.code
		}
	}
	return http.StatusServiceUnavailable
}

// Kind returns the error that a status stands for.
func Kind(code int) error {
	for _, s := range statuses {
		if s.code == code {
			return s.err
		}
	}
	return ErrUnavailable
}
