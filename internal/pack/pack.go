// Package pack encodes messages and stored records as MessagePack.
//
// Its bytes are not canonical, so they are never hashed or signed. A packed struct
// holds only scalars and types with a binary encoding of their own, and no slice or
// map: the decoder would allocate for whatever count the input claims.
package pack

import (
	"fmt"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

var handle = func() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{WriteExt: true}
	h.StructToArray = true
	h.ErrorIfNoField, h.ErrorIfNoArrayExpand = true, true
	h.MaxInitLen, h.MaxDepth = 256, 8
	return h
}()

// Marshal encodes v, which must be a pointer to a struct as the package describes.
func Marshal(v any) []byte {
	var b []byte
	codec.NewEncoderBytes(&b, handle).MustEncode(v)
	return b
}

// Unmarshal decodes the whole of data into v. Pointer fields may be left nil.
func Unmarshal(data []byte, v any) error {
	decoder := codec.NewDecoderBytes(data, handle)
	if err := decoder.Decode(v); err != nil {
		return err
	}
	if left := len(data) - decoder.NumBytesRead(); left > 0 {
		return fmt.Errorf("%d bytes left over", left)
	}
	return nil
}
