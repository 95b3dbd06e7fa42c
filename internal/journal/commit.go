package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
)

const (
	// writeBuffer gathers small values into one system call. A large one goes around it, uncopied.
	writeBuffer = 32 << 10
	// reserveBytes of zeros follow a small transaction that lengthens its file. Syncing
	// those that overwrite them costs the file system no record of a new length.
	reserveBytes = 256 << 10
)

var zeros [reserveBytes]byte

// A tail is the last segment, open for writing.
type tail struct {
	file   *os.File
	size   int64 // of the file, zeros included
	buffer *bufio.Writer
}

// Commit stores records, all or nothing, and returns once they are durable. It then forgets some keys, also
// among those records. After the disk has failed one call, all later ones fail too.
func (j *Journal) Commit(records []Record, forget []Key) error {
	if err := j.writable(); err != nil {
		return err
	}
	for _, r := range records {
		if len(r.Value) > math.MaxInt32 {
			return fmt.Errorf("cannot store a record of %d bytes", len(r.Value))
		}
	}
	moved, err := j.toMove(records)
	if err != nil {
		return err
	}
	added, err := j.append(slices.Concat(moved, records))
	if err != nil {
		return j.fail(err)
	}
	j.update(added, forget)
	j.deleteUnused()
	return nil
}

func (j *Journal) writable() error {
	if j.failed == nil && j.tail == nil {
		return errors.New("it is open for reading only")
	}
	return j.failed
}

func (j *Journal) fail(err error) error {
	j.failed = fmt.Errorf("cannot write: %w", err)
	return j.failed
}

func (j *Journal) last() *segment { return &j.segments[len(j.segments)-1] }

func (j *Journal) append(records []Record) ([]entry, error) {
	if j.last().length >= j.segmentBytes {
		if err := j.startSegment(); err != nil {
			return nil, err
		}
	}
	s, t := j.last(), j.tail
	size, err := t.file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	h, directory := lay(records, s.number, s.length)
	t.buffer.Reset(io.NewOffsetWriter(t.file, h.offset))
	writeTransaction(t.buffer, h.encode(j.id), directory, records)
	if end := h.end(); end > t.size {
		if t.size = end; end-h.offset < reserveBytes/8 && end < j.segmentBytes {
			reserve := zeros[:min(reserveBytes, j.segmentBytes-end)]
			_, _ = t.buffer.Write(reserve)
			t.size += int64(len(reserve))
		}
	}
	if err := t.buffer.Flush(); err != nil {
		return nil, err
	}
	if err := syncData(t.file); err != nil {
		return nil, err
	}
	if size < s.length { // the write has left a hole
		return nil, damaged("%s is cut short", name(s.number))
	}
	s.length = h.end()
	entries, _ := h.entries(directory)
	return entries, nil
}

// writeTransaction leaves any error for Flush to report.
func writeTransaction(w *bufio.Writer, header, directory []byte, records []Record) {
	_, _ = w.Write(header)
	_, _ = w.Write(directory)
	for _, r := range records {
		if len(r.Value) > writeBuffer {
			_ = w.Flush()
		}
		_, _ = w.Write(r.Value)
	}
	_ = w.WriteByte(endByte)
}

// startSegment ends the last segment, or segment 0, and makes the next one the tail.
func (j *Journal) startSegment() error {
	h := segmentHeader{id: j.id, number: 1}
	if len(j.segments) > 0 {
		h.number, h.before = j.last().number+1, j.last().length
	}
	if err := createFile(j.path(h.number), h.encode(version)); err != nil {
		return err
	}
	j.segments = append(j.segments, segment{number: h.number, length: segmentHeaderSize})
	// The one that has just ended stays in memory, for a peer that lags a little.
	if n := len(j.segments); n > 2 {
		uncache(j.path(j.segments[n-3].number))
	}
	return j.openTail()
}

// openTail makes the last segment durable as it was read, without whatever follows its transactions.
func (j *Journal) openTail() error {
	s := j.last()
	file, err := os.OpenFile(j.path(s.number), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	old := j.tail
	j.tail = &tail{file, s.length, bufio.NewWriterSize(nil, writeBuffer)}
	if err = errors.Join(file.Truncate(s.length), file.Sync()); old != nil {
		err = errors.Join(err, old.file.Close())
	}
	return err
}
