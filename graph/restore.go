package graph

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// maxCounter bounds the clocks, counters and shares of a snapshot, so that sums of them do not overflow.
const maxCounter = 1 << 62

// A restorer reads a snapshot into a machine.
type restorer struct {
	input
	m *Machine
	// Timers and lanes are ordered across graphs, so they are put in place last.
	timers  []savedTimer
	lanes   []*lane
	serial  uint64 // of the latest graph
	scratch []byte
}

type savedTimer struct {
	due    dueTime
	length time.Duration
	graph  *graph
	task   uint32
}

// Restore reads a snapshot into a new machine. It checks that the parts fit
// together, but finds no damage that leaves them so: authenticate the bytes first.
func (m *Machine) Restore(snapshot io.Reader) error {
	if m.serial != 0 || len(m.orgs) > 0 {
		return errors.New("restore task graphs: the machine is not new")
	}
	r := &restorer{input: input{from: snapshot, buffer: make([]byte, streamBuffer)}, m: m}
	r.counters()
	r.holders()
	for n := r.int(math.MaxInt32); n > 0 && r.err == nil; n-- {
		r.upload()
	}
	for n := r.int(math.MaxInt32); n > 0 && r.err == nil; n-- {
		r.graph()
	}
	r.peek(1)
	r.require(len(r.rest) == 0, "bytes are left over")
	for _, h := range m.holders.list {
		r.require((h.runs == 0) == (h.org == ""), "a holder does not match the runs")
	}
	if r.err != nil {
		return fmt.Errorf("restore task graphs: %w", r.err)
	}
	r.startTimers()
	r.lineUp()
	return nil
}

func (r *restorer) counters() {
	r.require(string(r.append(nil, len(snapshotMagic))) == snapshotMagic, "this is not a snapshot of task graphs")
	if version := r.byte(); version != snapshotVersion {
		r.require(false, fmt.Sprintf("format version %d, but this build reads version %d", version, snapshotVersion))
	}
	m := r.m
	m.now, m.time = r.duration(maxCounter), int64(r.uint(math.MaxInt64))
	m.serial, m.token, m.turn, m.timers.started = r.uint(maxCounter), r.uint(maxCounter), r.uint(maxCounter), r.uint(maxCounter)
}

func (r *restorer) duration(limit time.Duration) time.Duration {
	return time.Duration(r.uint(uint64(limit)))
}

func (r *restorer) text(limit int) string {
	r.scratch = r.append(r.scratch[:0], r.int(limit))
	return string(r.scratch)
}

// graphName reads "ORG/NAME", and returns the organisation too.
func (r *restorer) graphName() (*org, string) {
	name := r.text(2*MaxName + 1)
	owner, rest, _ := strings.Cut(name, "/")
	r.require(owner != "" && len(owner) <= MaxName && graphField.checkText([]byte(rest)) == nil, "a graph's name is invalid")
	return r.m.home(strings.Clone(owner)), name
}

func (r *restorer) digest() (sum digest) {
	r.scratch = r.append(r.scratch[:0], len(sum))
	copy(sum[:], r.scratch)
	return sum
}

func (r *restorer) holders() {
	hs := &r.m.holders
	for total := 1 + r.int(math.MaxInt32-1); len(hs.list) < total && r.err == nil; {
		h := holder{agentID: agentID{r.text(MaxName), r.text(math.MaxInt32)}, fenced: r.bool()}
		if h.org != "" && !h.fenced {
			r.require(hs.index[h.agentID] == 0, "a holder is listed twice")
			hs.index[h.agentID] = uint32(len(hs.list))
		}
		hs.list = append(roomForMore(hs.list, total), h)
	}
	hs.free = make([]uint32, r.index(len(hs.list)))
	free := make([]bool, len(hs.list))
	for k := range hs.free {
		n := r.index(len(hs.list))
		r.require(n != 0 && hs.list[n] == holder{} && !free[n], "a holder's number is not free")
		hs.free[k], free[n] = n, true
	}
}

func (r *restorer) upload() {
	o, name := r.graphName()
	key := uploadKey{graph: name, agent: r.text(math.MaxInt32), sum: r.digest(), parts: r.uint(MaxParts)}
	u, left, parts := r.m.uploads.find(key, o), r.duration(PartLifetime), r.uint(key.parts)
	r.require(parts > 0 && len(u.parts) == 0, "an upload is empty, or listed twice")
	for ; parts > 0 && r.err == nil; parts-- {
		index, data := r.uint(key.parts-1), r.bytes(MaxGraph-int(u.size))
		if r.require(len(data) > 0, "a staged part is empty") {
			u.put(index, data)
		}
	}
	r.m.uploads.keep(u, r.m.now+left-PartLifetime)
}

// startTimers starts every timer again, in the order in which they fall due, under its old number.
func (r *restorer) startTimers() {
	if len(r.timers) == 0 {
		return
	}
	slices.SortFunc(r.timers, func(a, b savedTimer) int {
		return cmp.Or(cmp.Compare(a.due.at, b.due.at), cmp.Compare(a.due.start, b.due.start))
	})
	ts, started := &r.m.timers, r.m.timers.started
	ts.reserve(len(r.timers))
	for _, t := range r.timers {
		run := &t.graph.runs[t.task]
		ts.started = t.due.start - 1
		run.timer = ts.start(t.due.at-t.length, t.length, t.graph, t.task)
		if t.graph.tasks[t.task].status == running {
			r.m.holdLease(run)
		}
	}
	ts.started = started
}

// lineUp gives every lane its old turn.
func (r *restorer) lineUp() {
	slices.SortFunc(r.lanes, func(a, b *lane) int { return cmp.Compare(a.turn, b.turn) })
	turn := r.m.turn
	for _, l := range r.lanes {
		r.m.turn = l.turn - 1
		r.m.joinLines(l)
	}
	r.m.turn = turn
}
