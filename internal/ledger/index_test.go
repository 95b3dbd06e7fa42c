package ledger

import (
	"encoding/binary"
	"testing"
)

func (x repeatIndex) len() int { return len(x.byHash) + len(x.collided) }

// collidingRepeats takes about 80,000 tries.
func collidingRepeats() (a, b *repeat) {
	seen := map[uint32]requestID{}
	for n := uint64(0); ; n++ {
		var id requestID
		binary.LittleEndian.PutUint64(id.id[:], n)
		if other, ok := seen[id.hash()]; ok {
			return &repeat{id: other}, &repeat{id: id}
		}
		seen[id.hash()] = id
	}
}

func TestRequestsWithOneHashStayApart(t *testing.T) {
	a, b := collidingRepeats()
	x := newRepeatIndex()
	for step, s := range []struct {
		do           func(*repeat)
		r            *repeat
		wantA, wantB *repeat
	}{
		{x.add, a, a, nil}, {x.add, b, a, b}, {x.remove, a, nil, b}, {x.add, a, a, b}, {x.remove, b, a, nil}, {x.remove, a, nil, nil},
	} {
		if s.do(s.r); x.find(a.id) != s.wantA || x.find(b.id) != s.wantB {
			t.Fatalf("step %d: found %p and %p, want %p and %p", step, x.find(a.id), x.find(b.id), s.wantA, s.wantB)
		}
	}
	if x.len() != 0 {
		t.Errorf("kept: %+v", x)
	}
}
