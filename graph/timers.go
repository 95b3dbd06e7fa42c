package graph

import (
	"container/heap"
	"time"
)

// timers holds one timer for each task that runs, is delayed or backs off. Timers of equal
// length fall due in the order of their start, so each length has a list, and
// only the few lists need a heap. Starting and stopping then cost the same however
// many tasks run.
type timers struct {
	slots    []timer // slot 0 stands for none
	free     uint32  // unused slots, linked by next
	started  uint64
	pending  int
	byLength map[time.Duration]*timerList
	lists    timerLists // those that are not empty
	spare    *timerList // saves an allocation when tasks run one at a time
}

type timer struct {
	due                dueTime
	list               *timerList
	graph              *graph
	task, prev, next   uint32
	prevHeld, nextHeld uint32 // the same holder's other leases
}

// A dueTime orders timers totally: those due together fire in the order of their start.
type dueTime struct {
	at    time.Duration
	start uint64
}

type timerList struct {
	length      time.Duration
	due         dueTime // of first
	first, last uint32
	position    int // in the heap
}

// reserve makes room for so many timers, before the first is started.
func (ts *timers) reserve(n int) {
	ts.slots, ts.byLength = make([]timer, 1, 1+n), map[time.Duration]*timerList{}
}

func (ts *timers) start(now, length time.Duration, g *graph, task uint32) uint32 {
	if ts.slots == nil {
		ts.reserve(0)
	}
	slot := ts.free
	if slot == 0 {
		slot, ts.slots = uint32(len(ts.slots)), append(ts.slots, timer{})
	}
	ts.free = ts.slots[slot].next
	ts.started++
	ts.pending++
	due := dueTime{at: now + length, start: ts.started}

	list := ts.byLength[length]
	if list == nil {
		if list, ts.spare = ts.spare, nil; list == nil {
			list = new(timerList)
		}
		*list = timerList{length: length, due: due, first: slot}
		ts.byLength[length] = list
		heap.Push(&ts.lists, list)
	} else {
		ts.slots[list.last].next = slot
	}
	ts.slots[slot] = timer{due: due, list: list, graph: g, task: task, prev: list.last}
	list.last = slot
	return slot
}

func (ts *timers) stop(slot uint32) {
	t := &ts.slots[slot]
	list, prev, next := t.list, t.prev, t.next
	*t, ts.free = timer{next: ts.free}, slot
	ts.pending--
	if next == 0 {
		list.last = prev
	} else {
		ts.slots[next].prev = prev
	}
	switch {
	case prev != 0:
		ts.slots[prev].next = next
	case next != 0:
		list.first, list.due = next, ts.slots[next].due
		heap.Fix(&ts.lists, list.position)
	default:
		heap.Remove(&ts.lists, list.position)
		delete(ts.byLength, list.length)
		ts.spare = list
	}
}

func (ts *timers) deadline() (time.Duration, bool) {
	if len(ts.lists) == 0 {
		return 0, false
	}
	return ts.lists[0].due.at, true
}

// due returns the task whose timer is the earliest, if that is due. The timer stays until it is stopped.
func (ts *timers) due(now time.Duration) (g *graph, task uint32, ok bool) {
	if at, ok := ts.deadline(); !ok || at > now {
		return nil, 0, false
	}
	t := &ts.slots[ts.lists[0].first]
	return t.graph, t.task, true
}

// timerLists implements [heap.Interface].
type timerLists []*timerList

func (h *timerLists) Len() int { return len(*h) }

func (h *timerLists) Less(i, j int) bool {
	a, b := (*h)[i].due, (*h)[j].due
	return a.at < b.at || a.at == b.at && a.start < b.start
}

func (h *timerLists) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].position, s[j].position = i, j
}

func (h *timerLists) Push(x any) {
	list := x.(*timerList)
	list.position, *h = len(*h), append(*h, list)
}

func (h *timerLists) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
