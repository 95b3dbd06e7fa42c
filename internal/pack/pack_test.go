package pack

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// word has a binary encoding of its own.
type word struct{ text string }

func (w *word) MarshalBinary() ([]byte, error) { return []byte("w" + w.text), nil }

func (w *word) UnmarshalBinary(data []byte) error {
	w.text = strings.TrimPrefix(string(data), "w")
	return nil
}

type pair struct {
	Hash  [4]byte
	Count uint64
}

type wide struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P uint8 }

type record struct {
	Flag   bool
	Signed int64
	Text   string
	Bytes  []byte
	Word   *word
	Pair   pair
	Wide   *wide
}

func records() []record {
	list := []record{{}, {Flag: true, Wide: &wide{P: 200}}}
	for _, v := range []int64{1, 127, 128, 1 << 8, 1 << 16, 1 << 32, math.MaxInt64} {
		list = append(list, record{Signed: v, Pair: pair{[4]byte{1, 2, 3, 4}, 2 * uint64(v)}}, record{Signed: -v})
	}
	for _, size := range []int{1, 31, 32, 255, 256, 1 << 16} {
		text := strings.Repeat("x", size)
		list = append(list, record{Text: text, Bytes: []byte(text), Word: &word{text}})
	}
	return list
}

func TestEveryWidthRoundTrips(t *testing.T) {
	for i, want := range records() {
		var got record
		if err := Unmarshal(Marshal(&want), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("record %d changed: %v", i, err)
		}
	}
}

func TestOtherShapesAreRefused(t *testing.T) {
	const good = "\x92\xc4\x04abcd\x01"
	if err := Unmarshal([]byte(good), new(pair)); err != nil {
		t.Fatal(err)
	}
	filler := strings.Repeat("\x00", 1<<18)
	for name, data := range map[string]string{
		"nothing":              "",
		"nil":                  "\xc0",
		"a map":                "\x81\xa5Count\x01",
		"too few fields":       "\x91\xc4\x04abcd",
		"too many fields":      "\x93\xc4\x04abcd\x01\x01",
		"a huge array":         "\xdd\xff\xff\xff\xff" + filler,
		"a nil hash":           "\x92\xc0\x01",
		"a short hash":         "\x92\xc4\x03abc\x01",
		"a long hash":          "\x92\xc6\x00\x04\x00\x00" + filler + "\x01",
		"a huge length":        "\x92\xc6\xff\xff\xff\xff" + filler,
		"a hash as an array":   "\x92\x94\x01\x02\x03\x04\x01",
		"a nil number":         "\x92\xc4\x04abcd\xc0",
		"a float for a number": "\x92\xc4\x04abcd\xca\x00\x00\x00\x00",
		"bytes left over":      good + "\x00",
	} {
		input := []byte(data)
		fuzztest.BoundAllocation(t, input, func() {
			if err := Unmarshal(input, new(pair)); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
	if Unmarshal([]byte("\x92\xc4\x04abcd\xff"), new(pair)) == nil {
		t.Error("a negative count was accepted")
	}
	type list struct{ Items []uint64 }
	if Unmarshal(Marshal(&list{[]uint64{1}}), new(list)) == nil {
		t.Error("a slice was decoded")
	}
}

func TestLongBytesAreCopiedOnce(t *testing.T) {
	data := Marshal(&record{Bytes: make([]byte, 1<<20)})
	fuzztest.BoundAllocation(t, data[:len(data)/16], func() {
		if err := Unmarshal(data, new(record)); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzUnmarshal(f *testing.F) {
	for _, r := range slices.DeleteFunc(records(), func(r record) bool { return len(r.Text) > 256 }) {
		f.Add(Marshal(&r))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second record
		var err error
		fuzztest.BoundAllocation(t, data, func() { first = record{}; err = Unmarshal(data, &first) })
		if err != nil {
			return
		}
		encoded := Marshal(&first)
		if err := Unmarshal(encoded, &second); err != nil || !bytes.Equal(Marshal(&second), encoded) {
			t.Fatalf("%+v became %+v: %v", first, second, err)
		}
	})
}
