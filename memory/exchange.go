package memory

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A summary says what a replica holds. Nothing in it is trusted: a false one only gets its sender the wrong bundle.
type summary struct {
	epoch     uint64
	cert      []byte
	positions map[anchor.Key]position
}

type position struct {
	held, confirmed uint64
	tip             qc.Hash
	hollow          []uint64
}

// maxHollow is how many missing values of one log a summary asks for.
const maxHollow = 1 << 12

func appendHeader(tag byte, shard qc.Hash) []byte { return append([]byte{tag, version}, shard[:]...) }

// decode reads a summary or a bundle of this shard.
func decode(what string, tag byte, shard qc.Hash, data []byte, read func(*wire.Reader)) error {
	var id qc.Hash
	err := wire.Decode(what, data, func(r *wire.Reader) {
		if got := r.Byte(); got != tag {
			r.Failf("it starts with byte %#x, not %#x: Export takes a summary, and Merge a bundle", got, tag)
		}
		r.Version(version)
		r.Fill(id[:])
		read(r)
	})
	if err == nil && id != shard {
		return fmt.Errorf("%s is for shard %s, not %s: %w", what, id.Short(), shard.Short(), ErrWrongShard)
	}
	return err
}

func (s *state) summary() []byte {
	b := wire.AppendBytes(wire.AppendUint(appendHeader(tagSummary, s.cert.ID), s.trust.epoch()), s.cert.encoded)
	b = wire.AppendInt(b, len(s.writers))
	for _, w := range s.writers {
		tip, hollow := w.mark(w.held()), slices.Sorted(maps.Keys(w.hollow))
		hollow = hollow[max(0, len(hollow)-maxHollow):]
		b = wire.AppendUint(wire.AppendUint(append(append(b, tip.Writer[:]...), tip.Hash[:]...), w.held()), w.confirmed)
		b = wire.AppendInt(b, len(hollow))
		for _, counter := range hollow {
			b = wire.AppendUint(b, counter)
		}
	}
	return b
}

// parseSummary takes no bytes for the summary of a replica that holds nothing.
func parseSummary(shard qc.Hash, data []byte) (*summary, error) {
	have := &summary{positions: map[anchor.Key]position{}}
	if len(data) == 0 {
		return have, nil
	}
	return have, decode("the summary", tagSummary, shard, data, func(r *wire.Reader) {
		have.epoch, have.cert = r.Uint(), r.Bytes()
		for range r.Count(anchor.MaxWriters, 2*len(qc.Hash{})) {
			var key anchor.Key
			var p position
			r.Fill(key[:])
			r.Fill(p.tip[:])
			p.held, p.confirmed = r.Uint(), r.Uint()
			p.hollow = make([]uint64, r.Count(maxHollow, 1))
			for i := range p.hollow {
				p.hollow[i] = r.Uint()
			}
			have.positions[key] = p
		}
	})
}

// export returns the bundle of what a peer lacks.
func (s *state) export(have *summary) []byte {
	var handovers []*chain.Handover
	for _, h := range s.trust.lineage {
		if h.Next.Epoch > have.epoch && len(h.Signature) > 0 {
			handovers = append(handovers, h)
		}
	}
	b := appendHandovers(appendHeader(tagBundle, s.cert.ID), handovers)
	cert := s.cert.encoded
	if bytes.Equal(cert, have.cert) && firstFenced(s.cert.Frontier) == nil {
		cert = nil // which spares the peer a pairing
	}
	b = wire.AppendInt(wire.AppendBytes(b, cert), len(s.writers))
	for _, w := range s.writers {
		p := have.positions[w.Head.Writer]
		var witness []byte
		if p.confirmed < w.confirmed {
			witness = w.neededWitness()
		}
		filled, newer := w.lackedAt(p)
		b = wire.AppendInt(wire.AppendBytes(append(b, w.Head.Writer[:]...), witness), len(filled)+len(newer))
		for _, e := range slices.Concat(filled, newer) {
			b = e.append(b)
		}
	}
	return b
}

// neededWitness returns nil where the newest certificate serves as well.
func (l *log) neededWitness() []byte {
	if l.confirmed == 0 || l.confirmed == l.Head.Counter {
		return nil
	}
	return l.witness
}

// lackedAt returns the entries whose values a peer lacks, and those that it lacks altogether.
func (l *log) lackedAt(p position) (filled, newer []*entry) {
	from := min(p.held, l.held())
	if p.held <= l.held() && !l.holds(p.held, p.tip) { // a fork, which the peer will see for itself
		from = min(p.confirmed, from)
	}
	last := uint64(0)
	for _, counter := range p.hollow {
		if counter > last && counter <= from && !l.entries[counter-1].hollow() {
			filled, last = append(filled, l.entries[counter-1]), counter
		}
	}
	return filled, l.entries[from:]
}

func appendHandovers(b []byte, handovers []*chain.Handover) []byte {
	b = wire.AppendInt(b, len(handovers))
	for _, h := range handovers {
		encoded, _ := h.MarshalBinary() // it never fails
		b = wire.AppendBytes(b, encoded)
	}
	return b
}

func readHandovers(r *wire.Reader) []*chain.Handover {
	handovers := make([]*chain.Handover, r.Count(keptEpochs, 1))
	for i := range handovers {
		handovers[i] = new(chain.Handover)
		if err := handovers[i].UnmarshalBinary(r.Bytes()); err != nil {
			r.Failf("%v", err)
		}
	}
	return handovers
}

// A bundle is what one replica sends another, as it was read.
type bundle struct {
	handovers []*chain.Handover
	cert      []byte // may be empty
	runs      []run
}

// A run is entries of one log, in any order.
type run struct {
	writer  anchor.Key
	entries []*entry
	// An earlier certificate proves the entries below its head, when those up to the newest head are lost.
	encodedWitness []byte
	witness        *certificate
}

func parseBundle(shard qc.Hash, data []byte) (*bundle, error) {
	b := new(bundle)
	return b, decode("the bundle", tagBundle, shard, data, func(r *wire.Reader) {
		b.handovers, b.cert = readHandovers(r), r.Bytes()
		b.runs = make([]run, r.Count(anchor.MaxWriters, len(anchor.Key{})))
		for i := range b.runs {
			run := &b.runs[i]
			r.Fill(run.writer[:])
			run.encodedWitness = r.Bytes()
			for n := r.Count(math.MaxInt32, entryBytes); n > 0 && r.Err() == nil; n-- {
				run.entries = append(run.entries, readEntry(r, run.writer))
			}
		}
	})
}
