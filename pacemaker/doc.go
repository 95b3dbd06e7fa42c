// Package pacemaker decides who leads each view and how long a view may last.
//
// Neither affects safety. The package starts no goroutine and touches no clock,
// disk, socket or global random source: time is an argument.
package pacemaker
