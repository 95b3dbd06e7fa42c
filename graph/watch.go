package graph

import (
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// An event is an Event as stored.
type event struct {
	task    uint32
	attempt uint16
	status  status
}

// wholeGraph is the task of an event about the graph itself.
const wholeGraph = math.MaxUint32

// An eventLog holds a graph's events. It opens with the first tasks becoming ready one
// after the other, as far as they have no parents, and those events are only counted.
type eventLog struct {
	rest    []event
	opening int
}

func openingEvent(k int) event { return event{task: uint32(k), status: ready} }

func (l *eventLog) len() int { return l.opening + len(l.rest) }

func (l *eventLog) at(k int) event {
	if k < l.opening {
		return openingEvent(k)
	}
	return l.rest[k-l.opening]
}

// opens reports whether e would continue the opening.
func (l *eventLog) opens(e event) bool { return len(l.rest) == 0 && e == openingEvent(l.opening) }

func (l *eventLog) add(e event) {
	if l.opens(e) {
		l.opening++
	} else {
		l.rest = append(l.rest, e)
	}
}

// reserve makes room for so many events in all.
func (l *eventLog) reserve(total int) { l.rest = slices.Grow(l.rest, max(0, total-l.len())) }

func (g *graph) record(e event) {
	g.events.add(e)
	g.account(eventCost, eventSize)
}

// A mark is a place in the events of one incarnation of a graph.
type mark struct {
	graph            string
	serial, position uint64
}

func (g *graph) mark(position int) mark { return mark{g.name, g.serial, uint64(position)} }

func (at mark) appendTo(b []byte) []byte {
	return wire.AppendUint(wire.AppendUint(wire.AppendBytes(b, at.graph), at.serial), at.position)
}

func readMark(r *wire.Reader) mark { return mark{readString(r), r.Uint(), r.Uint()} }

// checksum catches a cursor that is given with the wrong graph.
func (at mark) checksum() uint64 { return uint64(crc32.ChecksumIEEE([]byte(at.graph))) }

func (at mark) prefix() string { return joinNumbers(at.checksum(), at.serial) + "." }

// SameGraph reports whether two cursors among events belong to one graph. A graph
// that was submitted under the name of a deleted one is another.
func (c Cursor) SameGraph(other Cursor) bool {
	end := strings.LastIndexByte(string(c), '.') + 1
	return end > 0 && strings.HasPrefix(string(other), string(c[:end]))
}

func (at mark) cursor() Cursor { return cursorAt(at.prefix(), at.position) }

func cursorAt(prefix string, position uint64) Cursor {
	var digits [20]byte
	return Cursor(prefix + string(strconv.AppendUint(digits[:0], position, 10)))
}

// watch refuses a cursor that lies ahead of this machine, in its events or in its
// graphs. Off the log, that may only mean that the machine lags.
func (m *Machine) watch(call chain.Call, g *graph, name string, q *request) ([]byte, *refusal) {
	visible := g.showsAll(call.Agent)
	at := mark{graph: name}
	switch {
	case len(q.cursor) > 0:
		var checksum uint64
		if splitNumbers(q.cursor, &checksum, &at.serial, &at.position) != nil || checksum != at.checksum() {
			return nil, refuseCursor(q.cursor)
		}
	case visible:
		at = g.mark(0)
	default:
		return nil, unseen(call.Agent, name)
	}

	kept := visible && at.serial == g.serial
	p, no := newPage(at.appendTo([]byte{kindEvents}), call, q)
	switch {
	case no != nil:
		return nil, no
	case !kept && at.serial > 0 && at.serial <= m.serial:
		return nil, &refusal{cause: compacted}
	case !kept || at.position > uint64(g.events.len()):
		return nil, refuseCursor(q.cursor)
	}
	next := at.position
	for ; next < uint64(g.events.len()); next++ {
		e := g.events.at(int(next))
		var id []byte
		if e.task != wholeGraph {
			id = g.id(e.task)
		}
		if !p.take(wire.AppendInt(append(wire.AppendBytes(p.b, id), byte(e.status)), int(e.attempt))) {
			break
		}
	}
	return wire.AppendBool(p.b, g.state.done() && next == uint64(g.events.len())), nil
}
