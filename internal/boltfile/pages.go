package boltfile

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
)

// PageSize is that of every file, whatever the machine's.
const PageSize = 4096

// The layout of version 2 of bbolt's file, whose numbers are in the machine's byte order.
const (
	headerSize   = 16 // of a page: id, kind, count, and how many more pages it runs over
	elementSize  = 16
	bucketHeader = 16 // the root page, or 0 if the only leaf follows; and a sequence number

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01

	// Offsets in a meta page.
	metaRoot, metaFreelist, metaPages, metaTransaction, metaSum = 32, 48, 56, 64, 72

	// maxDepth is above that of any tree that fits a disk.
	maxDepth = 64
)

var native = binary.NativeEndian

// checkPages checks that both meta pages are intact, that the trees are well formed, and
// that every page is either free or used once. bbolt relies on all of that: it falls back
// to the older meta page in silence, recurses for ever on a loop, and overwrites whatever
// its free list names. Of a large record only the first page is read.
func (k Kind) checkPages(file io.ReaderAt, size int64) error {
	meta, err := k.newestMeta(file)
	if err != nil {
		return err
	}
	pages := native.Uint64(meta[metaPages:])
	if pages > uint64(size/PageSize) {
		return k.Damaged("it is cut short at %d of %d pages", size/PageSize, pages)
	}
	c := pageChecker{Kind: k, file: file, pages: pages, claimed: make([]byte, pages/8+1)}
	if err := c.claim(0, 2); err != nil {
		return err
	}
	if err := c.freelist(native.Uint64(meta[metaFreelist:])); err != nil {
		return err
	}
	if err := c.tree(native.Uint64(meta[metaRoot:]), nil, nil, 0); err != nil {
		return err
	}
	if c.count != pages {
		return k.Damaged("%d pages are neither used nor free", pages-c.count)
	}
	return nil
}

func (k Kind) newestMeta(file io.ReaderAt) (newest []byte, err error) {
	for id := range int64(2) {
		meta := make([]byte, metaSum+8)
		if _, err := file.ReadAt(meta, id*PageSize); err != nil {
			return nil, err
		}
		sum := fnv.New64a()
		sum.Write(meta[headerSize:metaSum])
		if sum.Sum64() != native.Uint64(meta[metaSum:]) {
			return nil, k.Damaged("meta page %d fails its checksum", id)
		}
		if newest == nil || native.Uint64(meta[metaTransaction:]) > native.Uint64(newest[metaTransaction:]) {
			newest = meta
		}
	}
	return newest, nil
}

type pageChecker struct {
	Kind
	file    io.ReaderAt
	pages   uint64
	claimed []byte // a bit for each page
	count   uint64 // of the bits that are set
	buffers [maxDepth][]byte
}

// A page is the part that has been read of a page and those that it runs over.
type page struct {
	id   uint64
	data []byte
	size uint64
}

func (p *page) kind() uint16  { return native.Uint16(p.data[8:]) }
func (p *page) count() uint64 { return uint64(native.Uint16(p.data[10:])) }

func (c *pageChecker) malformed(p *page) error { return c.Damaged("page %d is malformed", p.id) }

func (c *pageChecker) claim(first, count uint64) error {
	if first >= c.pages || count > c.pages-first {
		return c.Damaged("page %d lies or runs beyond the last", first)
	}
	for id := first; id < first+count; id++ {
		if c.claimed[id/8]&(1<<(id%8)) != 0 {
			return c.Damaged("page %d is listed twice", id)
		}
		c.claimed[id/8] |= 1 << (id % 8)
	}
	c.count += count
	return nil
}

// open claims a page and reads its start, which is valid until the next of that depth is opened.
func (c *pageChecker) open(id uint64, depth int) (*page, error) {
	if err := c.claim(id, 1); err != nil {
		return nil, err
	}
	if c.buffers[depth] == nil {
		c.buffers[depth] = make([]byte, PageSize)
	}
	p := &page{id: id, data: c.buffers[depth]}
	if _, err := c.file.ReadAt(p.data, int64(id*PageSize)); err != nil {
		return nil, err
	}
	if native.Uint64(p.data) != id {
		return nil, c.malformed(p)
	}
	more := uint64(native.Uint32(p.data[12:]))
	p.size = (1 + more) * PageSize
	if more == 0 {
		return p, nil
	}
	return p, c.claim(id+1, more)
}

// read returns length bytes of p.
func (c *pageChecker) read(p *page, from, length uint64) ([]byte, error) {
	if from > p.size || length > p.size-from {
		return nil, c.malformed(p)
	}
	if from+length <= uint64(len(p.data)) {
		return p.data[from : from+length], nil
	}
	data := make([]byte, length)
	_, err := c.file.ReadAt(data, int64(p.id*PageSize+from))
	return data, err
}

func (c *pageChecker) freelist(id uint64) error {
	p, err := c.open(id, 0)
	if err != nil {
		return err
	}
	from, count := uint64(headerSize), p.count()
	if count == 0xffff { // the count did not fit the header
		from, count = from+8, native.Uint64(p.data[from:])
	}
	if p.kind() != freelistPage || count > c.pages {
		return c.malformed(p)
	}
	ids, err := c.read(p, from, 8*count)
	for ; err == nil && len(ids) > 0; ids = ids[8:] {
		err = c.claim(native.Uint64(ids), 1)
	}
	return err
}

// tree checks the pages from id down. Their keys start with first and stay below limit, where those are not nil.
func (c *pageChecker) tree(id uint64, first, limit []byte, depth int) error {
	if depth >= maxDepth {
		return c.Damaged("page %d is nested too deeply", id)
	}
	p, err := c.open(id, depth)
	if err != nil {
		return err
	}
	if p.count() == 0 {
		return c.malformed(p)
	}
	return c.node(p, first, limit, depth)
}

// node goes through a page's elements from the last, so that each key is the limit of the one before.
func (c *pageChecker) node(p *page, first, limit []byte, depth int) error {
	if p.kind() != branchPage && p.kind() != leafPage {
		return c.malformed(p)
	}
	table, err := c.read(p, headerSize, p.count()*elementSize)
	if err != nil {
		return err
	}
	end := p.size
	for i := p.count(); i > 0; i-- {
		e := p.element(table, i-1)
		// Keys and values follow the table without a gap.
		if stop := e.at + e.keySize + e.valueSize; stop > end || stop < end && i < p.count() {
			return c.malformed(p)
		}
		key, err := c.read(p, e.at, e.keySize)
		if err != nil {
			return err
		}
		if len(key) == 0 || limit != nil && bytes.Compare(key, limit) >= 0 {
			return c.Damaged("the keys of page %d are out of order", p.id)
		}
		if p.kind() == branchPage {
			err = c.tree(e.child, key, limit, depth+1)
		} else if e.flags&bucketFlag != 0 {
			err = c.bucket(p, e, depth+1)
		}
		if err != nil {
			return err
		}
		end, limit = e.at, key
	}
	if end != headerSize+uint64(len(table)) || first != nil && !bytes.Equal(first, limit) {
		return c.malformed(p)
	}
	return nil
}

// An element is a key of a page, and a branch's child or a leaf's value.
type element struct {
	at, keySize      uint64
	child            uint64
	flags, valueSize uint64
}

func (p *page) element(table []byte, i uint64) element {
	entry, at := table[i*elementSize:], headerSize+i*elementSize
	field := func(n int) uint64 { return uint64(native.Uint32(entry[4*n:])) }
	if p.kind() == branchPage {
		return element{at: at + field(0), keySize: field(1), child: native.Uint64(entry[8:])}
	}
	return element{flags: field(0), at: at + field(1), keySize: field(2), valueSize: field(3)}
}

func (c *pageChecker) bucket(p *page, e element, depth int) error {
	if e.valueSize < bucketHeader || e.valueSize > PageSize {
		return c.malformed(p)
	}
	value, err := c.read(p, e.at+e.keySize, e.valueSize)
	if err != nil {
		return err
	}
	if root := native.Uint64(value); root != 0 {
		return c.tree(root, nil, nil, depth)
	}
	inline := &page{id: p.id, data: value[bucketHeader:], size: e.valueSize - bucketHeader}
	if inline.size < headerSize || inline.kind() != leafPage {
		return c.malformed(p)
	}
	return c.node(inline, nil, nil, depth)
}
