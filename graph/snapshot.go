package graph

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A snapshot holds only what cannot be worked out from the rest, and nothing that
// depends on where things lie in memory. Numbers are varints, and lists follow their length.
//
//	snapshotMagic, snapshotVersion
//	counters: lease clock, block time, and the last serial, token, turn and timer
//	holders:  organisation, name, fenced; then the numbers that are free
//	uploads:  in the order of expiry
//	graphs:   by serial, as [image.write] lays them out
const (
	snapshotMagic   = "hotgraph tasks"
	snapshotVersion = 1
)

// About how many bytes things take in a snapshot, besides their own. Like costs, these are rules.
const (
	baseSize   = 32
	graphSize  = 40
	taskSize   = 2
	eventSize  = 6 // with its part of the task's run
	timerSize  = 14
	holderSize = 24
	entrySize  = 5 // a staged part, or a task that was added
)

// Size estimates the bytes of a snapshot.
func (m *Machine) Size() int64 {
	size := int64(baseSize + m.timers.pending*timerSize + (len(m.holders.list)-1-len(m.holders.free))*holderSize + len(m.holders.free)*entrySize)
	for _, o := range m.orgs {
		size += o.size
	}
	return size
}

// A capture is the machine as it was when a snapshot was asked for. Its graphs are
// the live ones: each gives its image when its turn comes, or just before it changes.
type capture struct {
	machine  *Machine
	now      time.Duration
	counters []byte
	holders  holders
	uploads  []upload
	graphs   []*graph
	images   map[*graph]*image // begun and not yet written; guarded by Machine.writing
}

// Snapshot captures the state, at the cost of a pointer for each graph, and a
// small copy for each holder and staged part.
func (m *Machine) Snapshot() io.WriterTo {
	m.writing.Lock()
	defer m.writing.Unlock()
	c := &capture{
		machine: m, now: m.now, images: map[*graph]*image{},
		counters: appendUints(nil, uint64(m.now), uint64(m.time), m.serial, m.token, m.turn, m.timers.started),
		holders:  holders{list: slices.Clone(m.holders.list), free: slices.Clone(m.holders.free)},
	}
	for e := m.uploads.order.Front(); e != nil; e = e.Next() {
		u := *e.Value.(*upload)
		u.parts = maps.Clone(u.parts)
		c.uploads = append(c.uploads, u)
	}
	for _, o := range m.orgs {
		c.graphs = slices.Grow(c.graphs, len(o.graphs))
		if own := o.catalogs[o.name]; own != nil {
			for _, set := range own {
				for _, row := range set {
					c.graphs = append(c.graphs, row...)
				}
			}
		}
	}
	m.capture = c
	m.captures++
	return c
}

// preserve must come before any change to a graph that exists.
func (m *Machine) preserve(g *graph) {
	if m.capture != nil && g.captured != m.captures {
		m.capture.extend(g, len(g.tasks))
	}
}

// extend takes up to so many more of a graph's tasks into its image.
func (c *capture) extend(g *graph, tasks int) {
	im := c.images[g]
	if im == nil {
		im = newImage(g)
		c.images[g] = im
	}
	if im.extend(g, tasks, &c.machine.timers, c.now) {
		g.captured = c.machine.captures
	}
}

// take returns a graph's image once it is whole. It keeps writes waiting for only a few tasks' time.
func (c *capture) take(g *graph) *image {
	const tasksAtOnce = 4096
	m := c.machine
	m.writing.Lock()
	defer m.writing.Unlock()
	if g.captured != m.captures {
		c.extend(g, tasksAtOnce)
	}
	if g.captured != m.captures {
		return nil
	}
	im := c.images[g]
	delete(c.images, g)
	return im
}

func (c *capture) release() {
	m := c.machine
	m.writing.Lock()
	defer m.writing.Unlock()
	m.capture, *c = nil, capture{}
}

// WriteTo writes the snapshot, and releases the capture.
func (c *capture) WriteTo(w io.Writer) (int64, error) {
	defer c.release()
	out := &output{to: w}
	out.b = append(append(append(out.b, snapshotMagic...), snapshotVersion), c.counters...)
	c.holders.write(out)
	out.uints(uint64(len(c.uploads)))
	for k := range c.uploads {
		c.uploads[k].write(out, c.now)
	}
	slices.SortFunc(c.graphs, func(a, b *graph) int { return cmp.Compare(a.serial, b.serial) })
	out.uints(uint64(len(c.graphs)))
	for k := 0; k < len(c.graphs) && out.err == nil; {
		if im := c.take(c.graphs[k]); im != nil {
			im.write(out)
			c.graphs[k] = nil
			k++
		}
	}
	out.flush()
	return out.written, out.err
}

// write keeps the holders' numbers, and the order in which free ones will be used, so that later snapshots agree too.
func (hs *holders) write(out *output) {
	out.uints(uint64(len(hs.list) - 1))
	for _, h := range hs.list[1:] {
		out.b = wire.AppendBool(wire.AppendBytes(wire.AppendBytes(out.b, h.org), h.name), h.fenced)
		out.spill()
	}
	out.uints(uint64(len(hs.free)))
	for _, n := range hs.free {
		out.uints(uint64(n))
	}
}

func (u *upload) write(out *output, now time.Duration) {
	out.b = append(wire.AppendBytes(wire.AppendBytes(out.b, u.key.graph), u.key.agent), u.key.sum[:]...)
	out.uints(u.key.parts, uint64(u.due-now), uint64(len(u.parts)))
	for _, index := range slices.Sorted(maps.Keys(u.parts)) {
		out.uints(index)
		out.bytes(u.parts[index].data)
	}
}
