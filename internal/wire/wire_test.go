package wire_test

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A record uses every part of the package.
type record struct {
	flag  bool
	tag   [2]byte
	small int
	list  []uint64
	text  []byte
}

func (v *record) encode() []byte {
	b := wire.AppendInt(append(wire.AppendBool([]byte{1}, v.flag), v.tag[:]...), v.small)
	b = wire.AppendInt(b, len(v.list))
	for _, item := range v.list {
		b = wire.AppendUint(b, item)
	}
	return wire.AppendBytes(b, v.text)
}

func (v *record) decode(data []byte) error {
	return wire.Decode("record", data, func(r *wire.Reader) {
		r.Version(1)
		v.flag = r.Bool()
		r.Fill(v.tag[:])
		v.small = r.Int(9)
		v.list = make([]uint64, r.Count(math.MaxInt, 1))
		for i := range v.list {
			v.list[i] = r.Uint()
		}
		v.text = r.Bytes()
	})
}

const largest = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"

var sample = record{true, [2]byte{'a', 'b'}, 9, []uint64{0, 127, 128, math.MaxUint64}, []byte("hi")}

func TestLayout(t *testing.T) {
	want := []byte("\x01\x01ab\x09\x04\x00\x7f\x80\x01" + largest + "\x02hi")
	if got := sample.encode(); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	var back record
	if err := back.decode(want); err != nil || !bytes.Equal(back.encode(), want) {
		t.Errorf("got %+v, %v", back, err)
	}
	for n := range want {
		if err := back.decode(want[:n]); !errors.Is(err, wire.ErrMalformed) || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("the first %d bytes: got %v", n, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	const head = "\x01\x00ab"
	for data, want := range map[string]string{
		"\x02":                                 "record is malformed: format version 2, but this build reads version 1",
		"\x01\x02":                             "2 is not a boolean",
		head + "\x0a":                          "10 is over the limit of 9",
		head + "\x81\x00":                      "badly encoded number",
		head + largest[:9] + "\x02":            "badly encoded number",
		head + "\x00" + largest:                "over the limit",
		head + "\x00\xff\xff\xff\xff\x07\x00":  "2147483647 items in 1 bytes",
		head + "\x00\x00" + largest:            "cut short",
		head + "\x00\x00\x00" + "\x00\x00\x00": "3 bytes left over",
	} {
		if err := new(record).decode([]byte(data)); !errors.Is(err, wire.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%x: got %v, want %q", data, err, want)
		}
	}
}

func TestTheFirstErrorStays(t *testing.T) {
	r := wire.NewReader([]byte{1, 1, 1, 1})
	r.Failf("first")
	if r.Byte() != 0 || r.Uint() != 0 || r.Bool() || len(r.Bytes()) != 0 || r.Count(9, 1) != 0 || r.Len() != 0 {
		t.Error("read something after an error")
	}
	if err := r.Done(); err == nil || err.Error() != "malformed: first" || !errors.Is(r.Err(), err) {
		t.Errorf("got %v", err)
	}
}

func TestAppendingToWhatWasReadLeavesTheRest(t *testing.T) {
	r := wire.NewReader([]byte{1, 2})
	if grown := append(r.Take(1), 9); r.Byte() != 2 {
		t.Errorf("%v overwrote the input", grown)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sample.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var v record
		var err error
		fuzztest.BoundAllocation(t, data, func() { err = v.decode(data) })
		if err == nil && !bytes.Equal(v.encode(), data) {
			t.Fatalf("came back as %x", v.encode())
		}
		if err != nil && !errors.Is(err, wire.ErrMalformed) {
			t.Fatalf("refused without ErrMalformed: %v", err)
		}
	})
}
