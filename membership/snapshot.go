package membership

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// Size is about the bytes of a snapshot. It is the same on every copy, restored or not.
func (m *Membership) Size() int64 {
	size := m.epoch.size
	for _, p := range m.open {
		size += int64(len(p.summary) + len(p.file))
	}
	return size
}

// Snapshot captures the membership after [Membership.Finish], to be written while it goes on.
func (m *Membership) Snapshot() io.WriterTo {
	e, open := m.epoch, slices.Clone(m.open)
	settled := [][]Proposal{slices.Clone(m.withdrawn), slices.Clone(m.accepted)}
	return wire.Records(func(w *wire.RecordWriter) {
		b := wire.AppendBytes(append(w.Begin(), chain.Version), encode(e.file))
		b = wire.AppendInt(appendRemoved(b, e.removed), len(e.blsKeys))
		for _, key := range slices.Sorted(maps.Keys(e.blsKeys)) {
			b = wire.AppendBytes(b, key)
		}
		for _, list := range settled {
			b = wire.AppendInt(b, len(list))
			for _, p := range list {
				b = p.append(b)
			}
		}
		w.End(wire.AppendInt(b, len(open)))
		for _, p := range open {
			w.End(wire.AppendBytes(append(w.Begin(), p.summary...), p.file))
		}
	})
}

// Restore reads a snapshot, and no byte beyond it. The other arguments are as for [New].
func Restore(snapshot io.Reader, agents Agents, check func(*chain.Cluster) error) (*Membership, error) {
	var m *Membership
	var open int
	records := wire.NewRecordReader(snapshot)
	records.Next(func(r *wire.Reader) {
		r.Version(chain.Version)
		file, removed, blsKeys := readFile(r, r.Bytes()), readRemoved(r), map[string]bool{}
		for range r.Count(math.MaxInt32, 1) {
			blsKeys[readString(r)] = true
		}
		m = start(newEpoch(file, removed, blsKeys), agents, check)
		m.withdrawn, m.accepted = readProposals(r, qc.MaxValidators), readProposals(r, keepAccepted)
		open = r.Int(qc.MaxValidators)
	})
	records.Each(uint64(open), func(r *wire.Reader) {
		p := &proposal{Proposal: readProposal(r), file: bytes.Clone(r.Bytes())}
		p.summary, p.Next = p.append(nil), readFile(r, p.file)
		if r.Err() == nil && validate(p.Next) != nil {
			r.Failf("proposal %s is not a valid cluster file", p.ID.Short())
		}
		m.open = append(m.open, p)
	})
	if err := records.Err(); err != nil {
		return nil, fmt.Errorf("membership: %w", err)
	}
	return m, nil
}

func readFile(r *wire.Reader, encoded []byte) *chain.Cluster {
	file := readCluster(r, encoded)
	if len(file.Validators) == 0 {
		r.Failf("a cluster has no validators")
	}
	return file
}

func readProposals(r *wire.Reader, limit int) []Proposal {
	list := make([]Proposal, r.Count(limit, len(qc.Hash{})))
	for i := range list {
		list[i] = readProposal(r)
	}
	return list
}
