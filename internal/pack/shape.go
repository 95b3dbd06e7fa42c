package pack

import (
	"encoding"
	"reflect"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// First bytes of MessagePack values. Each sized one is followed by those of twice, and four times, its width.
const (
	fixArray  = 0x90
	fixString = 0xa0
	null      = 0xc0
	boolean   = 0xc2
	binary8   = 0xc4
	uint8Tag  = 0xcc
	int8Tag   = 0xd0
	string8   = 0xd9
	array16   = 0xdc
	negative  = 0xe0
)

var unmarshaler = reflect.TypeFor[encoding.BinaryUnmarshaler]()

// skip reads past a value of type t, and fails unless it has the shape that Marshal gives it.
//
// The library is not left to judge that. It takes nil, a map or a short array for
// a struct, pads or cuts a hash, and allocates for a length before reading that far.
func skip(r *wire.Reader, t reflect.Type) {
	tag, kind := r.Byte(), t.Kind()
	if tag == null && (kind == reflect.Pointer || kind == reflect.Slice) {
		return
	}
	if kind == reflect.Pointer {
		t = t.Elem()
	}
	if !skipBody(r, t, tag) {
		r.Failf("what starts with byte %#x is not a %v", tag, t)
	}
}

func skipBody(r *wire.Reader, t reflect.Type, tag byte) bool {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return tag&^1 == boolean
	case kind >= reflect.Int && kind <= reflect.Uint64:
		if tag >= uint8Tag && tag <= int8Tag+3 {
			r.Take(1 << (tag % 4))
			return true
		}
		return tag < 0x80 || tag >= negative
	case kind == reflect.String && tag&0xe0 == fixString:
		r.Take(int(tag - fixString))
		return true
	case kind == reflect.String:
		return skipBytes(r, tag-string8) >= 0
	case reflect.PointerTo(t).Implements(unmarshaler), kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return skipBytes(r, tag-binary8) >= 0
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return skipBytes(r, tag-binary8) == t.Len()
	case kind == reflect.Struct:
		n := t.NumField()
		if fits := n < 16 && tag == fixArray+byte(n) || tag == array16 && length(r, 2) == uint64(n); !fits {
			return false
		}
		for i := range n {
			skip(r, t.Field(i).Type)
		}
		return true
	}
	return false
}

// skipBytes reads past bytes whose length takes 1<<width bytes, and returns that length, or -1.
func skipBytes(r *wire.Reader, width byte) int {
	if width > 2 {
		return -1
	}
	n := length(r, 1<<width)
	if n > uint64(r.Len()) {
		r.Failf("cut short")
		return -1
	}
	return len(r.Take(int(n)))
}

func length(r *wire.Reader, size int) (n uint64) {
	for _, b := range r.Take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}
