package buffer

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// A Ref names a block. The height lets a peer find it in its log.
type Ref struct {
	Hash   qc.Hash
	Height uint64
}

// A Buffer holds orphaned certificates. When it is full the oldest view goes
// first: a later certificate leads to the same blocks, and peers repeat their latest.
type Buffer struct {
	perKey, maxBytes int
	bytes            int
	orphans          []orphan // by ascending view
}

type orphan struct {
	missing     Ref
	certificate *qc.Certificate
}

func (o orphan) size() int {
	const fixed = 192
	return fixed + len(o.certificate.Signers) + len(o.certificate.Signature)
}

// New returns a buffer of at most perKey certificates for each missing block, and maxBytes in all.
func New(perKey, maxBytes int) *Buffer { return &Buffer{perKey: perKey, maxBytes: maxBytes} }

// Hold keeps c until the missing block arrives.
func (b *Buffer) Hold(missing Ref, c *qc.Certificate) {
	if b.Has(c.Statement) {
		return
	}
	at, _ := slices.BinarySearchFunc(b.orphans, c.View, func(o orphan, view uint64) int {
		return cmp.Compare(o.certificate.View, view)
	})
	b.orphans = slices.Insert(b.orphans, at, orphan{missing, c})
	b.bytes += b.orphans[at].size()

	var siblings []int
	for i, o := range b.orphans {
		if o.missing.Hash == missing.Hash {
			siblings = append(siblings, i)
		}
	}
	if len(siblings) > b.perKey {
		b.drop(siblings[0])
	}
	for b.bytes > b.maxBytes {
		b.drop(0)
	}
}

func (b *Buffer) drop(i int) {
	b.bytes -= b.orphans[i].size()
	b.orphans = slices.Delete(b.orphans, i, i+1)
}

// Release removes and returns, oldest view first, the certificates whose missing block matches.
func (b *Buffer) Release(match func(Ref) bool) []*qc.Certificate {
	var released []*qc.Certificate
	b.orphans = slices.DeleteFunc(b.orphans, func(o orphan) bool {
		if !match(o.missing) {
			return false
		}
		released = append(released, o.certificate)
		b.bytes -= o.size()
		return true
	})
	return released
}

// Has reports whether a certificate of this statement is held.
func (b *Buffer) Has(statement qc.Statement) bool {
	return slices.ContainsFunc(b.orphans, func(o orphan) bool { return o.certificate.Statement == statement })
}

// Waits reports whether a certificate waits for the block with this hash.
func (b *Buffer) Waits(hash qc.Hash) bool {
	return slices.ContainsFunc(b.orphans, func(o orphan) bool { return o.missing.Hash == hash })
}

// Missing returns the blocks that certificates wait for, each once.
func (b *Buffer) Missing() []Ref {
	var refs []Ref
	for _, o := range b.orphans {
		if !slices.Contains(refs, o.missing) {
			refs = append(refs, o.missing)
		}
	}
	return refs
}

// Len returns the number of certificates held.
func (b *Buffer) Len() int { return len(b.orphans) }
