// Package ledger runs the requests of final blocks: it knows the agents, runs each
// request at most once, keeps the lease clock, and builds the history that validators attest.
//
// It reaches the task graph only through [chain.Machine]. All that it does is a
// function of the log, so its rules are a stored format. It starts no goroutine and
// touches no clock, disk, socket or global random source.
package ledger
