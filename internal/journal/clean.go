package journal

import "os"

const (
	// The oldest segment is emptied when at most one byte in sparse is in use, there or in all. That bounds the files.
	sparse = 4
	// idleMove is how many bytes even the smallest transaction may take along.
	idleMove = 16 << 10
)

// toMove returns the records that a transaction takes along out of the oldest segment.
// They are twice its own size, so that moving keeps ahead of writing and no transaction waits long.
func (j *Journal) toMove(own []Record) (moved []Record, err error) {
	if len(j.moving) == 0 && j.wasteful() {
		for key, at := range j.index {
			if at.segment == j.segments[0].number {
				j.moving = append(j.moving, key)
			}
		}
	}
	allowance := int64(idleMove)
	for _, r := range own {
		allowance += 2 * (entrySize + int64(len(r.Value)))
	}
	for ; len(j.moving) > 0 && allowance > 0; j.moving = j.moving[1:] {
		key := j.moving[0]
		if j.index[key].segment != j.segments[0].number {
			continue
		}
		value, err := j.Get(key)
		if err != nil {
			return nil, err
		}
		moved, allowance = append(moved, Record{key, value}), allowance-entrySize-int64(len(value))
	}
	return moved, nil
}

func (j *Journal) wasteful() bool {
	ended := j.segments[:len(j.segments)-1]
	var length, live int64
	for _, s := range ended {
		length, live = length+s.length, live+s.live
	}
	return len(ended) > 0 && (ended[0].live*sparse <= ended[0].length || live*sparse <= length)
}

// deleteUnused is for when the transaction that has just ended is durable. A segment that stays is tried again after the next start.
func (j *Journal) deleteUnused() {
	for len(j.segments) > 1 && j.segments[0].live == 0 {
		j.doomed, j.segments, j.moving = append(j.doomed, j.segments[0].number), j.segments[1:], nil
	}
	if doomed := j.doomed; len(doomed) > 0 {
		j.doomed = nil
		j.deleting.Go(func() { // deleting a large file is slow
			for _, number := range doomed {
				_ = os.Remove(j.path(number))
			}
		})
	}
}
