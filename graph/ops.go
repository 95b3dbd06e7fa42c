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
	opCheckpoint
	opAdd
	opSpawn
	opRerun
	opStage
	opSeal
	opDelete
	opGetGraph
	opGetTask
	opClaimable
	opParents
	opWatch
	opListGraphs
	opListTasks
	opUsage
	opOutline
)

// Writes reports whether op could change the state.
func Writes(op []byte) bool { return len(op) > 0 && op[0] >= opSubmit && op[0] < opGetGraph }

// A Filter says which ready tasks a claim may take.
type Filter struct {
	// Queue is a queue's name, or AnyQueue. Empty means DefaultQueue. With "ORG/" in
	// front it is that organisation's; without, that of Graph's owner, or else the caller's.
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

// CheckpointOp replaces what the task's later attempts receive in their Claim.
// Only the holder may, and its lease is not renewed. Its result is a [*Transition].
func CheckpointOp(graph, task string, token uint64, checkpoint []byte) []byte {
	return wire.AppendBytes(reportOp(opCheckpoint, graph, task, token, len(checkpoint)), checkpoint)
}

// RerunOp resets the failed, cancelled and skipped tasks of a graph that has failed
// or was cancelled. The graph must be at ifRevision, unless that is zero. With a
// revision, repeating it changes nothing. Its result is a [*Revised].
func RerunOp(graph string, ifRevision uint64) []byte {
	return wire.AppendUint(startOp(opRerun, graph, 0), ifRevision)
}

// DeleteOp deletes a graph that has ended, with its results and events, and gives its
// quota back. It is no error if there is no such graph. Its result is a [*Deletion].
func DeleteOp(graph string) []byte { return startOp(opDelete, graph, 0) }

// ParentsOp reads a page of a task's parents, each followed by what it spawned,
// with their results. Its result is a [*Parents].
//
// Here and in the other paged reads, a page holds up to limit entries, or MaxPage
// if that is zero, and fewer if more would not fit in the answer.
func ParentsOp(graph, task string, after Cursor, limit int) []byte {
	return pageOp(opParents, graph, task, "", after, limit)
}

// WatchOp reads a page of the graph's events. While there are none after the cursor
// its result stays the same, byte for byte. Its result is an [*Events].
func WatchOp(graph string, after Cursor, limit int) []byte {
	return pageOp(opWatch, graph, "", "", after, limit)
}

// A GraphFilter says which graphs to list. Its zero value admits all of the caller's organisation.
type GraphFilter struct { //nolint:revive // It filters graphs, as TaskFilter does tasks.
	// Org, if it is another organisation, admits the graphs that it shares whole with the caller's.
	Org string
	// Prefix is how the name after "ORG/" starts.
	Prefix string
	State  State
}

// ListGraphsOp reads a page of graphs, in the order of their names' bytes. Its result is a [*GraphList].
func ListGraphsOp(f GraphFilter, after Cursor, limit int) []byte {
	return pageOp(opListGraphs, f.Org, f.Prefix, f.State, after, limit)
}

// A TaskFilter says which of a graph's tasks to list. Its zero value admits all.
type TaskFilter struct {
	State State
	Queue string
}

// ListTasksOp reads a page of tasks, in the order of their submission. Its result is a [*TaskList].
func ListTasksOp(graph string, f TaskFilter, after Cursor, limit int) []byte {
	return pageOp(opListTasks, graph, cmp.Or(f.Queue, AnyQueue), f.State, after, limit)
}

// UsageOp reads how much of its quota the caller's organisation uses. Its result is a [*Usage].
func UsageOp() []byte { return startOp(opUsage, "", 0) }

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

func pageOp(kind byte, graph, name string, state State, after Cursor, limit int) []byte {
	b := wire.AppendBytes(namedOp(kind, graph, name, len(state)+len(after)), state)
	return wire.AppendInt(wire.AppendBytes(b, after), cmp.Or(limit, MaxPage))
}

func reportOp(kind byte, graph, task string, token uint64, extra int) []byte {
	return wire.AppendUint(namedOp(kind, graph, task, extra), token)
}
