// Package registry is the agents of every organisation as a deterministic state machine.
//
// It owns who may sign: agents, their roles, keys and fence epochs. It also owns
// their advertisements, of which there is one for each agent and epoch. Operations
// are built by the functions whose names end in Op, run by [Registry.Apply], and
// their results read by [DecodeResult].
//
// An agent or a capability is named "ORG/NAME", or "NAME" within the caller's organisation.
//
// It knows nothing of consensus or tasks, starts no goroutine, and touches no clock,
// disk or socket. Results hold codes and names, never prose, so messages can be
// reworded freely; any other change to a result needs a new [chain.Version].
package registry
