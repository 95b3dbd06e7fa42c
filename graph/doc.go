// Package graph is the task graph as a deterministic state machine.
//
// It owns what a task is, the encoding of operations and results, and the rules
// for dependencies, queues, leases, retries, growth, sharing, quotas and retention,
// and the format of its snapshots. Operations are built by the functions whose names end in Op or Ops, run by [Machine.Apply], and their results
// read by [DecodeResult].
//
// It knows nothing of consensus, starts no goroutine, and touches no clock, disk
// or socket. Neither map order nor the seed of its hash tables reaches a result.
// Results hold codes and names, never prose, so messages can be reworded
// freely; any other change to a result needs a new [Version].
package graph
