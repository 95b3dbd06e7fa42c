package qc

import (
	"fmt"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A Bitmap names validators: number i is bit i%8 of byte i/8.
type Bitmap []byte

// NewBitmap names signers in a set of n.
func NewBitmap(n int, signers ...int) Bitmap {
	b := make(Bitmap, (n+7)/8)
	for _, i := range signers {
		b.add(i)
	}
	return b
}

func (b Bitmap) add(i int) { b[i/8] |= 1 << (i % 8) }

// Has reports whether validator i is named.
func (b Bitmap) Has(i int) bool { return i >= 0 && i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }

// List returns the named validators in ascending order.
func (b Bitmap) List() []int {
	var list []int
	for i := range 8 * len(b) {
		if b.Has(i) {
			list = append(list, i)
		}
	}
	return list
}

// members is List for a bitmap that must name some validators of a set of n, and no others.
func (b Bitmap) members(n int) ([]int, error) {
	if want := (n + 7) / 8; len(b) != want {
		return nil, fmt.Errorf("%w: its bitmap has %d bytes, not %d", ErrInvalid, len(b), want)
	}
	list := b.List()
	if len(list) == 0 || list[len(list)-1] >= n {
		return nil, fmt.Errorf("%w: its bitmap names nobody, or somebody outside the set of %d", ErrInvalid, n)
	}
	return list, nil
}

func readBitmap(r *wire.Reader) Bitmap {
	return append(Bitmap(nil), r.Take(r.Int(MaxValidators/8))...)
}
