package graph

// An arena keeps bytes that are never replaced, in chunks that grow in size and never move.
type arena [][]byte

// A span locates bytes in an arena. The zero span is empty.
type span struct{ chunk, offset, size uint32 }

const (
	minChunk = 512
	maxChunk = 1 << 20
)

func (a *arena) add(b []byte) span {
	if len(b) == 0 {
		return span{}
	}
	var last []byte
	if len(*a) > 0 {
		last = (*a)[len(*a)-1]
	}
	if len(b) > cap(last)-len(last) {
		last = make([]byte, 0, max(len(b), minChunk, min(2*cap(last), maxChunk)))
		*a = append(*a, nil)
	}
	chunk := len(*a) - 1
	(*a)[chunk] = append(last, b...)
	return span{chunk: uint32(chunk), offset: uint32(len(last)), size: uint32(len(b))}
}

func (a *arena) get(s span) []byte {
	if s.size == 0 {
		return nil
	}
	return (*a)[s.chunk][s.offset : s.offset+s.size]
}
