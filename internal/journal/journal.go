package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	// ErrLocked means that the journal is open already.
	ErrLocked = errors.New("in use by another process")
	// ErrDamaged means that a file does not hold what was written to it.
	ErrDamaged = errors.New("damaged")
	// ErrVersion means that a file has a format that this program does not read.
	ErrVersion = errors.New("unknown format")

	errClosed = errors.New("it is not open")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// A Key names a record. It holds no pointer, so the collector never scans the index.
type Key struct {
	Kind byte
	ID   [32]byte
}

// A Record is a key and its value.
type Record struct {
	Key   Key
	Value []byte
}

// A place is where a value lies.
type place struct {
	segment   uint64
	offset    int64
	size, sum uint32
}

// A Journal is an open folder of segments. [Journal.Get], [Journal.Has] and [Journal.Keys] may run beside any call. Others must not overlap.
type Journal struct {
	folder string
	id     id
	anchor *os.File // segment 0, which is locked
	// segmentBytes is the length at which a segment is full.
	segmentBytes int64

	// segments are those after 0, oldest first and without a gap.
	segments []segment
	tail     *tail // nil until the journal is resumed
	// failed is the first error of the disk. After a failed sync nobody knows what it holds.
	failed   error
	moving   []Key    // what was in use in the oldest segment, when emptying it began
	doomed   []uint64 // segments to delete once a transaction is durable
	deleting sync.WaitGroup

	mu    sync.RWMutex
	index map[Key]place // nil once closed
}

// A segment knows how many of its bytes hold transactions, and how many of those are in use.
type segment struct {
	number       uint64
	length, live int64
}

const namePrefix = "journal-"

// AnchorName is that of segment 0. A folder holds a journal for as long as it holds this file.
const AnchorName = namePrefix + "0"

func name(number uint64) string { return namePrefix + strconv.FormatUint(number, 10) }

func parseName(text string) (number uint64, ok bool) {
	number, _ = strconv.ParseUint(strings.TrimPrefix(text, namePrefix), 10, 64)
	return number, name(number) == text
}

// IsSegment reports whether a file's name is that of a segment.
func IsSegment(name string) bool {
	_, ok := parseName(name)
	return ok
}

// numbers returns those of the segments in a folder, ascending.
func numbers(folder string) (found []uint64, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if number, ok := parseName(entry.Name()); ok {
			found = append(found, number)
		}
	}
	slices.Sort(found)
	return found, err
}

// Names returns those of the segments in a folder, oldest first.
func Names(folder string) (names []string, err error) {
	found, err := numbers(folder)
	for _, number := range found {
		names = append(names, name(number))
	}
	return names, err
}

func (j *Journal) path(number uint64) string { return filepath.Join(j.folder, name(number)) }

// Has reports whether there is a record.
func (j *Journal) Has(key Key) bool {
	j.mu.RLock()
	defer j.mu.RUnlock()
	_, found := j.index[key]
	return found
}

// Keys returns those of all records, in no order.
func (j *Journal) Keys() []Key {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return slices.Collect(maps.Keys(j.index))
}

// Get returns a record's value in memory of its own, or nil if there is no such record.
func (j *Journal) Get(key Key) ([]byte, error) {
	file, at, err := j.find(key)
	if file == nil {
		return nil, err
	}
	defer file.Close()
	value := make([]byte, at.size)
	switch _, err := file.ReadAt(value, at.offset); {
	case errors.Is(err, io.EOF):
		return nil, damaged("%s is cut short", name(at.segment))
	case err != nil:
		return nil, err
	case recordSum(key, value) != at.sum:
		return nil, damaged("the record at byte %d of %s fails its checksum", at.offset, name(at.segment))
	}
	return value, nil
}

// find opens the segment under the lock, so that it stays readable if a transaction deletes it.
func (j *Journal) find(key Key) (*os.File, place, error) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.index == nil {
		return nil, place{}, errClosed
	}
	at, found := j.index[key]
	if !found {
		return nil, at, nil
	}
	file, err := os.Open(j.path(at.segment))
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged("%s is missing", name(at.segment))
	}
	return file, at, err
}

// Forget gives up records, without a write.
func (j *Journal) Forget(keys []Key) { j.update(nil, keys) }

// update shows readers all of a change at once.
func (j *Journal) update(added []entry, forgotten []Key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	forget := func(key Key) {
		if old, found := j.index[key]; found {
			j.count(old, -1)
			delete(j.index, key)
		}
	}
	for _, e := range added {
		forget(e.key)
		j.index[e.key] = e.place
		j.count(e.place, 1)
	}
	for _, key := range forgotten {
		forget(key)
	}
}

func (j *Journal) count(at place, sign int64) {
	if at.segment > 0 {
		j.segments[at.segment-j.segments[0].number].live += sign * (entrySize + int64(at.size))
	}
}

// Close releases the journal. Later calls fail.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.index == nil {
		return nil
	}
	j.index, j.failed = nil, errClosed
	j.deleting.Wait()
	var err error
	if j.tail != nil {
		err = j.tail.file.Close()
	}
	return errors.Join(err, j.anchor.Close())
}
