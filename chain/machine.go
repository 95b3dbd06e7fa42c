package chain

import "time"

// A Machine is the deterministic state machine that the log drives. Given the
// same calls in the same order, every copy returns the same bytes.
//
// Apply with a call that is not Ordered, Writes and Deadline change nothing and
// may run concurrently, if the operation does not write. No other calls overlap.
type Machine interface {
	// Advance moves the lease clock to now, before a block's operations run.
	Advance(now time.Duration)
	// Deadline returns the lease clock's next reading at which Advance would change something.
	Deadline() (at time.Duration, ok bool)
	// Writes reports whether op could change the state.
	Writes(op []byte) bool
	// Apply runs one operation. A refusal, also of bytes that make no sense, is a
	// result like any other. Apply keeps no reference to op.
	Apply(call Call, op []byte) (result []byte)
	// Fence tells the machine that an agent was revoked or re-keyed. All its leases
	// end at once, at a cost that follows their number, and none of its earlier
	// tokens counts again.
	Fence(org, name string)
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
}

// MinRoom is the size of result that every operation may have, however full its request's answer is.
const MinRoom = 1024
