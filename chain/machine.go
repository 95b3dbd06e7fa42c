package chain

import "time"

// A Machine is the deterministic state machine that the log drives. Given the
// same calls in the same order, every copy returns the same bytes.
//
// Apply with an operation that does not write, Writes and Deadline change
// nothing and may run concurrently. No other calls overlap.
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
}

// A Call says who runs an operation.
type Call struct {
	Agent *Agent
	// Room is how many bytes the result may take. Up to MinRoom is always allowed.
	Room int
}

// MinRoom is the size of result that every operation may have, however full its request's answer is.
const MinRoom = 1024
