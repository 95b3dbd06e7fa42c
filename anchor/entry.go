package anchor

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Version is the format version of entries, frontiers and snapshots.
const Version = 1

// The first byte of each hashed layout, apart from those of package chain.
const (
	tagShard byte = iota + 0x30
	tagOrigin
	tagDigest
	tagLink
)

// A Key is an agent's public key. No key is registered twice, so it names one agent in one fence epoch.
type Key [ed25519.PublicKeySize]byte

// A Signature is an Ed25519 signature.
type Signature [ed25519.SignatureSize]byte

// A Mark names one entry, and through the hash chain all before it. It is a log's head, and a
// component of a clock. It carries its writer's own signature, so nobody can make one up, and
// nobody who repeats one can be blamed for it.
type Mark struct {
	Writer    Key
	Counter   uint64
	Hash      qc.Hash
	Signature Signature
}

// markBytes is the least that a mark takes.
const markBytes = len(Key{}) + 1 + len(qc.Hash{}) + len(Signature{})

// Origin returns the head of an empty log. It has no signature.
func Origin(shard qc.Hash, writer Key) Mark {
	return Mark{Writer: writer, Hash: sha256.Sum256(append(append([]byte{tagOrigin, Version}, shard[:]...), writer[:]...))}
}

// message is bound to the cluster through the shard's id.
func (m Mark) message(shard qc.Hash) []byte {
	return append(wire.AppendUint(qc.MemoryEntry.Prefix(shard), m.Counter), m.Hash[:]...)
}

// Verify reports whether the mark's writer signed it for this shard.
func (m Mark) Verify(shard qc.Hash) bool {
	return ed25519.Verify(m.Writer[:], m.message(shard), m.Signature[:])
}

// Contradicts reports whether two marks name different entries at one place in one log.
func (m Mark) Contradicts(other Mark) bool {
	return m.Writer == other.Writer && m.Counter == other.Counter && m.Hash != other.Hash
}

// Append appends the mark's encoding.
func (m Mark) Append(b []byte) []byte {
	b = wire.AppendUint(append(b, m.Writer[:]...), m.Counter)
	return append(append(b, m.Hash[:]...), m.Signature[:]...)
}

// ReadMark reads what [Mark.Append] wrote.
func ReadMark(r *wire.Reader) (m Mark) {
	r.Fill(m.Writer[:])
	m.Counter = r.Uint()
	r.Fill(m.Hash[:])
	r.Fill(m.Signature[:])
	return m
}

// An Entry is one write, without its key and value.
type Entry struct {
	// Mark names this entry. Counters start at 1.
	Mark
	Prev qc.Hash
	// Content is the hash of what was written.
	Content qc.Hash
	// Clock names entries of other writers that this one's had seen. It is sorted by
	// writer and then counter, and has at most two components for a writer.
	Clock []Mark
}

// NewEntry signs the entry that follows head.
func NewEntry(shard qc.Hash, key ed25519.PrivateKey, head Mark, content qc.Hash, clock []Mark) Entry {
	e := Entry{Mark: Mark{Writer: head.Writer, Counter: head.Counter + 1}, Prev: head.Hash, Content: content, Clock: clock}
	e.Hash = link(e.Prev, e.Counter, e.appendStep(nil))
	e.Signature = Signature(ed25519.Sign(key, e.message(shard)))
	return e
}

// appendStep appends all that the ledger needs to follow the chain and check the clock's counters.
func (e *Entry) appendStep(b []byte) []byte {
	rest := append(append(make([]byte, 0, 2+len(e.Content)+len(e.Clock)*markBytes), tagDigest, Version), e.Content[:]...)
	for _, m := range e.Clock {
		rest = append(append(rest, m.Hash[:]...), m.Signature[:]...)
	}
	digest := sha256.Sum256(rest)
	b = wire.AppendInt(append(b, digest[:]...), len(e.Clock))
	for _, m := range e.Clock {
		b = wire.AppendUint(append(b, m.Writer[:]...), m.Counter)
	}
	return b
}

// StepBytes is at least what the entry adds to an [ExtendOp].
func (e *Entry) StepBytes() int { return 36 + 42*len(e.Clock) }

func link(prev qc.Hash, counter uint64, step []byte) qc.Hash {
	b := append(append(make([]byte, 0, 256), tagLink, Version), prev[:]...)
	return sha256.Sum256(append(wire.AppendUint(b, counter), step...))
}

// Append appends the entry's encoding. It leaves out Writer and Content, which the reader has from elsewhere.
func (e *Entry) Append(b []byte) []byte {
	b = append(append(wire.AppendUint(b, e.Counter), e.Prev[:]...), e.Signature[:]...)
	b = wire.AppendInt(b, len(e.Clock))
	for _, m := range e.Clock {
		b = m.Append(b)
	}
	return b
}

// ReadEntry reads what [Entry.Append] wrote, and computes its hash. It verifies no signature.
func ReadEntry(r *wire.Reader, writer Key, content qc.Hash) Entry {
	e := Entry{Mark: Mark{Writer: writer, Counter: r.Uint()}, Content: content}
	r.Fill(e.Prev[:])
	r.Fill(e.Signature[:])
	if n := r.Count(maxClock, markBytes); n > 0 {
		e.Clock = make([]Mark, n)
	}
	for i := range e.Clock {
		m := ReadMark(r)
		if m.Writer == writer || m.Counter == 0 || i > 0 && CompareMarks(e.Clock[i-1], m) >= 0 || i > 1 && e.Clock[i-2].Writer == m.Writer {
			r.Failf("an entry's clock is out of order, or names no entry of another writer")
		}
		e.Clock[i] = m
	}
	if e.Counter == 0 {
		r.Failf("an entry's counter is zero")
	}
	e.Hash = link(e.Prev, e.Counter, e.appendStep(nil))
	return e
}

// CompareMarks is the order of the components of a clock.
func CompareMarks(a, b Mark) int {
	return cmp.Or(bytes.Compare(a.Writer[:], b.Writer[:]), cmp.Compare(a.Counter, b.Counter))
}
