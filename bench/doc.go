// Bench measures hotgraph on the machine where it runs, alone or beside other systems, and drives the simulator.
//
//	go run ./bench SCENARIO [flags]
//
// Run it without a scenario for the list. Results go to standard output and progress
// to standard error. It exits 1 if a scenario fails, and 2 on wrong usage.
//
// It owns the scenarios and their reports; packages trial and load own how a figure is taken,
// and the module in peers owns the other systems. Each case has a new cluster, over loopback, with
// real keys, TLS and fsync. No scenario may change a setting other than a quota, or count an answer unchecked.
package main
