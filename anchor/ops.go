package anchor

import "github.com/hotgraph/hotgraph/internal/wire"

// FirstKind is the first byte from which upwards operations and results are this package's.
const FirstKind byte = 0xFC

// Every operation starts with its kind, a verb and a shard's name: "ORG/NAME", or "NAME" within the caller's organisation.
const (
	opManage byte = iota + FirstKind
	opAnchor
	opAccuse
	opRead
)

// A verb is the first two bytes of an operation.
type verb [2]byte

var (
	verbCreate     = verb{opManage, 0}
	verbSetWriters = verb{opManage, 1}
	verbRemove     = verb{opManage, 2}
	verbJoin       = verb{opAnchor, 0}
	verbExtend     = verb{opAnchor, 1}
	verbForgery    = verb{opAccuse, 0}
	verbFork       = verb{opAccuse, 1}
	verbRead       = verb{opRead, 0}
)

func (v verb) start(shard string) []byte { return wire.AppendBytes([]byte{v[0], v[1]}, shard) }

// Owns reports whether an operation or a result is this package's.
func Owns(b []byte) bool { return len(b) > 0 && b[0] >= FirstKind }

// Writes reports whether op could change a shard.
func Writes(op []byte) bool { return Owns(op) && op[0] != opRead }

// CreateOp makes a shard of the caller's organisation. Each writer is "NAME", "ORG/NAME" or "ORG/*";
// none stands for the whole organisation. The same again changes nothing. It takes a submitter.
func CreateOp(shard string, writers ...string) []byte {
	return appendStrings(verbCreate.start(shard), writers)
}

// SetWritersOp replaces who may write a shard, and fences the writers that it leaves out. It takes an admin.
func SetWritersOp(shard string, writers ...string) []byte {
	return appendStrings(verbSetWriters.start(shard), writers)
}

// RemoveOp forgets a shard and frees its quota. It takes an admin.
func RemoveOp(shard string) []byte { return verbRemove.start(shard) }

// JoinOp starts the caller's log for its fence epoch. The same again changes nothing.
func JoinOp(shard string) []byte { return verbJoin.start(shard) }

// ExtendOp anchors runs of consecutive entries, all or none. There is at most one run for a
// writer, and none is empty. Entries are signed, so any writer may anchor another's: it must, if
// its own clocks name them. What is anchored already, or is a fenced writer's, is passed over.
func ExtendOp(shard string, runs ...[]*Entry) []byte {
	b := wire.AppendInt(verbExtend.start(shard), len(runs))
	for _, run := range runs {
		b = wire.AppendInt(append(run[len(run)-1].Mark.Append(b), run[0].Prev[:]...), len(run))
		for _, e := range run {
			b = e.appendStep(b)
		}
	}
	return b
}

// ForgeryOp proves that e's writer signed a clock whose component number index its owner did
// not sign. That is a strike, once for an entry, and [MaxStrikes] fence the writer.
func ForgeryOp(shard string, e *Entry, index int) []byte {
	b := append(append(verbForgery.start(shard), e.Writer[:]...), e.Content[:]...)
	return wire.AppendInt(e.Append(b), index)
}

// ForkOp proves that a writer signed two entries with one counter. That fences it at once,
// since writers that have seen the history that is not anchored could otherwise never anchor their own.
func ForkOp(shard string, a, b Mark) []byte { return b.Append(a.Append(verbFork.start(shard))) }

// ReadOp reads a shard's frontier. It takes an agent of the shard's organisation, or one on its list.
func ReadOp(shard string) []byte { return verbRead.start(shard) }

func appendStrings(b []byte, list []string) []byte {
	b = wire.AppendInt(b, len(list))
	for _, s := range list {
		b = wire.AppendBytes(b, s)
	}
	return b
}
