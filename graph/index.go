package graph

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
)

// An idIndex is an open-addressed table from ids to positions in a plan, at most half full.
// A slot is zero, or a position plus one. It is one byte if every position fits. Otherwise it is four,
// with some bits of the id's hash on top, which spare most probes a look at the id itself.
type idIndex []byte

const (
	positionMask   = 1<<22 - 1
	_              = uint(positionMask - MaxTasks) // does not compile unless every position fits
	maxNarrowTasks = 1<<8 - 1
	maxNarrowSize  = 2 << 8
	wideSlotSize   = 4
)

// idSeed is secret so that nobody can choose ids that collide.
var idSeed = maphash.MakeSeed()

// indexSize returns the length of an index for so many tasks.
func indexSize(tasks int) int {
	slots := 1 << bits.Len(uint(2*tasks-1))
	if tasks <= maxNarrowTasks {
		return slots
	}
	return slots * wideSlotSize
}

func (x idIndex) narrow() bool { return len(x) <= maxNarrowSize }

func (x idIndex) get(slot uint32) uint32 {
	if x.narrow() {
		return uint32(x[slot])
	}
	return binary.LittleEndian.Uint32(x[slot*wideSlotSize:])
}

func (x idIndex) set(slot, entry uint32) {
	if x.narrow() {
		x[slot] = byte(entry)
	} else {
		binary.LittleEndian.PutUint32(x[slot*wideSlotSize:], entry)
	}
}

// probe returns the slot that holds id, or else the empty one where it belongs.
func (p *plan) probe(id []byte) (slot, tag uint32) {
	hash, mask := maphash.Bytes(idSeed, id), uint32(len(p.ids)-1)
	if !p.ids.narrow() {
		tag, mask = uint32(hash>>32)&^positionMask, mask/wideSlotSize
	}
	for slot = uint32(hash) & mask; ; slot = (slot + 1) & mask {
		entry := p.ids.get(slot)
		if entry == 0 || entry&^positionMask == tag && bytes.Equal(p.id(entry&positionMask-1), id) {
			return slot, tag
		}
	}
}

// addID reports false if another task has the id.
func (p *plan) addID(id []byte, i uint32) bool {
	slot, tag := p.probe(id)
	if p.ids.get(slot) != 0 {
		return false
	}
	p.ids.set(slot, tag|(i+1))
	return true
}

// reserveIDs makes room for so many tasks in all.
func (p *plan) reserveIDs(tasks int) {
	if indexSize(tasks) <= len(p.ids) {
		return
	}
	p.ids = make(idIndex, indexSize(tasks))
	for i := range uint32(len(p.tasks)) {
		p.addID(p.id(i), i)
	}
}

func (p *plan) find(id []byte) (i uint32, ok bool) {
	slot, _ := p.probe(id)
	entry := p.ids.get(slot)
	return entry&positionMask - 1, entry != 0
}
