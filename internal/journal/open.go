package journal

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/hotgraph/hotgraph/internal/durable"
)

const (
	// SegmentBytes is the usual length at which a segment is full.
	SegmentBytes = 16 << 20
	// lockWait lets a process that is exiting release the journal.
	lockWait = 250 * time.Millisecond
)

// Open locks and reads the journal in a folder, and changes no file. Those that are not exclusive may be open together.
func Open(folder string, exclusive bool) (*Journal, error) {
	anchor, err := lock(folder, exclusive)
	if err != nil {
		return nil, err
	}
	j := &Journal{folder: folder, anchor: anchor, index: map[Key]place{}}
	if err := j.load(); err != nil {
		return nil, errors.Join(err, anchor.Close())
	}
	return j, nil
}

// CheckFree returns [ErrLocked] if the journal in a folder is open exclusively, and otherwise nil.
func CheckFree(folder string) error {
	anchor, err := lock(folder, false)
	if errors.Is(err, ErrLocked) {
		return err
	}
	if err == nil {
		_ = anchor.Close()
	}
	return nil
}

func lock(folder string, exclusive bool) (*os.File, error) {
	path, flag := filepath.Join(folder, AnchorName), os.O_RDONLY
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(AnchorName + " is not a regular file")
	}
	if exclusive {
		flag = os.O_RDWR // which a network file system wants for such a lock
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockWait / 10) {
		if err = tryLock(file, exclusive); err == nil {
			return file, nil
		}
		if !errors.Is(err, ErrLocked) || time.Now().After(deadline) {
			return nil, errors.Join(err, file.Close())
		}
	}
}

// load reads segment 0, and the last run of segments that has no gap. Those before it were being deleted, or else records are missing.
func (j *Journal) load() error {
	found, err := numbers(j.folder)
	if err != nil {
		return err
	}
	if _, err := j.scan(0, 0, false); err != nil {
		return err
	}
	first := len(found) - 1
	for first > 1 && found[first-1] == found[first]-1 {
		first--
	}
	if first < 1 {
		return nil
	}
	j.doomed = found[1:first]
	var length int64
	for i, number := range found[first:] {
		j.segments = append(j.segments, segment{number: number})
		if length, err = j.scan(number, length, first+i == len(found)-1); err != nil {
			return err
		}
		j.last().length = length
	}
	if only := j.segments[0]; len(j.segments) == 1 && only.number > 1 && only.length == segmentHeaderSize {
		return damaged("%s is missing", name(only.number-1))
	}
	return nil
}

// Resume makes a journal that is open exclusively ready for [Journal.Commit]. It cuts off
// an interrupted transaction, and syncs what a process that was killed left in the kernel's cache.
func (j *Journal) Resume(segmentBytes int64) error {
	j.segmentBytes = segmentBytes
	prepare := j.openTail
	if len(j.segments) == 0 {
		prepare = j.startSegment
	}
	if err := errors.Join(prepare(), durable.Sync(j.folder)); err != nil {
		return j.fail(err)
	}
	return nil
}
