// Package anchor is the ledger's side of agents' shared memory, as a deterministic state machine.
//
// It owns the shards, who may write them, and each shard's [Frontier]: the head of every
// writer's log, and which writers are fenced. It holds these to three rules:
//
//   - A log has one history: each head extends the one before.
//   - Every clock component of an anchored entry names an anchored counter, or a fenced writer.
//   - A fenced writer's head never moves again.
//
// Operations are built by the functions whose names end in Op, run by [Shards.Apply], and their
// results read by [DecodeResult]. Most programs use package memory instead.
//
// It sees hashes and signatures, never a key or a value of a shard. It knows nothing of consensus,
// starts no goroutine, and touches no clock, disk or socket.
package anchor
