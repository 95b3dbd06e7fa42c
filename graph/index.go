package graph

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// An idIndex is an open-addressed table from ids to positions in a plan, at most
// half full. The seed is secret so that nobody can choose ids that collide.
type idIndex struct {
	seed maphash.Seed
	// A slot is zero, or a position plus one below some bits of the id's hash,
	// which spare most probes a look at the id itself.
	slots []uint32
}

const (
	positionMask = 1<<22 - 1
	_            = uint(positionMask - MaxTasks) // does not compile unless every position fits
)

func newIDIndex(tasks int, seed maphash.Seed) idIndex {
	return idIndex{seed: seed, slots: make([]uint32, 1<<bits.Len(uint(2*tasks-1)))}
}

// probe returns the slot that holds id, or else the empty one where it belongs.
func (p *plan) probe(id []byte) (slot *uint32, tag uint32) {
	hash, mask := maphash.Bytes(p.ids.seed, id), uint32(len(p.ids.slots)-1)
	tag = uint32(hash>>32) &^ positionMask
	for at := uint32(hash); ; at++ {
		slot = &p.ids.slots[at&mask]
		if *slot == 0 || *slot&^positionMask == tag && bytes.Equal(p.id(*slot&positionMask-1), id) {
			return slot, tag
		}
	}
}

// addID reports false if another task has the id.
func (p *plan) addID(id []byte, i uint32) bool {
	slot, tag := p.probe(id)
	if *slot != 0 {
		return false
	}
	*slot = tag | (i + 1)
	return true
}

// reserveIDs makes room for so many tasks in all.
func (p *plan) reserveIDs(tasks int) {
	if 2*tasks <= len(p.ids.slots) {
		return
	}
	p.ids = newIDIndex(tasks, p.ids.seed)
	for i := range uint32(len(p.tasks)) {
		p.addID(p.id(i), i)
	}
}

func (p *plan) find(id []byte) (i uint32, ok bool) {
	slot, _ := p.probe(id)
	return *slot&positionMask - 1, *slot != 0
}
