package transport

import (
	"bufio"
	"bytes"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// FuzzFrameReader checks that each frame is exactly the bytes consumed for it,
// keep-alives aside, and within the limit.
func FuzzFrameReader(f *testing.F) {
	f.Add([]byte{0, 0, 0, 2, 7, 'h', 'i', 255, 255, 255, 255, 0, 0, 0, 0, 0, 1})
	f.Add([]byte{255, 255, 255, 254, 0})
	f.Add([]byte{3, 0, 0, 0, 1, 0})
	f.Add(append([]byte{0, 16, 0, 0, 1}, make([]byte, 50_000)...))
	f.Add([]byte{0, 0, 0, 9, 1, 'c', 'u', 't'})
	f.Add(append([]byte{0, 0, 0, 17, 1}, make([]byte, 17)...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		fuzztest.BoundAllocation(t, stream, func() {
			r := frameReader{from: bytes.NewReader(stream), limit: 64 << 20, spare: new(sync.Pool)}
			for err := error(nil); err == nil; {
				_, err = r.next()
			}
		})
		const limit = 16
		rest := bytes.NewBuffer(stream)
		r := frameReader{from: iotest.OneByteReader(rest), limit: limit, spare: new(sync.Pool)}
		for {
			consumed := rest.Bytes()
			frame, err := r.next()
			if err != nil {
				return
			}
			consumed = consumed[:len(consumed)-rest.Len()]
			for bytes.HasPrefix(consumed, []byte{255, 255, 255, 255}) {
				consumed = consumed[headerSize:]
			}
			var again bytes.Buffer
			w := bufio.NewWriter(&again)
			if writeFrame(w, frame.Kind, Bytes(frame.Body)) != nil || w.Flush() != nil || !bytes.Equal(again.Bytes(), consumed) || cap(frame.Body) > limit {
				t.Fatalf("read %x as %v", consumed, frame)
			}
		}
	})
}
