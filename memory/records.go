package memory

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A record is one key of a replica's file. A nil value deletes it.
type record struct{ key, value []byte }

// A key starts with its kind. Records are restored in the order of their keys.
const (
	recordTrust byte = iota + 1
	recordCertificate
	recordEntry // then the log's place and the counter
	recordLog   // then the log's place
)

func logKey(kind byte, l *log) []byte {
	return binary.BigEndian.AppendUint16([]byte{kind}, uint16(l.index))
}

func entryKey(l *log, counter uint64) []byte {
	return binary.BigEndian.AppendUint64(logKey(recordEntry, l), counter)
}

// changes returns what has changed since it was last called, to be stored in one transaction. Loose entries are not stored.
func (s *state) changes() (records []record) {
	if s.trustDirty {
		records = append(records, record{[]byte{recordTrust}, appendHandovers([]byte{version}, s.trust.lineage)})
	}
	if s.certDirty {
		records = append(records, record{[]byte{recordCertificate}, s.cert.encoded})
	}
	s.trustDirty, s.certDirty = false, false
	for _, w := range s.writers {
		if len(w.dirty) == 0 && !w.logDirty {
			continue
		}
		for _, counter := range slices.Sorted(maps.Keys(w.dirty)) {
			r := record{key: entryKey(w.log, counter)}
			if counter <= w.held() {
				e := w.entries[counter-1]
				r.value = wire.AppendInt(e.append(nil), e.forged)
			}
			records = append(records, r)
		}
		b := wire.AppendUint(wire.AppendUint(wire.AppendUint(nil, w.held()), w.confirmed), w.vouched)
		if b = wire.AppendBool(wire.AppendBytes(b, w.neededWitness()), w.fork != nil); w.fork != nil {
			b = w.fork[1].Append(w.fork[0].Append(b))
		}
		records = append(records, record{logKey(recordLog, w.log), b})
		w.dirty, w.logDirty = map[uint64]bool{}, false
	}
	return records
}

// restore returns the replica that stored the records. It checks
// the hash chains again, but not the signatures. It keeps no reference to a record. Any error means damage.
func restore(records iter.Seq2[record, error], self anchor.Key, writerBytes int64) (*state, error) {
	var s *state
	var t trust
	logs := 0
	for r, err := range records {
		switch {
		case err != nil:
		case r.key[0] == recordTrust:
			t, err = restoreTrust(r.value)
		case r.key[0] == recordCertificate && t.epoch() > 0:
			var c *certificate
			if c, _, err = parseCertificate(r.value); err == nil {
				c.vouches = make([]bool, len(c.Writers)) // each log has its own record of that
				s = newState(t, c, self, writerBytes)
			}
		case s == nil || len(r.key) < 3 || int(binary.BigEndian.Uint16(r.key[1:])) >= len(s.writers):
			err = errors.New("it belongs to no log")
		case r.key[0] == recordEntry:
			err = s.restoreEntry(s.writers[binary.BigEndian.Uint16(r.key[1:])], r.value)
		default:
			err, logs = s.writers[binary.BigEndian.Uint16(r.key[1:])].restore(r.value), logs+1
		}
		if err != nil {
			return nil, fmt.Errorf("record %x: %w", r.key, err)
		}
	}
	if s == nil || logs != len(s.writers) {
		return nil, errors.New("records are missing")
	}
	s.settle(nil)
	s.events, s.trustDirty, s.certDirty = nil, false, false
	for _, w := range s.writers {
		w.dirty, w.logDirty = map[uint64]bool{}, false
	}
	return s, nil
}

func restoreTrust(data []byte) (t trust, err error) {
	var lineage []*chain.Handover
	err = wire.Decode("the list of epochs", data, func(r *wire.Reader) {
		r.Version(version)
		if lineage = readHandovers(r); len(lineage) == 0 {
			r.Failf("it is empty")
		}
	})
	// Only the last two need their keys checked.
	old := max(0, len(lineage)-2)
	t.lineage = lineage[:old]
	for _, h := range lineage[old:] {
		if err == nil {
			t, err = t.assume(h)
		}
	}
	return t, err
}

func (s *state) restoreEntry(w *writer, data []byte) error {
	var e *entry
	err := wire.Decode("the entry", data, func(r *wire.Reader) {
		e = readEntry(r, w.Head.Writer)
		e.forged = r.Int(len(e.Clock))
		if e.Counter != w.held()+1 || !w.holds(w.held(), e.Prev) {
			r.Failf("it does not follow the one before")
		}
	})
	if err == nil {
		w.push(e, s)
	}
	return err
}

func (l *log) restore(data []byte) error {
	return wire.Decode("the log", data, func(r *wire.Reader) {
		held := r.Uint()
		l.confirmed, l.vouched, l.witness = r.Uint(), r.Uint(), slices.Clone(r.Bytes())
		if r.Bool() {
			l.fork = &[2]anchor.Mark{anchor.ReadMark(r), anchor.ReadMark(r)}
		}
		if held != l.held() || l.confirmed > min(held, l.Head.Counter) {
			r.Failf("it had %d entries, and %d are left", held, l.held())
		}
	})
}
