// Package sim runs a cluster of replicas on a simulated network, disk and clock,
// under faults and lies that a seed picks, and checks all that the validators do.
//
// It carries out the same effects as the node, so it runs the code that ships. Its
// checkers see only what is sent, stored and applied, and share no logic with the
// protocol. It starts no goroutine and touches no clock, disk, socket or global
// random source: a run is a function of its seed. docs/testing.md is the manual.
package sim
