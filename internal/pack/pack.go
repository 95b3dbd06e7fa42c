package pack

import (
	"math"
	"reflect"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/hotgraph/hotgraph/internal/wire"
)

var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.StructToArray = true
	// Lengths are checked before it reads them, and growing in steps would take quadratic time.
	h.MaxInitLen = math.MaxInt32
	return h
}()

// Marshal encodes v, which must be a pointer to a struct as the package describes.
func Marshal(v any) []byte {
	var b []byte
	codec.NewEncoderBytes(&b, handle).MustEncode(v)
	return b
}

// Unmarshal decodes the whole of data into v, which may keep data. Pointer fields may be left nil.
func Unmarshal(data []byte, v any) error {
	r := wire.NewReader(data)
	skip(r, reflect.TypeOf(v).Elem())
	if err := r.Done(); err != nil {
		return err
	}
	return codec.NewDecoderBytes(data, handle).Decode(v)
}
