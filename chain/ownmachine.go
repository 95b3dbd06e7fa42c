package chain

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// MachineDefaults is for embedding in a [Machine] of your own, which then has only Apply, Snapshot and Restore to write.
// Such a machine has no timers and no leases, and all its operations go through the log.
type MachineDefaults struct{}

// Advance does nothing.
func (MachineDefaults) Advance(Moment) {}

// Deadline asks for no block.
func (MachineDefaults) Deadline() (time.Duration, bool) { return 0, false }

// Writes takes every operation for a write, which is always safe. A machine that knows better can be read off the log.
func (MachineDefaults) Writes([]byte) bool { return true }

// Fence does nothing.
func (MachineDefaults) Fence(_, _ string) {}

// Size is zero, so a snapshot is taken after each [Limits.SnapshotBytes] of log. A state that may outgrow that should say its size.
func (MachineDefaults) Size() int64 { return 0 }

// ErrMachine is wrapped by the error of a call that a machine ran, but for which it gave no usable result.
// Unlike a refusal, the call may have changed the state, on all copies alike.
var ErrMachine = errors.New("the state machine broke its contract")

// A Breach is a way in which Apply can break the contract of a [Machine]. Its result stands in for Apply's.
type Breach byte

// The breaches. Their values are part of what validators attest.
const (
	BreachPanic Breach = iota + 1
	BreachRoom
	BreachKind
)

// standIn is the kind of the results that stand in for a machine's.
const standIn byte = 0xFF

// Result returns the result that records the breach.
func (b Breach) Result() []byte { return []byte{standIn, byte(b)} }

// String says what the machine did.
func (b Breach) String() string {
	switch b {
	case BreachPanic:
		return "Apply panicked"
	case BreachRoom:
		return fmt.Sprintf("the result of a write was over Call.Room, of which only %d bytes are certain", MinRoom)
	case BreachKind:
		return fmt.Sprintf("a result started with a byte from %#x up, and those are the ledger's", FirstLedgerKind)
	}
	return fmt.Sprintf("breach %d", byte(b))
}

// NoRoom returns the result with which a machine declines, having changed nothing, an operation whose own
// result would be over [Call.Room]. The client sends the operation again in a request of its own.
func NoRoom() []byte { return []byte{standIn, 0} }

// BreachOf returns how result, which Apply gave for a call with so much room, breaks the contract, or zero.
func BreachOf(result []byte, room int) Breach {
	switch {
	case len(result) > 0 && result[0] >= FirstLedgerKind && !bytes.Equal(result, NoRoom()):
		return BreachKind
	case len(result) > max(room, MinRoom):
		return BreachRoom
	}
	return 0
}

// StandIn returns the error that result stands for if it is [NoRoom] or a [Breach]'s, and otherwise nil.
func StandIn(result []byte) error {
	switch {
	case len(result) != 2 || result[0] != standIn:
		return nil
	case result[1] == 0:
		return fmt.Errorf("%w: it is over the cluster's answer_bytes, or shared its request with too many others", ErrNoRoom)
	}
	return fmt.Errorf("%w: %v. The operation may have taken effect, and the validators' logs say more", ErrMachine, Breach(result[1]))
}
