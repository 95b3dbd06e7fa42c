package memory

import (
	"errors"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/boltfile"
)

// Why the gate refuses a bundle. None of its entries is merged.
var (
	// ErrFenceEpochMismatch means that the certificate shows a fenced writer as active, or that its fence
	// epochs are behind or at odds with this replica's. Never retry it: find out why the sender missed a fence.
	ErrFenceEpochMismatch = errors.New("fence epoch mismatch")
	// ErrStaleCertificate means that the certificate is behind in height, counters or validator epoch.
	// Resync: have the sender export again, from a new [Replica.Summary] or after a [Replica.Sync].
	ErrStaleCertificate = errors.New("stale certificate")
	// ErrUnprovableFreshness means that the bundle has no certificate although the shard has a fenced
	// writer, or has one from a validator epoch that this replica cannot reach.
	ErrUnprovableFreshness = errors.New("unprovable freshness")
)

var (
	// ErrFenced means that this replica's key may write the shard no more. Re-key the agent, and open the same file with the new key.
	ErrFenced = anchor.ErrFenced
	// ErrFull means that a log has reached [MaxUnanchored], which a [Replica.Sync] cures, or [Config.WriterBytes].
	ErrFull = errors.New("the log is full")
	// ErrIncomplete means that the call needs what this replica knows of but does not hold. Merge from a peer that has it.
	ErrIncomplete = errors.New("the replica is incomplete")
	// ErrWrongShard means that a file, a bundle or a certificate is of another shard, or of an earlier one of the same name.
	ErrWrongShard = errors.New("it is of another shard")
	// ErrDamaged means that the replica's file does not hold what was written to it.
	ErrDamaged = boltfile.ErrDamaged
	// ErrClosed means that the replica is closed.
	ErrClosed = errors.New("the replica is closed")
)
