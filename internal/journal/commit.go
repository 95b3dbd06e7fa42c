package journal

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
)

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
	s := j.last()
	h, directory := lay(records, s.number, s.length)
	if err := j.tail.append(h, h.parts(j.id, directory, records), j.segmentBytes); err != nil {
		return nil, err
	}
	s.length = h.end()
	entries, _ := h.entries(directory)
	return entries, nil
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
	j.tail = &tail{file: dataFile{file}, size: s.length}
	if err = errors.Join(file.Truncate(s.length), file.Sync()); old != nil {
		err = errors.Join(err, old.file.Close())
	}
	return err
}
