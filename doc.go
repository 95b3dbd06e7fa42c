// Package hotgraph runs a validator inside your process.
//
// hotgraph is a Byzantine-fault-tolerant commit layer for task graphs:
// organisations that do not trust one another each run a validator, and share one
// provable record of which tasks exist, who holds each and how it ended.
//
// [Open] starts a validator from a folder that [Init] or `hsnode init` wrote, and
// [Node.Client] returns the same client that package client dials to remote ones.
//
// The package is wiring: the protocol is a pure function elsewhere, and the
// goroutines here carry out its effects on the disk, the network and the ledger.
package hotgraph
