// Package wire reads and writes the fixed layouts that are hashed or signed.
//
// Each value has exactly one encoding, reading copies nothing, and no count is
// believed beyond what the remaining input could hold. It knows no hotgraph type.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// ErrMalformed is wrapped by every error of a Reader.
var ErrMalformed = errors.New("malformed")

// AppendUint appends v as a varint.
func AppendUint(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// AppendInt appends a count or an index, which is never negative.
func AppendInt(b []byte, v int) []byte { return AppendUint(b, uint64(v)) }

// IntSize returns how many bytes AppendInt takes for v.
func IntSize(v int) int { return (bits.Len(uint(v)|1) + 6) / 7 }

// AppendBool appends v as one byte.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendBytes appends v behind its length.
func AppendBytes[T ~[]byte | ~string](b []byte, v T) []byte {
	return append(AppendInt(b, len(v)), v...)
}

// A Reader consumes a buffer. After its first error every read returns zero,
// so a decoder checks once, with Done.
type Reader struct {
	rest []byte
	err  error
}

// NewReader reads b. The slices that it returns share b's memory.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Failf records an error, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err, r.rest = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)), nil
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Done returns the first error, or an error if input is left over.
func (r *Reader) Done() error {
	if len(r.rest) > 0 {
		r.Failf("%d bytes left over", len(r.rest))
	}
	return r.err
}

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if n > len(r.rest) {
		r.Failf("cut short")
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Fill reads len(dst) bytes into dst.
func (r *Reader) Fill(dst []byte) { copy(dst, r.Take(len(dst))) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Bool reads a byte that must be 0 or 1.
func (r *Reader) Bool() bool {
	b := r.Byte()
	if b > 1 {
		r.Failf("%d is not a boolean", b)
	}
	return b == 1
}

// Version reads a format version that must be want.
func (r *Reader) Version(want byte) {
	if got := r.Byte(); got != want {
		r.Failf("format version %d, but this build reads version %d", got, want)
	}
}

// Uint reads a varint in its shortest form.
func (r *Reader) Uint() uint64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 { // most are
		v := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || n > 1 && r.rest[n-1] == 0 {
		r.Failf("cut short, or a badly encoded number")
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a number of at most limit.
func (r *Reader) Int(limit int) int {
	v := r.Uint()
	if v > uint64(limit) {
		r.Failf("%d is over the limit of %d", v, limit)
		return 0
	}
	return int(v)
}

// Count reads the length of a list of at most limit items, each of which takes
// at least itemSize bytes. The result is safe to allocate for.
func (r *Reader) Count(limit, itemSize int) int {
	n := r.Int(limit)
	if n > len(r.rest)/itemSize {
		r.Failf("cut short: %d items in %d bytes", n, len(r.rest))
		return 0
	}
	return n
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Failf("cut short")
		return nil
	}
	return r.Take(int(n))
}

// Decode runs read over the whole of b and names what in any error.
func Decode(what string, b []byte, read func(*Reader)) error {
	r := NewReader(b)
	read(r)
	if err := r.Done(); err != nil {
		return fmt.Errorf("%s is %w", what, err)
	}
	return nil
}
