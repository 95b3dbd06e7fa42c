package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// Readers share their memory, and each has a frame of another size than the last.
func TestBodyLastsUntilItsReaderMovesOn(t *testing.T) {
	sizes := []int{100, 0, 1 << 20, 5, 40 << 10, 2 << 20, 1 << 20, 1}
	spare, readers := new(sync.Pool), make([]frameReader, 3)
	sent := make([][]Bytes, len(readers))
	noise := rand.NewChaCha8([32]byte{})
	for i := range readers {
		stream := new(bytes.Buffer)
		w := bufio.NewWriter(stream)
		for turn := range sizes {
			body := make(Bytes, sizes[(i+turn)%len(sizes)])
			_, _ = noise.Read(body) // it never fails
			if err := errors.Join(writeFrame(w, 0, body), w.Flush()); err != nil {
				t.Fatal(err)
			}
			sent[i] = append(sent[i], body)
		}
		readers[i] = frameReader{from: stream, limit: 2 << 20, spare: spare}
	}
	got, want := make([][]byte, len(readers)), make([][]byte, len(readers))
	for turn := range sizes {
		for i := range readers {
			frame, err := readers[i].next()
			if err != nil || cap(frame.Body) != len(frame.Body) {
				t.Fatalf("a body of %d bytes shows %d: %v", len(frame.Body), cap(frame.Body), err)
			}
			if got[i], want[i] = frame.Body, sent[i][turn]; !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("a body is wrong after frame %d of reader %d", turn, i)
			}
		}
	}
	for i := range readers {
		if _, err := readers[i].next(); !errors.Is(err, io.EOF) || readers[i].held != nil {
			t.Errorf("reader %d holds memory between frames: %v", i, err)
		}
	}
}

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
