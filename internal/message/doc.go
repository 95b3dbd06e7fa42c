// Package message owns what validators send one another: the types, their
// encoding, and the checks that need no state and so run off the voting loop.
//
// The format's version is agreed when a connection is made. The package starts no
// goroutine and touches no clock, disk, socket or global random source.
package message
