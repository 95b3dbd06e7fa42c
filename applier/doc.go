// Package applier takes each certificate to APPLY, BUFFER, HALT or RESYNC.
//
// A certificate proves agreement, not readiness. [Classify] says what a validator
// can do with one now; an [Applier] keeps those that must wait, and hands out final
// blocks once, in order. Nothing blocks and nothing is applied speculatively.
//
// The package starts no goroutine and touches no clock, disk, socket or global random source.
package applier
