// Package membership is the changes of a cluster file as a deterministic state machine.
//
// It owns the proposals for the next epoch, who has approved each, and the rules that a next
// epoch must meet. A proposal is the whole next cluster file: start from [State.Next]. An
// organisation weighs as many validators as it runs, and a quorum of validators accepts.
// Operations are built by the functions whose names end in Op, run by [Membership.Apply],
// and their results read by [DecodeResult]. Every operation is safe to repeat.
//
// A proposed file must be valid, of the next epoch, and without a start. Besides:
//
//   - A member's name stays with its organisation, also once it is removed.
//   - A member's keys change both at once, and its fence then rises by one. Otherwise that stays.
//   - No key that was ever an agent's or a member's is taken up again.
//   - A new validator enters as a joining follower, and promotes itself with [ReadyOp].
//   - Its agents are only admins of organisations that have no agents yet.
//   - A request can still hold a proposal, so that the limits can be changed back.
//
// It knows nothing of consensus or tasks, starts no goroutine, and touches no clock,
// disk or socket. Results hold codes and names, never prose, so messages can be
// reworded freely; any other change to a result needs a new [chain.Version].
package membership
