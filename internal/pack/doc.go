// Package pack encodes messages and stored records as MessagePack.
//
// Its bytes are not canonical, so they are never hashed or signed. The fields of a
// packed struct are all exported and none is embedded. They are booleans, integers,
// strings, bytes, types with a binary encoding of their own, such structs, or
// pointers to these. No other slice or map decodes: its count would be the input's word.
//
// The package knows no hotgraph type.
package pack
