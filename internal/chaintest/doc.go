// Package chaintest owns the cluster that tests share: its file, its keys, and
// the requests, blocks and certificates made with them. All of it is the same in
// every run. Only tests and simulations import it.
package chaintest
