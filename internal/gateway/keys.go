package gateway

import (
	"container/list"
	"context"
	"crypto/sha256"
	"sync"
	"time"
)

const (
	// keyLifetime is how long a key is remembered after its answer.
	keyLifetime = 5 * time.Minute
	// maxKeys is never made room in: to forget a key early could run its call twice.
	maxKeys = 1 << 20
	// maxKeptBytes bounds the answers. The oldest go first, and their keys stay.
	maxKeptBytes = 256 << 20
)

type digest = [sha256.Size]byte

// A keyTable remembers what came of the calls that had an idempotency key.
type keyTable struct {
	maxKeys, maxBytes int
	now               func() time.Time

	mu       sync.Mutex
	closed   bool
	entries  map[digest]*entry
	answered list.List     // of *entry, the oldest first
	kept     *list.Element // the oldest that still has its answer
	bytes    int
}

type entry struct {
	key, request digest
	flight       *flight // nil once it is answered
	answer       reply   // without a body once that has been dropped
	expires      time.Time
}

// A flight is a call that is running, and the requests that wait for it.
type flight struct {
	callers int
	// wanted ends when the last caller has left.
	wanted  context.Context
	abandon context.CancelFunc

	done   chan struct{}
	answer reply // zero if the call was abandoned before it did anything
}

func newKeyTable() *keyTable {
	return &keyTable{maxKeys: maxKeys, maxBytes: maxKeptBytes, now: time.Now, entries: map[digest]*entry{}}
}

// join returns the answer that a key has, or else its flight, which the caller must leave.
// If the key is new it calls start, which must not block and must see to it that land follows.
func (t *keyTable) join(key, request digest, start func(*entry, *flight)) (reply, *flight, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trim()
	e, known := t.entries[key]
	switch {
	case t.closed:
		return reply{}, nil, problemf(codeBusy, "the gateway is stopping")
	case !known && len(t.entries) >= t.maxKeys:
		return reply{}, nil, problemf(codeBusy, "the gateway is at its limit of %d idempotency keys in %v: try again, or pack calls under one key", t.maxKeys, keyLifetime)
	case !known:
		e = &entry{key: key, request: request, flight: &flight{done: make(chan struct{})}}
		e.flight.wanted, e.flight.abandon = context.WithCancel(context.Background())
		t.entries[key] = e
		start(e, e.flight)
	case e.request != request:
		return reply{}, nil, problemf(codeKeyConflict, "this idempotency key has been used for another request: repeat that one byte for byte, or take a new key")
	case e.flight == nil && e.answer.body == nil:
		return reply{}, nil, problemf(codeAnswerGone, "the call under this idempotency key ended with status %d, and its answer has made room for others within the limit of %d MiB",
			e.answer.status, t.maxBytes>>20)
	case e.flight == nil:
		return e.answer, nil, nil
	}
	e.flight.callers++
	return reply{}, e.flight, nil
}

func (t *keyTable) leave(f *flight) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f.callers--; f.callers == 0 {
		f.abandon()
	}
}

// land ends an entry's flight. Unless the answer is final the key is forgotten, so that a repeat is run.
func (t *keyTable) land(e *entry, answer reply, final bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.flight.answer = answer
	close(e.flight.done)
	if !final {
		delete(t.entries, e.key)
		return
	}
	e.flight, e.answer, e.expires = nil, answer, t.now().Add(keyLifetime)
	if last := t.answered.PushBack(e); t.kept == nil {
		t.kept = last
	}
	t.bytes += cap(answer.body)
	t.trim()
}

func (t *keyTable) trim() {
	now := t.now()
	expired := func(at *list.Element) bool { return !now.Before(at.Value.(*entry).expires) }
	for ; t.kept != nil && (t.bytes > t.maxBytes || expired(t.kept)); t.kept = t.kept.Next() {
		e := t.kept.Value.(*entry)
		t.bytes -= cap(e.answer.body)
		e.answer.body = nil
	}
	for first := t.answered.Front(); first != nil && expired(first); first = t.answered.Front() {
		delete(t.entries, t.answered.Remove(first).(*entry).key)
	}
}

// close has join start nothing more.
func (t *keyTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}
