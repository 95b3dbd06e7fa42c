package replica

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// Effects is the work that the driver owes. The effects of successive flushes are
// carried out in order, but the replica need not wait for them. Peers go by their
// numbers in the [Replica.Epoch] of the flush.
type Effects struct {
	// Early may be sent at once: it carries no consensus signature.
	Early []Envelope
	// Save is stored in order, all or nothing.
	Save []Write
	// Sync says that Save must be durable before Send and Apply. A vote that peers
	// saw but our disk did not could be contradicted after a crash, and a commit
	// certificate may count a commit vote of ours. Otherwise Save may wait a little.
	Sync  bool
	Send  []Envelope
	Apply []Final
	// Chunks are parts of a snapshot that is being fetched, to be stored.
	Chunks []Chunk
	// Restore, unless nil, comes with the last of them, and replaces the ledger after Apply.
	Restore *Restore
	// Refused are requests that were taken, and that a new epoch does not let us order.
	Refused []qc.Hash
	// Serve is answered from a disk that has taken Save.
	Serve []Query
	// Attested is a new certificate over this validator's history.
	Attested *qc.Certificate
	// WakeAt is when to flush again if nothing else happens.
	WakeAt time.Time
}

// Waits reports whether anything must go by way of the disk.
func (fx *Effects) Waits() bool {
	return len(fx.Save)+len(fx.Send)+len(fx.Apply)+len(fx.Chunks)+len(fx.Serve) > 0
}

// Everyone addresses all other validators and followers.
const Everyone = -1

// An Envelope is a message and its receiver.
type Envelope struct {
	To      int
	Message message.Message
}

// A Write is a record to store. It is one of:
//
//   - *consensus.State, which replaces the last;
//   - *chain.Block or *chain.Batch, which is open until it is finalised or dropped;
//   - [Finalise], [DropBlock] or [DropBatch];
//   - *equivocation.Evidence or *equivocation.Fork;
//   - [Snapshot] or [Lost];
//   - *chain.Handover, which starts the next epoch. It cuts off the log above the epoch's start, and
//     drops the safety record and all that is open. One for an epoch that is stored already changes nothing.
//
// Storing a batch that is final already makes it open as well, so that pruning spares it. Dropping it leaves it final.
// The new copy replaces the old, since a digest leaves out the origin's signature, which holds for one epoch's keys.
type Write any

// Finalise appends blocks to the log, with the commit certificate of the last, which is nil only
// if their epoch has closed. Their batches have been stored, and are final from now on.
type Finalise struct {
	Blocks chain.Blocks
	Commit *qc.Certificate
}

// A Snapshot names a snapshot of the ledger whose file is on the disk, and that other validators vouch for.
//
// As a write, it keeps the snapshot and the one before it, and prunes the log up to the height of that one. If it is
// above the log, it replaces the log and all other snapshots, and the next block to be finalised is its child.
// One of a height that is kept already replaces that one's certificate. What is open stays, and a pruned batch
// that an open block names becomes open. One within the log that newer snapshots have overtaken changes nothing.
type Snapshot struct {
	Height uint64
	Digest qc.Hash
	// Certificate is a quorum's attestation, of any epoch. It is nil for a snapshot that was fetched.
	Certificate *qc.Certificate
}

// Lost sets or clears [Saved.Lost].
type Lost bool

// DropBlock deletes an open block, if it is stored.
type DropBlock qc.Hash

// DropBatch deletes an open batch, if it is stored.
type DropBatch qc.Hash

func (r *Replica) save(w Write) { r.fx.Save = append(r.fx.Save, w) }

func (r *Replica) send(to int, m message.Message) { r.fx.Send = append(r.fx.Send, Envelope{to, m}) }

func (r *Replica) sendEarly(to int, m message.Message) {
	r.fx.Early = append(r.fx.Early, Envelope{to, m})
}

// wake asks for a flush at the given time, unless that is zero or past.
func (r *Replica) wake(at time.Time) {
	if at.After(r.now) && (r.fx.WakeAt.IsZero() || at.Before(r.fx.WakeAt)) {
		r.fx.WakeAt = at
	}
}

// due reports whether a time has come, and otherwise asks for a flush when it does.
func (r *Replica) due(at time.Time) bool {
	r.wake(at)
	return !at.After(r.now)
}
