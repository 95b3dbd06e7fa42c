package journal

import (
	"errors"
	"io"
	"os"
)

const (
	// writeBuffer gathers small values into one system call. A large one goes around it, uncopied.
	writeBuffer = 32 << 10
	// reserveBytes of zeros follow a small transaction that lengthens its file. Syncing
	// those that overwrite them costs the file system no record of a new length.
	reserveBytes = 256 << 10
)

var zeros [reserveBytes]byte

// A file is what a tail asks of its own. Tests cut the power there.
type file interface {
	io.WriterAt
	io.Seeker
	io.Closer
	Truncate(size int64) error
	Sync() error
}

type dataFile struct{ *os.File }

func (f dataFile) Sync() error { return syncData(f.File) }

// A tail is the last segment, open for writing.
//
// It splits a transaction only between sectors. The kernel may send a sector to the disk between two
// system calls, and one that is half done could not be told from damage.
type tail struct {
	file file
	size int64 // of the file, zeros included

	buffer []byte
	offset int64 // of the buffer
	err    error
}

// append makes a transaction durable. Zeros may follow it, up to a limit on the file's size.
func (t *tail) append(h header, parts [][]byte, limit int64) error {
	size, err := t.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	t.offset = h.offset
	for _, part := range parts {
		t.write(part)
	}
	if end := h.end(); end > t.size {
		if end-h.offset < reserveBytes/8 && end < limit {
			t.write(zeros[:min(reserveBytes, limit-end)])
		}
		t.size = t.offset + int64(len(t.buffer))
	}
	if t.flush(); t.err == nil {
		t.err = t.file.Sync()
	}
	if t.err != nil {
		// The kernel may go on showing what it has failed to write, and the next start would build on that.
		return errors.Join(t.err, t.file.Truncate(h.offset))
	}
	if size < h.offset { // the write has left a hole
		return damaged("%s is cut short", name(h.segment))
	}
	return nil
}

func (t *tail) write(p []byte) {
	if len(t.buffer)+len(p) > writeBuffer {
		toBoundary := int(-(t.offset + int64(len(t.buffer))) & (sectorSize - 1))
		if len(p) > toBoundary {
			t.buffer, p = append(t.buffer, p[:toBoundary]...), p[toBoundary:]
			t.flush()
		}
		if whole := len(p) - len(p)%sectorSize; len(p) > writeBuffer {
			t.writeOut(p[:whole])
			p = p[whole:]
		}
	}
	t.buffer = append(t.buffer, p...)
}

func (t *tail) flush() {
	t.writeOut(t.buffer)
	t.buffer = t.buffer[:0]
}

func (t *tail) writeOut(p []byte) {
	if t.err == nil {
		_, t.err = t.file.WriteAt(p, t.offset)
	}
	t.offset += int64(len(p))
}
