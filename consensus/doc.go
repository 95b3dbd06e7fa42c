// Package consensus is the protocol: two-phase pipelined HotStuff, with Jolteon's
// vote and timeout rules, votes sent to all, and a commit vote on each QC.
//
// rules.go holds the four safety rules and alone asks for a consensus signature.
// [Core] counts what peers sign and says what to store and send, and [Tree] holds
// the blocks. docs/protocol.md says why the rules are safe.
//
// Every certificate that is passed in must have been verified. The package starts no
// goroutine and touches no clock, disk, socket or global random source.
package consensus
