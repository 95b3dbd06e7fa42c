package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// lengthBytes is the size of the length in front of each record. It is fixed, so
// that a reader takes no byte beyond its last record and streams can follow one another.
const lengthBytes = 4

// Records is a stream too long to hold at once, as the function that writes it.
type Records func(*RecordWriter)

// WriteTo implements [io.WriterTo]. It writes a record at a time, so w should buffer.
func (write Records) WriteTo(w io.Writer) (int64, error) {
	out := &RecordWriter{w: w, scratch: make([]byte, lengthBytes)}
	write(out)
	return out.written, out.err
}

// A RecordWriter writes records. After its first error it writes nothing more.
type RecordWriter struct {
	w       io.Writer
	scratch []byte
	written int64
	err     error
}

// Begin returns a buffer to append one record to, and to hand to End.
func (w *RecordWriter) Begin() []byte { return w.scratch[:lengthBytes] }

// End writes the record that was appended to Begin's buffer. It must be under 4 GiB.
func (w *RecordWriter) End(b []byte) {
	binary.BigEndian.PutUint32(b, uint32(len(b)-lengthBytes))
	w.scratch = b
	_, _ = w.Write(b) // the error is kept
}

// Write implements [io.Writer], for a stream within this one.
func (w *RecordWriter) Write(b []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.w.Write(b)
		w.written += int64(n)
	}
	return n, w.err
}

// Include writes another stream in place. It calls WriteTo also after an error, so that a capture is released.
func (w *RecordWriter) Include(stream io.WriterTo) {
	if _, err := stream.WriteTo(w); w.err == nil {
		w.err = err
	}
}

// A RecordReader reads what a [RecordWriter] wrote. After its first error it reads nothing more.
type RecordReader struct {
	r      io.Reader
	buffer []byte
	record Reader
	err    error
}

// NewRecordReader reads r a record at a time, so r should buffer.
func NewRecordReader(r io.Reader) *RecordReader { return &RecordReader{r: r} }

// Next runs read over the whole of the next record, and reports whether all is well so far.
// read must copy the bytes that it keeps.
func (r *RecordReader) Next(read func(*Reader)) bool {
	if r.fill(lengthBytes) && r.fill(int64(binary.BigEndian.Uint32(r.buffer))) {
		r.record = Reader{rest: r.buffer}
		read(&r.record)
		r.err = r.record.Done()
	}
	return r.err == nil
}

// Each is Next for count records. It stops at an error, so count need not be believed.
func (r *RecordReader) Each(count uint64, read func(*Reader)) {
	for count > 0 && r.Next(read) {
		count--
	}
}

// Err returns the first error: the stream's own, or one that wraps [ErrMalformed].
func (r *RecordReader) Err() error { return r.err }

// fill reads size bytes into the buffer, which grows only as they arrive.
func (r *RecordReader) fill(size int64) bool {
	const firstStep = 512
	for r.buffer = r.buffer[:0]; r.err == nil && int64(len(r.buffer)) < size; {
		have := len(r.buffer)
		step := int(min(size-int64(have), int64(max(have, firstStep))))
		r.buffer = slices.Grow(r.buffer, step)[:have+step]
		_, r.err = io.ReadFull(r.r, r.buffer[have:])
		if errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
			r.err = fmt.Errorf("%w: cut short", ErrMalformed)
		}
	}
	return r.err == nil
}
