// Package replica is one validator as a function: events go in, and [Replica.Flush]
// says what to store, send and apply, in an order that is safe.
//
// It composes consensus, the pacemaker, the applier and the equivocation detector,
// and owns what lies between them: batches, fetches, catching up, snapshots, epochs
// and restarting.
// The node and the simulator both drive it. It starts no goroutine and touches no
// clock, disk, socket or global random source, so a seed replays a run.
package replica
