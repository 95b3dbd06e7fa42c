// Package memory is agents' shared memory: key-value shards with many writers, kept off the log and anchored in it.
//
// A write is local and instant: an entry in its writer's signed, hash-chained log. Replicas exchange
// entries as bytes, over any channel. Now and then a writer anchors what it holds through the cluster,
// whose receipt is the shard's certificate.
//
//	err := memory.Create(ctx, c, "findings")
//	r, err := memory.Open(ctx, memory.Config{Path: "findings.db", Shard: "findings", Ledger: c, Key: key})
//	err = r.Put("build", []byte("green"))   // on disk within moments, or after r.Flush()
//	err = r.Sync(ctx)                       // anchor, and fetch the newest certificate
//	bundle, err := r.Export(peer.Summary()) // what the peer lacks
//	err = peer.Merge(bundle)
//	versions, err := peer.Get("build")
//
// Only open.go, replica.go, sync.go and disk.go know of locks, time, the cluster and bbolt. The rest is pure:
//
//	log.go       one writer's history
//	lattice.go   the join, the order of writes, quarantine and compaction
//	gate.go      whether a certificate is fresh enough to merge under
//	trust.go     whether it is genuine, and whom it attests
//	state.go     those four as one replica
//	write.go, read.go, plan.go           what a caller asks of it
//	exchange.go, verify.go, records.go   what it sends, believes and stores
//
// Package anchor is the ledger's side.
package memory
