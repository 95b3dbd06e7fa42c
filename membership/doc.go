// Package membership is the changes of a cluster file as a deterministic state machine.
//
// It owns the proposals for the next epoch, who has approved each, and the rules that a next
// epoch must meet. A proposal is the whole next cluster file: start from [State.Next]. An
// organisation weighs as many validators as it runs, and a quorum of validators accepts.
// Operations are built by the functions whose names end in Op, run by [Membership.Apply],
// and their results read by [DecodeResult]. Every operation is safe to repeat.
//
// It knows nothing of consensus or tasks, starts no goroutine, and touches no clock,
// disk or socket. Results hold codes and names, never prose, so messages can be
// reworded freely; any other change to a result needs a new [chain.Version].
package membership
