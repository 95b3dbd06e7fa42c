// Package fleet runs a cluster of real hsnode processes on one Linux machine, and does to them what
// machines and networks do: it kills and pauses them, fills their disks and cuts their links.
//
// It judges nothing, and signals only the processes that it started.
package fleet
