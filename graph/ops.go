package graph

import (
	"cmp"
	"strings"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// Every operation starts with its kind and a graph's name. The kinds that write come first.
const (
	opSubmit byte = iota + 1
	opClaim
	opComplete
	opFail
	opRenew
	opCancel
	opGetGraph
	opGetTask
	opClaimable
)

// Writes reports whether op could change the state.
func Writes(op []byte) bool { return len(op) > 0 && op[0] >= opSubmit && op[0] <= opCancel }

// A Filter says which ready tasks a claim may take.
type Filter struct {
	// Queue is a queue's name, or AnyQueue. Empty means DefaultQueue.
	Queue string
	// Graph, unless empty, admits that graph's tasks only. It need not exist yet.
	Graph string
}

// ClaimOp takes up to limit ready tasks, which may be none. Its result is a [*Claims].
func ClaimOp(f Filter, limit int) []byte { return wire.AppendInt(filterOp(opClaim, f), limit) }

// ClaimableOp asks whether the caller's claim would get a task now. Its result is a [*Claimable].
func ClaimableOp(f Filter) []byte { return filterOp(opClaimable, f) }

// CompleteOp ends an attempt with success. Repeated with the same token it changes
// nothing, and the first result stands. Its result is a [*Transition].
func CompleteOp(graph, task string, token uint64, result []byte) []byte {
	return wire.AppendBytes(reportOp(opComplete, graph, task, token, len(result)), result)
}

// FailOp ends an attempt with failure; a permanent one is not retried. Repeated with
// the same token it changes nothing. The reason is made valid UTF-8 and cut to
// MaxReason, so that no wording gets a failure refused. Its result is a [*Transition].
func FailOp(graph, task string, token uint64, reason string, permanent bool) []byte {
	reason = strings.ToValidUTF8(reason, "\uFFFD")
	if len(reason) > MaxReason {
		reason = strings.ToValidUTF8(reason[:MaxReason], "")
	}
	return wire.AppendBool(wire.AppendBytes(reportOp(opFail, graph, task, token, len(reason)), reason), permanent)
}

// RenewOp starts an attempt's lease afresh. Its result is a [*Transition].
func RenewOp(graph, task string, token uint64) []byte {
	return reportOp(opRenew, graph, task, token, 0)
}

// CancelOp cancels a task, or the graph if task is empty. What has ended stays as
// it is. Its result is a [*Transition].
func CancelOp(graph, task string) []byte { return namedOp(opCancel, graph, task, 0) }

// GetGraphOp reads a graph. Its result is a [*Summary].
func GetGraphOp(graph string) []byte { return startOp(opGetGraph, graph, 0) }

// GetTaskOp reads a task. Its result is a [*TaskInfo].
func GetTaskOp(graph, task string) []byte { return namedOp(opGetTask, graph, task, 0) }

// startOp leaves space for extra bytes of content, and for the numbers around them.
func startOp(kind byte, graph string, extra int) []byte {
	const numbers = 20
	return wire.AppendBytes(append(make([]byte, 0, len(graph)+extra+numbers), kind), graph)
}

func namedOp(kind byte, graph, name string, extra int) []byte {
	return wire.AppendBytes(startOp(kind, graph, len(name)+extra), name)
}

func filterOp(kind byte, f Filter) []byte {
	return namedOp(kind, f.Graph, cmp.Or(f.Queue, DefaultQueue), 0)
}

func reportOp(kind byte, graph, task string, token uint64, extra int) []byte {
	return wire.AppendUint(namedOp(kind, graph, task, extra), token)
}
