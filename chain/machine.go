package chain

import (
	"io"
	"time"
)

// A Machine is the deterministic state machine that the log drives. Given the
// same calls in the same order, every copy returns the same bytes. So nothing may
// reach a result or a snapshot from a real clock, a random source or the order of a map.
//
// Apply with a call that is not Ordered, Writes, Deadline and Size change nothing and
// may run concurrently, if the operation does not write. No other calls overlap,
// but for the WriteTo of a snapshot.
//
// [MachineDefaults] supplies all but Apply, Snapshot and Restore. If Apply panics, or gives a result that
// cannot be sent, a [Breach] stands in for that. A copy whose results differ from the others' halts its validator.
type Machine interface {
	// Advance begins a block, before its operations run.
	Advance(at Moment)
	// Deadline returns the lease clock's next reading at which the machine needs a
	// block. While it has none and nobody writes, the cluster makes no blocks.
	Deadline() (at time.Duration, ok bool)
	// Writes reports whether op could change the state.
	Writes(op []byte) bool
	// Apply runs one operation. A refusal, also of bytes that make no sense, is a
	// result like any other. Apply never changes op, and keeps a reference to it only if call allows.
	Apply(call Call, op []byte) (result []byte)
	// Fence tells the machine that an agent was revoked or re-keyed. All its leases
	// end at once, at a cost that follows their number, and none of its earlier
	// tokens counts again.
	Fence(org, name string)

	// Snapshot captures the state between two blocks. Commits wait for it, so it
	// should copy little and leave the encoding to WriteTo; a small machine may
	// simply return a [bytes.Reader].
	//
	// WriteTo is called exactly once, on another goroutine, while all other calls
	// go on, and before the next Snapshot. It writes the state as it was captured, and
	// releases the capture also if the writer fails. Copies that ran the same log
	// write the same bytes, whether or not they were restored on the way.
	Snapshot() io.WriterTo
	// Restore reads a snapshot, up to EOF, into a new machine, which from then on
	// behaves as the one that wrote it. After an error the machine is not used.
	Restore(snapshot io.Reader) error
	// Size estimates a snapshot's bytes, within a factor of about two. It decides
	// when snapshots are taken, so it is asked after every block: it must be
	// quick, and the same on every copy, restored or not.
	Size() int64
}

// A Moment says when a block runs. It is the same on every copy.
type Moment struct {
	Height uint64
	// Time is the block's, in UTC. It rises with every block, and jumps after an outage or a silence.
	Time time.Time
	// Clock is the lease clock. It gains at most a fixed step a block, so that no outage uses up a lease.
	Clock time.Duration
	// Retention is how long, by Time, the machine should keep what has ended. Zero means for ever.
	Retention time.Duration
}

// FirstLedgerKind divides operations and results by their first byte. From it
// upwards they belong to the ledger, and no Machine may use them.
const FirstLedgerKind byte = 0xF0

// A Call says who runs an operation.
type Call struct {
	// Agent is identified by its Org and Name. It may be a fresh copy in each call,
	// and its Key may change. Its Capabilities are those of its live advertisement,
	// all issued by its own organisation.
	Agent *Agent
	// Room is how many bytes the result may take. Up to MinRoom is always allowed.
	Room int
	// Quota is how many bytes one organisation may store in the machine. Zero means no limit.
	Quota int64
	// Ordered is set for a call in a block, which every copy runs. The machine may
	// then count what a read costs, and refuse those that would slow the log.
	Ordered bool
	// MayKeep allows the machine to keep the operation's bytes, in place of a copy. Nobody will change them.
	// It differs from copy to copy, so no result may depend on it.
	MayKeep bool
}

// MinRoom is the size of result that every operation may have, however full its request's answer is.
const MinRoom = 1024
