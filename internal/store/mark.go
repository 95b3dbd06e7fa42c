package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/qc"
)

// MarkFile lies beside a validator's key, outside [DataFolder], and says how far its data has come.
const MarkFile = "signing.mark"

const (
	// markMagic ends in the version of the format.
	markMagic = "hotgraph mark\n\x01"
	// Each of the two slots has a sector to itself, so that a torn write spares the other.
	slotSize = 512
	markSize = 2 * slotSize
	sumSize  = crc32.Size
)

func slotSum(value []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Checksum(slices.Concat([]byte(markMagic), value), castagnoli))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// NewMark returns the content of [MarkFile] for a key that has never signed.
func NewMark() []byte { return slot{id: newID()}.both() }

func newID() (id qc.Hash) {
	rand.Read(id[:])
	return id
}

// A slot names data, and a transaction that was durable there.
type slot struct {
	id      qc.Hash
	cluster qc.Hash // zero until the key is tied to one
	// transaction is 0 until the data has been opened.
	transaction uint64
	// former is the clusters in which the key was used before this one.
	former clusterSet
}

// A clusterSet is a Bloom filter: it fits a slot and forgets nothing, and its rare error is a false alarm.
type clusterSet [256]byte

func (set clusterSet) with(cluster qc.Hash) clusterSet {
	for pair := range slices.Chunk(cluster[:16], 2) {
		set[pair[0]] |= 1 << (pair[1] % 8)
	}
	return set
}

func (set clusterSet) has(cluster qc.Hash) bool { return set.with(cluster) == set }

func (s slot) encode() []byte {
	value := make([]byte, slotSize-len(markMagic)-sumSize)
	copy(value, slices.Concat(s.id[:], s.cluster[:], binary.BigEndian.AppendUint64(nil, s.transaction), s.former[:]))
	return slices.Concat([]byte(markMagic), slotSum(value), value)
}

func (s slot) both() []byte { return bytes.Repeat(s.encode(), 2) }

func decodeSlot(data []byte) (s slot, intact bool) {
	value := data[len(markMagic)+sumSize:]
	if !bytes.HasPrefix(data, append([]byte(markMagic), slotSum(value)...)) {
		return s, false
	}
	return slot{qc.Hash(value), qc.Hash(value[hashSize:]), binary.BigEndian.Uint64(value[2*hashSize:]), clusterSet(value[2*hashSize+8:])}, true
}

// A mark is what was read from [MarkFile].
type mark struct {
	slot // the later
	// torn says that the other slot is unreadable. It may have held the next transaction.
	torn bool
	// problem says why the file tells nothing, if so.
	problem string
}

// used reports whether the key may have signed in the cluster that the mark names.
func (m mark) used() bool { return m.cluster != qc.Hash{} && (m.transaction > 0 || m.torn) }

// then returns the slot that follows the mark, for other data or another cluster.
func (m mark) then(id, cluster qc.Hash, transaction uint64) slot {
	next := slot{id, cluster, transaction, m.former}
	if m.cluster != cluster && m.used() {
		next.former = m.former.with(m.cluster)
	}
	return next
}

const markDamaged = MarkFile + " is damaged"

func readMark(path string) (mark, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return mark{problem: MarkFile + " is missing"}, nil
	}
	if err != nil {
		return mark{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, markSize+1))
	return parseMark(data), err
}

func parseMark(data []byte) mark {
	if len(data) != markSize {
		return mark{problem: markDamaged}
	}
	a, hasA := decodeSlot(data[:slotSize])
	b, hasB := decodeSlot(data[slotSize:])
	switch {
	case !hasA && !hasB, hasA && hasB && a.id != b.id:
		return mark{problem: markDamaged}
	case !hasA, hasB && b.transaction > a.transaction:
		a = b
	}
	return mark{slot: a, torn: hasA != hasB}
}

// A markWriter keeps the mark up with the data. Transactions take the slots in turn.
type markWriter struct {
	file *os.File
	slot
}

// openMark makes the mark at path durably say what now does, whatever it held.
func openMark(path string, now slot) (*markWriter, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &markWriter{file, now}
	err = errors.Join(
		file.Truncate(markSize), w.settle(now.transaction-1), w.settle(now.transaction), durable.Sync(filepath.Dir(path)))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// settle makes a slot durable. It writes none that is right already, which could only tear it.
func (w *markWriter) settle(transaction uint64) error {
	w.transaction = transaction
	old := make([]byte, slotSize)
	if _, err := w.file.ReadAt(old, w.offset()); err != nil || !bytes.Equal(old, w.encode()) {
		if err := w.note(transaction); err != nil {
			return err
		}
	}
	return w.file.Sync()
}

func (w *markWriter) offset() int64 { return int64(w.transaction%2) * slotSize }

// note records a transaction that is durable. It does not sync: a mark that lags raises no false alarm.
func (w *markWriter) note(transaction uint64) error {
	w.transaction = transaction
	if _, err := w.file.WriteAt(w.encode(), w.offset()); err != nil {
		return fmt.Errorf("cannot write the mark: %w", err)
	}
	return nil
}

func (w *markWriter) close() error { return errors.Join(w.file.Sync(), w.file.Close()) }
