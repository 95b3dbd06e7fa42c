package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func recordsOf(texts ...string) Records {
	return func(w *RecordWriter) {
		for _, text := range texts {
			w.End(append(w.Begin(), text...))
		}
	}
}

func TestRecordsComeBackAndLeaveWhatFollows(t *testing.T) {
	texts := []string{"one", "", string(make([]byte, 5000)), "four"}
	var stream bytes.Buffer
	n, err := Records(func(w *RecordWriter) {
		w.Include(recordsOf(texts...))
		w.Include(bytes.NewReader([]byte("rest")))
	}).WriteTo(&stream)
	if err != nil || n != int64(stream.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", n, stream.Len(), err)
	}
	whole := stream.Bytes()
	records, i := NewRecordReader(iotest.OneByteReader(&stream)), 0
	records.Each(4, func(r *Reader) {
		if got := string(r.Take(r.Len())); got != texts[i] {
			t.Errorf("record %d is %.10q", i, got)
		}
		i++
	})
	if records.Err() != nil || i != 4 || stream.String() != "rest" {
		t.Errorf("%d records, then %q: %v", i, stream.String(), records.Err())
	}
	for cut := range len(whole) - len("rest") {
		records := NewRecordReader(bytes.NewReader(whole[:cut]))
		if records.Each(1<<62, func(r *Reader) { r.Take(r.Len()) }); !errors.Is(records.Err(), ErrMalformed) {
			t.Fatalf("cut at %d: %v", cut, records.Err())
		}
	}
}

func TestARecordsLengthIsNotBelieved(t *testing.T) {
	records := NewRecordReader(bytes.NewReader([]byte{0xFF, 0xFF, 0xFF, 0xFF, 1}))
	if records.Next(func(*Reader) {}) || cap(records.buffer) > 4096 {
		t.Errorf("a buffer of %d bytes, and %v", cap(records.buffer), records.Err())
	}
}

func TestAStreamsOwnErrorsArePassedOn(t *testing.T) {
	records := NewRecordReader(iotest.ErrReader(io.ErrClosedPipe))
	if records.Next(func(*Reader) {}); !errors.Is(records.Err(), io.ErrClosedPipe) {
		t.Errorf("reading: %v", records.Err())
	}
	reader, writer := io.Pipe()
	reader.CloseWithError(io.ErrShortWrite)
	released := false
	_, err := Records(func(w *RecordWriter) {
		w.Include(recordsOf("one"))
		w.Include(Records(func(*RecordWriter) { released = true }))
	}).WriteTo(writer)
	if !errors.Is(err, io.ErrShortWrite) || !released {
		t.Errorf("writing: %v, and the later stream was called: %t", err, released)
	}
}
