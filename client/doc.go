// Package client is what agents call: submit a graph, claim and work its tasks, read, and get receipts.
//
// [Dial] returns a client that reaches the validators over the network, verifies
// every result against the cluster file, fails over, and follows changes of membership. A hotgraph.Node
// returns the same type over the validator in your own process.
//
// A call ends in one of three ways:
//
//   - a result, which is final;
//   - a refusal, which changed nothing: a *graph.Error, a *registry.Error, a *membership.Error, or one of this package's errors;
//   - [ErrOutcomeUnknown]: the call may or may not take effect. Every call is safe to repeat,
//     but for those to a state machine of your own ([Client.Call]), where that is up to the machine.
//
// A call through the log gives up when its context ends, or after a minute, which is its request's lifetime.
//
// A Client is safe for concurrent use, and is fastest that way: concurrent calls
// share one signed request, and a lone call is not delayed.
package client
