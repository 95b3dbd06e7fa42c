// Package ledger runs the requests of final blocks: it runs each request at most once, gives
// each operation to the registry, the membership or the machine, keeps the lease clock and the
// rotation of leaders, builds the history that validators attest, and passes from epoch to epoch.
// Its snapshot is all replicated state.
//
// It reaches the task graph only through [chain.Machine]. All that it does is a
// function of the log, so its rules are a stored format. It starts no goroutine and
// touches no clock, disk, socket or global random source.
package ledger
