package graph

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// streamBuffer is how many bytes of a snapshot are gathered for one read or write.
const streamBuffer = 32 << 10

// An output writes a snapshot. After its first error it drops what it is given.
type output struct {
	to      io.Writer
	b       []byte
	written int64
	err     error
}

func (out *output) uints(numbers ...uint64) {
	out.b = appendUints(out.b, numbers...)
	out.spill()
}

// bytes writes b behind its length.
func (out *output) bytes(b []byte) {
	out.uints(uint64(len(b)))
	out.raw(b)
}

func (out *output) raw(b []byte) {
	if len(b) < streamBuffer {
		out.b = append(out.b, b...)
		out.spill()
		return
	}
	out.flush()
	out.write(b)
}

func (out *output) spill() {
	if len(out.b) >= streamBuffer {
		out.flush()
	}
}

func (out *output) flush() {
	out.write(out.b)
	out.b = out.b[:0]
}

func (out *output) write(b []byte) {
	if out.err == nil && len(b) > 0 {
		var n int
		n, out.err = out.to.Write(b)
		out.written += int64(n)
	}
}

// An input reads a snapshot. As with a [wire.Reader], every read after the first
// error returns zero. It cannot know how much is left, so room follows what has arrived.
type input struct {
	from   io.Reader
	buffer []byte
	rest   []byte
	ended  bool // from has nothing beyond rest
	err    error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err, in.rest, in.ended = err, nil, true
	}
}

// require records what is wrong unless ok, and reports whether all is well so far.
func (in *input) require(ok bool, wrong string) bool {
	if !ok && in.err == nil {
		in.fail(fmt.Errorf("%w: %s", wire.ErrMalformed, wrong))
	}
	return in.err == nil
}

func (in *input) read(b []byte) int {
	n, err := in.from.Read(b)
	if in.ended = err != nil; err != nil && !errors.Is(err, io.EOF) {
		in.fail(err)
		return 0
	}
	return n
}

// peek makes rest hold n bytes, if so many are left.
func (in *input) peek(n int) {
	for len(in.rest) < n && !in.ended {
		kept := copy(in.buffer, in.rest)
		if got := in.read(in.buffer[kept:]); in.err == nil {
			in.rest = in.buffer[:kept+got]
		}
	}
}

// uint reads a number of at most limit.
func (in *input) uint(limit uint64) uint64 {
	if len(in.rest) < binary.MaxVarintLen64 {
		in.peek(binary.MaxVarintLen64)
	}
	v, n := binary.Uvarint(in.rest)
	if n <= 0 || v > limit {
		in.require(n != 0, "cut short")
		in.require(false, "a number is out of range")
		return 0
	}
	in.rest = in.rest[n:]
	return v
}

func (in *input) int(limit int) int { return int(in.uint(uint64(limit))) }

// index reads a position in a list of n, which must not be empty.
func (in *input) index(n int) uint32 { return uint32(in.int(n - 1)) }

func (in *input) bool() bool { return in.uint(1) == 1 }

func (in *input) byte() byte {
	var b [1]byte
	in.peek(1)
	if in.require(copy(b[:], in.rest) == 1, "cut short") {
		in.rest = in.rest[1:]
	}
	return b[0]
}

// bytes reads up to limit bytes behind their length, into memory of their own.
func (in *input) bytes(limit int) []byte { return in.append(nil, in.int(limit)) }

// append adds the next n bytes to b, or fewer after an error.
func (in *input) append(b []byte, n int) []byte {
	for total := len(b) + n; len(b) < total; {
		b = roomForMore(b, total)
		free := b[len(b):min(cap(b), total)]
		if len(in.rest) == 0 && len(free) >= streamBuffer && !in.ended {
			b = b[:len(b)+in.read(free)]
			continue
		}
		if in.peek(1); !in.require(len(in.rest) > 0, "cut short") {
			break
		}
		got := copy(free, in.rest)
		b, in.rest = b[:len(b)+got], in.rest[got:]
	}
	return b
}

// roomForMore makes room for at least one more entry in a list that is said to have
// total. It believes in a few times what is there, and its last step is to exactly total.
func roomForMore[T any](list []T, total int) []T {
	const factor, atOnce = 8, 256
	if len(list) < cap(list) {
		return list
	}
	for total > factor*len(list)+atOnce {
		total = total/factor + 1
	}
	return append(make([]T, 0, total), list...)
}
