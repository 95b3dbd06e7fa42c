package journal

import (
	"bytes"
	"os"
	"slices"
)

const (
	// sectorSize is the least that a disk writes whole or not at all.
	sectorSize = 512
	// readAhead holds many small transactions, and wastes little on a large one.
	readAhead = 32 << 10
)

// scan adds a segment's transactions to the index, and returns its length. before is that of the one before, or 0 if that is gone.
func (j *Journal) scan(number uint64, before int64, last bool) (int64, error) {
	file, err := os.Open(j.path(number))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	s := &scanner{file: file, size: info.Size(), number: number}
	length, err := j.scanFrom(s, before, last)
	if s.err != nil {
		return 0, s.err // which is no sign of damage, and no reason to drop a transaction
	}
	return length, err
}

func (j *Journal) scanFrom(s *scanner, before int64, last bool) (int64, error) {
	h, err := decodeSegmentHeader(s.read(0, segmentHeaderSize), s.number)
	switch {
	case err != nil:
		return 0, err
	case s.number == 0:
		j.id = h.id
	case h.id != j.id:
		return 0, damaged("%s and %s are not of one journal", name(s.number), AnchorName)
	case before != 0 && h.before != before:
		return 0, damaged("%s is cut short: it ends at byte %d, not %d", name(s.number-1), before, h.before)
	}
	s.id = h.id

	// Each transaction waits for the next, since only the last can have been interrupted.
	var latest header
	var entries []entry
	length := segmentHeaderSize
	for {
		next, more, intact := s.transaction(length)
		if !intact {
			break
		}
		j.update(entries, nil)
		latest, entries, length = next, more, next.end()
	}
	ended := allZero(s.read(length, s.size))
	if ended && last && length > segmentHeaderSize && !s.whole(latest, entries) {
		ended, entries, length = false, nil, latest.offset
	}
	if !ended && (!last || !s.interrupted(length)) || s.number == 0 && length == segmentHeaderSize {
		return 0, damaged("the transaction at byte %d of %s is unreadable or cut short", length, name(s.number))
	}
	j.update(entries, nil)
	return length, nil
}

// A scanner reads one segment. After an error of the disk, it reads nothing.
type scanner struct {
	file   *os.File
	size   int64
	id     id
	number uint64

	window []byte
	start  int64 // of the window
	err    error
}

// read returns as much of a range as the file has. The next call may overwrite it.
func (s *scanner) read(from, to int64) []byte {
	if to = min(to, s.size); from >= to || s.err != nil {
		return nil
	}
	if from < s.start || to > s.start+int64(len(s.window)) {
		size := int(min(max(to-from, readAhead), s.size-from))
		s.window, s.start = slices.Grow(s.window[:0], size)[:size], from
		if _, s.err = s.file.ReadAt(s.window, from); s.err != nil {
			return nil
		}
	}
	return s.window[from-s.start : to-s.start]
}

func (s *scanner) header(offset int64) (header, bool) {
	return decodeHeader(s.read(offset, offset+headerSize), s.id, s.number, offset)
}

// transaction reads all of one but its values.
func (s *scanner) transaction(offset int64) (h header, entries []entry, intact bool) {
	if h, intact = s.header(offset); !intact || h.end() > s.size {
		return h, nil, false
	}
	entries, intact = h.entries(s.read(offset+headerSize, h.valuesStart()))
	return h, entries, intact
}

// whole checks what transaction has not.
func (s *scanner) whole(h header, entries []entry) bool {
	for _, e := range entries {
		if recordSum(e.key, s.read(e.offset, e.offset+int64(e.size))) != e.sum {
			return false
		}
	}
	return bytes.Equal(s.read(h.end()-1, h.end()), []byte{endByte})
}

// interrupted reports whether a crash can explain the bad transaction at an offset. One that another follows was durable once.
func (s *scanner) interrupted(offset int64) bool {
	h, intact := s.header(offset)
	end := offset + headerSize
	if intact {
		end = h.end()
	}
	if intact && !allZero(s.read(end, s.size)) || !intact && s.headerAfter(offset) {
		return false
	}
	written := s.read(offset, end)
	if int64(len(written)) < end-offset || written[len(written)-1] == 0 {
		return true
	}
	for from := offset; from < end; from += sectorSize - from%sectorSize {
		if allZero(written[from-offset : min(end, from+sectorSize-from%sectorSize)-offset]) {
			return true
		}
	}
	return false
}

// headerAfter reports whether a transaction starts anywhere after an offset.
func (s *scanner) headerAfter(offset int64) bool {
	rest := s.read(offset, s.size)
	for at := 1; at < len(rest); at++ {
		i := bytes.Index(rest[at:], s.id[:])
		if i < 0 {
			break
		}
		at += i
		if _, found := decodeHeader(rest[at:], s.id, s.number, offset+int64(at)); found {
			return true
		}
	}
	return false
}

func allZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }
