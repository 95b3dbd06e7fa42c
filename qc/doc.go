// Package qc owns keys, validator sets, certificates and their verification.
//
// A validator signs a [Statement], which gives a [Share]. A [Tally] adds a quorum
// of shares into a [Certificate] or a [TimeoutCertificate], and anyone who holds
// the [Set] can verify it with one pairing check.
//
// The package decides nothing about what may be signed. It starts no goroutine
// and touches no clock, disk, socket or global random source.
package qc
