// Peers runs the systems that hotgraph is compared with: CometBFT, etcd and hashicorp/raft.
// It is started by
//
//	go run ./bench compare SCENARIO
//
// It is a module of its own, so that none of them is among hotgraph's dependencies. It owns how
// each is started, tuned and called, and leaves all measuring to package trial. It may give a
// system any setting that makes it faster, but none that turns off fsync or encryption between nodes.
package main
