package sim

import "time"

// An action is what an event does.
type action uint8

const (
	doCall action = iota
	doDeliver
	doFlush
	doWake
	doWrite
	doCommit
	doApply
)

// An event happens to one life of a host, or if it has no host to the world.
type event struct {
	host   *host
	life   int32
	action action
	// A message has the index of its sender, and is for the mesh of one epoch.
	from    int8
	epoch   uint8
	payload any // a message, or for doCall a func()
}

// queue is a heap of events, by time and then by order of arrival. The heap holds
// no pointers, which spares the collector most of a run's work.
type queue struct {
	heap   []ticket
	events []event
	free   []uint32
	serial uint32
}

type ticket struct {
	at            time.Duration
	serial, index uint32
}

func (t ticket) before(u ticket) bool { return t.at < u.at || t.at == u.at && t.serial < u.serial }

func (q *queue) push(at time.Duration, e event) {
	q.serial++
	t := ticket{at, q.serial, uint32(len(q.events))}
	if last := len(q.free) - 1; last >= 0 {
		t.index, q.free = q.free[last], q.free[:last]
		q.events[t.index] = e
	} else {
		q.events = append(q.events, e)
	}
	i := len(q.heap)
	q.heap = append(q.heap, t)
	for ; i > 0 && t.before(q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = t
}

func (q *queue) pop() (time.Duration, event) {
	first, size := q.heap[0], len(q.heap)-1
	moved, i := q.heap[size], 0
	for child := 1; child < size; i, child = child, 2*child+1 {
		if child+1 < size && q.heap[child+1].before(q.heap[child]) {
			child++
		}
		if !q.heap[child].before(moved) {
			break
		}
		q.heap[i] = q.heap[child]
	}
	q.heap[i] = moved
	q.heap, q.free = q.heap[:size], append(q.free, first.index)
	return first.at, q.events[first.index]
}

func (w *world) after(delay time.Duration, call func()) {
	w.queue.push(w.now+delay, event{payload: call})
}

// runUntil plays events until done is true, and reports whether that took at most limit.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	// A cluster that is busy without end would otherwise take hours to reach the limit.
	const mostEvents = 5_000_000
	end := w.now + limit
	for played := 0; w.violation == nil; played++ {
		switch {
		case done():
			return true
		case len(w.queue.heap) == 0 || w.queue.heap[0].at > end:
			w.now = end
			return done()
		case played > mostEvents:
			w.violate("livelock", "%d events have not ended a phase: %s", played, w.standings())
		default:
			w.step()
		}
	}
	return false
}

func (w *world) step() {
	var e event
	w.now, e = w.queue.pop()
	h := e.host
	switch {
	case h == nil:
		e.payload.(func())()
	case e.life != h.life:
	case w.now < h.pausedUntil:
		w.queue.push(h.pausedUntil, e)
	default:
		w.digest = fold(w.digest, uint64(w.now)<<16|uint64(h.index)<<8|uint64(e.action))
		h.handle(e)
	}
}
