package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
)

const (
	// Every format starts a segment with magic and its version, and has that header's checksum in the same place.
	magic   = "hotgraph journal\n"
	version = 1

	segmentHeaderSize = int64(len(magic) + 1 + len(id{}) + 8 + 8 + crc32.Size)
	headerSize        = int64(len(id{}) + 4 + 8 + 2*crc32.Size + 1)
	entrySize         = int64(1 + len(Key{}.ID) + 4 + crc32.Size)
	// endByte is far from zero, which is what a write that was interrupted leaves in its place.
	endByte = 0xff
)

// An id is random. It ties segments together, and no value that a stranger chose can pass for a header.
type id [16]byte

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.BigEndian
)

func checksum(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

func (k Key) appendTo(b []byte) []byte { return append(append(b, k.Kind), k.ID[:]...) }

func recordSum(key Key, value []byte) uint32 { return checksum(key.appendTo(nil), value) }

type segmentHeader struct {
	id     id
	number uint64
	// before is the length of the segment before, which shows a loss at the end of that one.
	before int64
}

func (h segmentHeader) encode(version byte) []byte {
	b := append(append([]byte(magic), version), h.id[:]...)
	b = order.AppendUint64(order.AppendUint64(b, h.number), uint64(h.before))
	return order.AppendUint32(b, checksum(b))
}

func decodeSegmentHeader(b []byte, number uint64) (h segmentHeader, err error) {
	if int64(len(b)) < segmentHeaderSize {
		return h, damaged("%s is cut short", name(number))
	}
	v, fields := b[len(magic)], b[len(magic)+1:]
	h = segmentHeader{id(fields), number, int64(order.Uint64(fields[len(id{})+8:]))}
	switch {
	case !bytes.Equal(b[:segmentHeaderSize], h.encode(v)):
		return h, damaged("%s has a bad header, or another's name", name(number))
	case v != version:
		return h, fmt.Errorf("%w: %s has version %d and this program reads version %d: run a newer release", ErrVersion, name(number), v, version)
	}
	return h, nil
}

// A header starts a transaction.
type header struct {
	segment uint64
	offset  int64

	records      uint32
	values       int64
	directorySum uint32
}

func (h header) valuesStart() int64 { return h.offset + headerSize + int64(h.records)*entrySize }
func (h header) end() int64         { return h.valuesStart() + h.values + 1 }

func (h header) encode(id id) []byte {
	b := order.AppendUint32(append(make([]byte, 0, headerSize), id[:]...), h.records)
	b = order.AppendUint32(order.AppendUint64(b, uint64(h.values)), h.directorySum)
	where := order.AppendUint64(order.AppendUint64(nil, h.segment), uint64(h.offset))
	return append(order.AppendUint32(b, checksum(b, where)), endByte)
}

// decodeHeader reports whether b starts with a header that was written for this place.
func decodeHeader(b []byte, id id, segment uint64, offset int64) (header, bool) {
	if int64(len(b)) < headerSize {
		return header{}, false
	}
	fields := b[len(id):]
	const valueBits = 1<<48 - 1 // so that no sum of offsets overflows
	h := header{segment, offset, order.Uint32(fields), int64(order.Uint64(fields[4:]) & valueBits), order.Uint32(fields[12:])}
	return h, bytes.Equal(b[:headerSize], h.encode(id))
}

// An entry is a line of a directory.
type entry struct {
	key Key
	place
}

// lay returns the header and the directory of a transaction at an offset.
func lay(records []Record, segment uint64, offset int64) (header, []byte) {
	h := header{segment: segment, offset: offset, records: uint32(len(records))}
	directory := make([]byte, 0, int64(len(records))*entrySize)
	for _, r := range records {
		directory = order.AppendUint32(order.AppendUint32(r.Key.appendTo(directory), uint32(len(r.Value))), recordSum(r.Key, r.Value))
		h.values += int64(len(r.Value))
	}
	h.directorySum = checksum(directory)
	return h, directory
}

// parts returns a transaction's bytes in order, and copies no value.
func (h header) parts(id id, directory []byte, records []Record) [][]byte {
	parts := append(make([][]byte, 0, len(records)+3), h.encode(id), directory)
	for _, r := range records {
		parts = append(parts, r.Value)
	}
	return append(parts, []byte{endByte})
}

// entries reads a transaction's directory, and reports whether it is intact.
func (h header) entries(directory []byte) ([]entry, bool) {
	if int64(len(directory)) != int64(h.records)*entrySize || checksum(directory) != h.directorySum {
		return nil, false
	}
	entries, offset := make([]entry, 0, h.records), h.valuesStart()
	for line := range slices.Chunk(directory, int(entrySize)) {
		key := Key{line[0], [32]byte(line[1:])}
		numbers := line[1+len(key.ID):]
		at := place{h.segment, offset, order.Uint32(numbers), order.Uint32(numbers[4:])}
		entries, offset = append(entries, entry{key, at}), offset+int64(at.size)
	}
	return entries, offset == h.valuesStart()+h.values
}
