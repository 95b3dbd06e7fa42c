package graph

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// maxPassedOver bounds the entries that one page looks at and leaves out.
const maxPassedOver = 1 << 16

// A page writes the entries that readPage reads.
type page struct {
	b              []byte
	countAt        int
	entries, limit int
	room           int
}

func newPage(head []byte, call chain.Call, q *request) (page, *refusal) {
	const trailer = MaxName + 2 // the longest cursor
	return page{b: append(head, 0, 0), countAt: len(head), limit: int(q.number), room: call.Room - trailer}, pageField.check(int64(q.number))
}

// take accepts p.b with one more entry, if there is room. The first is always
// accepted, so that a reader either gets on or is told that it has no room.
func (p *page) take(longer []byte) bool {
	if p.entries == p.limit || p.entries > 0 && len(longer) > p.room {
		return false
	}
	p.b = longer
	p.entries++
	binary.BigEndian.PutUint16(p.b[p.countAt:], uint16(p.entries))
	return true
}

func (p *page) end(next string) []byte { return wire.AppendBytes(p.b, next) }

// joinNumbers spells a cursor.
func joinNumbers(numbers ...uint64) string {
	var b []byte
	for k, n := range numbers {
		if k > 0 {
			b = append(b, '.')
		}
		b = strconv.AppendUint(b, n, 10)
	}
	return string(b)
}

// splitNumbers reads a cursor into numbers, which an empty one leaves as they are.
func splitNumbers(cursor []byte, numbers ...*uint64) *refusal {
	if len(cursor) == 0 {
		return nil
	}
	words := strings.SplitN(string(cursor), ".", len(numbers))
	if len(words) != len(numbers) {
		return refuseCursor(cursor)
	}
	for k, word := range words {
		var err error
		if *numbers[k], err = strconv.ParseUint(word, 10, 63); err != nil {
			return refuseCursor(cursor)
		}
	}
	return nil
}

func refuseCursor(cursor []byte) *refusal {
	return &refusal{cause: badCursor, field: cursorField, names: excerpt(cursor)}
}

// statusRange returns the statuses from first to last that a filter's state stands for, or all if that is empty.
func statusRange(state []byte, first, last status) (from, to status, no *refusal) {
	if len(state) == 0 {
		return first, last, nil
	}
	k := slices.Index(states[first:last+1], State(state))
	if k < 0 {
		return 0, 0, &refusal{cause: unknownState, names: excerpt(state)}
	}
	if from = first + status(k); from == blocked {
		return blocked, backingOff, nil
	}
	return from, from, nil
}
