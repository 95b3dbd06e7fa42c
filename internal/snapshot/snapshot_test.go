package snapshot

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/qc"
)

// pieces is a state that is written in these parts.
type pieces [][]byte

func (p pieces) WriteTo(w io.Writer) (int64, error) {
	for _, piece := range p {
		if n, err := w.Write(piece); err != nil || n != len(piece) {
			return 0, errors.Join(err, io.ErrShortWrite)
		}
	}
	return 0, nil
}

func TestCutIgnoresHowTheStateIsWritten(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 3*ChunkBytes+7)
	_, _ = source.Read(data)
	for _, size := range []int{1, ChunkBytes - 1, ChunkBytes, ChunkBytes + 1, len(data)} {
		want := slices.Collect(slices.Chunk(data[:size], ChunkBytes))
		for _, largest := range []int{1000, ChunkBytes, 3 * ChunkBytes} {
			var state pieces
			for rest := data[:size]; len(rest) > 0; {
				n := min(len(rest), random.IntN(largest))
				state, rest = append(state, rest[:n]), rest[n:]
			}
			var got [][]byte
			m, err := Cut(9, state, func(chunk []byte) error {
				got = append(got, bytes.Clone(chunk))
				return nil
			})
			if err != nil || m.Height != 9 || len(m.Chunks) != len(want) || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("%d bytes in pieces below %d give %d chunks, or wrong ones (error: %v)", size, largest, len(got), err)
			}
			for i, chunk := range want {
				if err := m.Check(i, chunk); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func TestCutFails(t *testing.T) {
	full := func([]byte) error { return errors.New("the disk is full") }
	for size, words := range map[int]string{0: "no bytes", 1: "full", ChunkBytes: "full"} {
		_, err := Cut(1, pieces{make([]byte, size)}, full)
		wantError(t, err, words)
	}
	c := &cutter{manifest: Manifest{Chunks: make([]qc.Hash, MaxChunks)}}
	wantError(t, c.emit(nil), "512 GiB")
}

func TestCheckRefuses(t *testing.T) {
	short, long := []byte("short"), make([]byte, ChunkBytes+1)
	listing := func(chunks ...[]byte) *Manifest {
		m := new(Manifest)
		for _, chunk := range chunks {
			m.Chunks = append(m.Chunks, Sum(chunk))
		}
		return m
	}
	wantError(t, listing(short).Check(-1, short), "no chunk -1")
	wantError(t, listing(short).Check(1, short), "no chunk 1")
	wantError(t, listing(short).Check(0, []byte("other")), "not the one")
	wantError(t, listing(short, short).Check(0, short), "cannot have 5 bytes")
	wantError(t, listing(nil).Check(0, nil), "cannot have 0 bytes")
	wantError(t, listing(long).Check(0, long), "cannot have")
}

func TestDigestCoversHeightAndOrder(t *testing.T) {
	seen := map[qc.Hash]bool{}
	for _, m := range []Manifest{{1, []qc.Hash{{1}}}, {2, []qc.Hash{{1}}}, {1, []qc.Hash{{1}, {2}}}, {1, []qc.Hash{{2}, {1}}}} {
		var back Manifest
		if err := back.UnmarshalBinary(m.encode()); err != nil || !reflect.DeepEqual(back, m) || seen[m.Digest()] {
			t.Errorf("%v comes back as %v, or shares its digest (error: %v)", m, back, err)
		}
		seen[m.Digest()] = true
	}
}

func TestUnmarshalRefuses(t *testing.T) {
	sound := (&Manifest{1, []qc.Hash{{1}}}).encode()
	bad := [][]byte{
		append(bytes.Clone(sound), 0), slices.Concat([]byte{tag + 1}, sound[1:]), slices.Concat([]byte{tag, version + 1}, sound[2:]),
		new(Manifest).encode(), (&Manifest{1, make([]qc.Hash, MaxChunks+1)}).encode(),
	}
	for size := range sound {
		bad = append(bad, sound[:size])
	}
	for _, data := range bad {
		wantError(t, new(Manifest).UnmarshalBinary(data), "snapshot manifest")
	}
}

func FuzzManifest(f *testing.F) {
	f.Add((&Manifest{300, []qc.Hash{{1}, {2}}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var m Manifest
		if m.UnmarshalBinary(data) == nil && m.Digest() != sha256.Sum256(data) {
			t.Fatal("a manifest has two encodings")
		}
	})
}
