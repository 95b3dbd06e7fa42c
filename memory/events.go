package memory

import "fmt"

// An Event is a [ByzantineClockComponent], a [Fork] or a [Fence]. Agents are named "ORG/NAME".
type Event interface {
	fmt.Stringer
	event()
}

// A ByzantineClockComponent is a provable forgery: Writer signed a clock with a component that its
// Owner never signed. The entry is never shown. The next [Replica.Sync] commits it as evidence.
type ByzantineClockComponent struct {
	Writer string
	// Entry is the counter of the entry that holds the clock.
	Entry uint64
	// Owner is a key in hexadecimal if it is no writer of the shard.
	Owner     string
	Component uint64
}

// A Fork says that Writer signed two entries with one counter. Only its anchored entries are
// shown from then on, and the next [Replica.Sync] commits the evidence, which fences it.
type Fork struct {
	Writer string
	Entry  uint64
}

// A Fence says that a certificate has shown Writer's key of one fence epoch to be fenced.
type Fence struct {
	Writer string
	Epoch  uint64
	// Dropped counts the entries past its last anchor that this replica held.
	Dropped uint64
}

// String describes the event for a log.
func (e ByzantineClockComponent) String() string {
	return fmt.Sprintf("entry %d of %q has a forged clock component: %q never signed that entry %d", e.Entry, e.Writer, e.Owner, e.Component)
}

// String describes the event for a log.
func (e Fork) String() string {
	return fmt.Sprintf("%q signed two entries numbered %d", e.Writer, e.Entry)
}

// String describes the event for a log.
func (e Fence) String() string {
	return fmt.Sprintf("%q is fenced in epoch %d; unanchored entries dropped: %d", e.Writer, e.Epoch, e.Dropped)
}

func (ByzantineClockComponent) event() {}
func (Fork) event()                    {}
func (Fence) event()                   {}
