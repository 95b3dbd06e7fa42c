package transport

import (
	"slices"
	"sync"
	"time"
)

const (
	maxQueuedFrames = 8192
	// A queue holds queuedBodies of its lane's largest, or minQueueBytes if that is more.
	queuedBodies  = 4
	minQueueBytes = 1 << 20
)

// A queue holds the frames for one lane of one peer.
//
// While the lane is down it takes frames only if a connection is expected, and
// keeps each for no longer than hold.
type queue struct {
	maxBytes int
	hold     time.Duration
	filled   chan struct{}

	mu       sync.Mutex
	waiting  []queued
	frames   int // waiting, or taken and not yet written
	bytes    int // of those frames' bodies
	up       bool
	expected time.Time // when a connection last seemed near
}

type queued struct {
	kind byte
	body Body
	at   time.Time // set only while the lane is down
}

func newQueue(maxBody int, hold time.Duration) *queue {
	return &queue{
		maxBytes: max(queuedBodies*maxBody, minQueueBytes),
		hold:     hold,
		filled:   make(chan struct{}, 1),
		expected: time.Now(),
	}
}

func (q *queue) push(kind byte, body Body) bool {
	entry := queued{kind: kind, body: body}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.up {
		entry.at = time.Now()
		q.dropStale()
		if entry.at.Sub(q.expected) > q.hold {
			return false
		}
	}
	if q.frames == maxQueuedFrames || body.Size() > q.maxBytes-q.bytes {
		return false
	}
	q.waiting = append(q.waiting, entry)
	q.frames++
	q.bytes += body.Size()
	signal(q.filled)
	return true
}

// take returns all waiting frames, and reuses the cleared spare for the next ones.
// They count against the limits until written is called for each.
func (q *queue) take(spare []queued) []queued {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.waiting
	q.waiting = spare[:0]
	return taken
}

func (q *queue) written(body Body) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.frames--
	q.bytes -= body.Size()
}

// settle drops stale frames and returns the bytes that remain.
func (q *queue) settle() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropStale()
	return q.bytes
}

func (q *queue) dropStale() {
	if q.up {
		return
	}
	stale := 0
	for stale < len(q.waiting) && time.Since(q.waiting[stale].at) > q.hold {
		q.bytes -= q.waiting[stale].body.Size()
		stale++
	}
	q.frames -= stale
	q.waiting = slices.Delete(q.waiting, 0, stale)
}

// expect notes that a connection is likely soon.
func (q *queue) expect() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expected = time.Now()
}

func (q *queue) connected() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropStale()
	q.up = true
}

// disconnected drops everything: it may have waited long behind a dead connection.
func (q *queue) disconnected() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting, q.frames, q.bytes = nil, 0, 0
	q.up, q.expected = false, time.Now()
}

func (q *queue) isUp() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.up
}
