// Package buffer holds certificates that arrived before a block that they need,
// keyed by the hash of that block, within fixed bounds.
//
// It starts no goroutine and touches no clock, disk, socket or global random source.
package buffer
