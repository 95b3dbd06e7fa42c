package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

// A code is a kind of error, as callers see it.
type code struct {
	name   string
	status int
}

// The gateway's own codes.
var (
	codeBadRequest  = code{"bad_request", http.StatusBadRequest}
	codeNoRoute     = code{"no_route", http.StatusNotFound}
	codeWrongMethod = code{"wrong_method", http.StatusMethodNotAllowed}
	codeKeyConflict = code{"key_conflict", http.StatusConflict}
	codeAnswerGone  = code{"answer_gone", http.StatusGone}
	codeTooLarge    = code{"too_large", http.StatusRequestEntityTooLarge}
	codeUnproven    = code{"unproven", http.StatusUnprocessableEntity}
	codeSuperseded  = code{"superseded", http.StatusUnprocessableEntity}
	codeInternal    = code{"internal", http.StatusInternalServerError}
	codeBusy        = code{"busy", http.StatusServiceUnavailable}
	codeUnknown     = code{"outcome_unknown", http.StatusGatewayTimeout}
)

// kinds gives the client's errors their codes. The first that matches counts, so an
// unknown outcome, which wraps whatever validators said, is never taken for a refusal.
var kinds = []struct {
	err error
	code
}{
	{client.ErrOutcomeUnknown, codeUnknown},
	{client.ErrClosed, codeUnknown},
	{errStopped, codeUnknown},
	{context.DeadlineExceeded, codeUnknown},
	{context.Canceled, codeUnknown},
	{client.ErrWrongCluster, code{"wrong_cluster", http.StatusBadGateway}},
	{client.ErrUnregistered, code{"unregistered", http.StatusForbidden}},
	{registry.ErrFenced, code{"unregistered", http.StatusForbidden}},
	{graph.ErrForbidden, code{"forbidden", http.StatusForbidden}},
	{graph.ErrQuota, code{"quota", http.StatusForbidden}},
	{graph.ErrNotFound, code{"not_found", http.StatusNotFound}},
	{graph.ErrExists, code{"exists", http.StatusConflict}},
	{graph.ErrStaleToken, code{"stale_token", http.StatusConflict}},
	{graph.ErrCancelled, code{"cancelled", http.StatusConflict}},
	{graph.ErrRevision, code{"wrong_revision", http.StatusConflict}},
	{graph.ErrState, code{"wrong_state", http.StatusConflict}},
	{graph.ErrIncomplete, code{"incomplete", http.StatusConflict}},
	{registry.ErrKeyUsed, code{"key_used", http.StatusConflict}},
	{membership.ErrKeyUsed, code{"key_used", http.StatusConflict}},
	{membership.ErrStaleEpoch, code{"stale_epoch", http.StatusConflict}},
	{registry.ErrRevoked, code{"revoked", http.StatusConflict}},
	{registry.ErrLastAdmin, code{"last_admin", http.StatusConflict}},
	{registry.ErrStaleEpoch, code{"stale_epoch", http.StatusConflict}},
	{registry.ErrConflict, code{"epoch_conflict", http.StatusConflict}},
	{graph.ErrCompacted, code{"compacted", http.StatusGone}},
	{graph.ErrCycle, code{"cycle", http.StatusUnprocessableEntity}},
	{graph.ErrUnknownParent, code{"unknown_parent", http.StatusUnprocessableEntity}},
	{graph.ErrDuplicateTask, code{"duplicate_task", http.StatusUnprocessableEntity}},
	{graph.ErrLimit, code{"limit", http.StatusUnprocessableEntity}},
	{graph.ErrNoRoom, code{"no_room", http.StatusUnprocessableEntity}},
	{graph.ErrInvalid, code{"invalid", http.StatusUnprocessableEntity}},
}

// causes are the reasons for an unknown outcome that repeating the call does not mend.
var causes = map[string]error{"halted": client.ErrHalted, "rejected": client.ErrRejected}

// A problem is an error as it is sent.
type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Graph   string `json:"graph,omitempty"`
	Task    string `json:"task,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Cause   string `json:"cause,omitempty"`

	status int
}

func (p *problem) Error() string { return p.Message }

func problemf(c code, format string, args ...any) *problem {
	return &problem{Code: c.name, Message: fmt.Sprintf(format, args...), status: c.status}
}

func badRequest(format string, args ...any) error { return problemf(codeBadRequest, format, args...) }

func describe(err error) *problem { return describeOr(codeInternal, err) }

// describeOr gives an error of no known kind the fallback code.
func describeOr(fallback code, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	c := fallback
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			c = kind.code
			break
		}
	}
	p := problemf(c, "%v", err)
	if refusal, ok := errors.AsType[*graph.Error](err); ok {
		p.Graph, p.Task = refusal.Graph, refusal.Task
	}
	if refusal, ok := errors.AsType[*registry.Error](err); ok {
		p.Agent = refusal.Agent
	}
	for name, cause := range causes {
		if errors.Is(err, cause) {
			p.Cause = name
		}
	}
	return p
}
