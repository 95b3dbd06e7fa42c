package memory

import (
	"crypto/sha256"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Limits that every replica shares.
const (
	MaxKey   = 4 << 10 // bytes
	MaxValue = 8 << 20 // bytes
	// MaxUnanchored is how far a log may run past its last anchor.
	MaxUnanchored = 1 << 14
)

// version is that of the layouts of contents, summaries, bundles and files.
const version = 1

// The first byte of each layout, apart from those of packages chain and anchor.
const (
	tagContent byte = iota + 0x38
	tagSummary
	tagBundle
)

// An entry is one write. Only its value ever changes.
type entry struct {
	anchor.Entry
	key string
	// digest is the value's hash, or zero for a deletion.
	digest qc.Hash
	// value is nil for a deletion, and once the entry is compacted.
	value []byte
	// forged is the place in the clock, plus one, of the first component that its owner did not sign.
	forged int
}

func (e *entry) deletes() bool { return e.digest == qc.Hash{} }

// hollow reports whether the entry has a value that is not here.
func (e *entry) hollow() bool { return e.value == nil && !e.deletes() }

// size is about the memory that the entry takes.
func (e *entry) size() int64 {
	const fixed, component = 320, 136
	return int64(fixed + component*len(e.Clock) + len(e.key) + len(e.value))
}

func (e *entry) content() qc.Hash {
	return sha256.Sum256(append(append(append(make([]byte, 0, 128), tagContent, version), e.digest[:]...), e.key...))
}

// The forms of a value in an entry's encoding.
const (
	valuePresent byte = iota
	valueByDigest
)

func (e *entry) append(b []byte) []byte {
	if b = wire.AppendBytes(b, e.key); e.value != nil {
		return e.Append(wire.AppendBytes(append(b, valuePresent), e.value))
	}
	return e.Append(append(append(b, valueByDigest), e.digest[:]...))
}

// entryBytes is less than any entry's encoding.
const entryBytes = 100

// readEntry verifies no signature. The entry shares no memory with r.
func readEntry(r *wire.Reader, writer anchor.Key) *entry {
	e := &entry{key: string(r.Take(r.Int(MaxKey)))}
	switch form := r.Byte(); form {
	case valuePresent:
		e.value = append([]byte{}, r.Take(r.Int(MaxValue))...)
		e.digest = sha256.Sum256(e.value)
	case valueByDigest:
		r.Fill(e.digest[:])
	default:
		r.Failf("%d is no form of a value", form)
	}
	e.Entry = anchor.ReadEntry(r, writer, e.content())
	return e
}
