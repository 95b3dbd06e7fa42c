package ledger

import "hash/maphash"

// A repeatIndex finds repeats by id. It files them under a short hash, because a map
// that grows with whole ids for keys takes about as much memory as the repeats.
type repeatIndex struct {
	byHash   map[uint32]*repeat
	collided map[requestID]*repeat // those whose hash was taken when they came
}

// idSeed is secret so that nobody can choose ids that collide.
var idSeed = maphash.MakeSeed()

func (id requestID) hash() uint32 { return uint32(maphash.Comparable(idSeed, id)) }

func newRepeatIndex() repeatIndex {
	return repeatIndex{byHash: map[uint32]*repeat{}, collided: map[requestID]*repeat{}}
}

func (x repeatIndex) find(id requestID) *repeat {
	if r := x.byHash[id.hash()]; r != nil && r.id == id {
		return r
	}
	return x.collided[id]
}

func (x repeatIndex) add(r *repeat) {
	if hash := r.id.hash(); x.byHash[hash] == nil {
		x.byHash[hash] = r
	} else {
		x.collided[r.id] = r
	}
}

func (x repeatIndex) remove(r *repeat) {
	if hash := r.id.hash(); x.byHash[hash] == r {
		delete(x.byHash, hash)
	} else {
		delete(x.collided, r.id)
	}
}
