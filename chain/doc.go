// Package chain owns what goes into the log and what comes out of it: the cluster
// file, requests, batches, blocks, outcomes and receipts, their encodings, and
// their offline verification.
//
// To check a receipt with nothing but a cluster file:
//
//	cluster, err := chain.ParseCluster(clusterFile)
//	set, err := cluster.Set()
//	receipt, err := chain.ParseReceipt(receiptFile)
//	err = receipt.Verify(set)
//
// The package starts no goroutine and touches no clock, disk, socket or global random source.
package chain

// Version is the format version of the cluster file, requests, batches, blocks and receipts.
const Version = 1
