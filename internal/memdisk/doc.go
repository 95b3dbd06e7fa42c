// Package memdisk owns a disk in memory that keeps the contract of [replica.Write], and reports
// a replica that breaks it. The simulator and the replica's tests run on it, and the store is tested against it.
//
// It starts no goroutine and touches no clock, disk, socket or global random source.
package memdisk
