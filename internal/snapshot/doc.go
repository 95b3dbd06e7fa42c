// Package snapshot owns how a snapshot's bytes are cut into chunks and named by one digest,
// so that each chunk can come from another peer and be checked by itself.
//
// It does not know what the bytes mean. It starts no goroutine and touches no clock, disk,
// socket or global random source.
package snapshot
