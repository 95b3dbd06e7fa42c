package anchor

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// Snapshot captures the shards between two blocks. Copies that ran the same log write the same bytes.
func (m *Shards) Snapshot() io.WriterTo {
	var out bytes.Buffer
	_, _ = wire.Records(func(w *wire.RecordWriter) { // a buffer never fails
		w.End(wire.AppendInt(wire.AppendUint(wire.AppendUint(append(w.Begin(), Version), m.height), m.created), len(m.byName)))
		for _, name := range slices.Sorted(maps.Keys(m.byName)) {
			s := m.byName[name]
			w.End(appendStrings(s.append(w.Begin()), s.allowed))
		}
	}).WriteTo(&out)
	return &out
}

// Restore reads a snapshot, and no byte beyond it. epochOf is as for [New].
func Restore(snapshot io.Reader, epochOf func(org, name string) uint64) (*Shards, error) {
	m, in := New(epochOf), wire.NewRecordReader(snapshot)
	var count uint64
	in.Next(func(r *wire.Reader) {
		r.Version(Version)
		m.height, m.created, count = r.Uint(), r.Uint(), r.Uint()
	})
	last := ""
	in.Each(count, func(r *wire.Reader) {
		s := &shard{byKey: map[Key]int{}}
		s.read(r)
		for range r.Count(MaxWriters, 2) {
			s.allowed = append(s.allowed, readString(r))
		}
		for i := range s.Writers {
			m.index(s, i)
		}
		if s.Shard <= last || m.charge(s.owner(), cost(s.Shard)+cost(s.allowed...)+s.logBytes) != nil {
			r.Failf("shard %.64q is out of order, or over its owner's quota", s.Shard)
		}
		m.byName[s.Shard], last = s, s.Shard
	})
	if err := in.Err(); err != nil {
		return nil, fmt.Errorf("shards: %w", err)
	}
	return m, nil
}

// Size is what the shards count against all quotas, which is somewhat more than a snapshot's bytes.
func (m *Shards) Size() int64 { return m.size }
