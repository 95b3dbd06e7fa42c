package registry

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// withLargeAgent returns an admin whose answer is full. Its agent "a" is small, and the next, "aa", as large as any.
func withLargeAgent(t testing.TB) user {
	large := Advertisement{Epoch: 1, TTL: time.Minute}
	for i := range chain.MaxCapabilities {
		large.Capabilities = append(large.Capabilities, fmt.Sprintf("%0*d", chain.MaxCapabilityName, i))
	}
	u := newAdmin(t)
	u.do(add("a", chain.Worker), add("aa", chain.Worker), AdvertiseOp("aa", large))
	return u.withRoom(chain.MinRoom)
}

// brushes are small operations that come upon the large agent and have no room for it.
var brushes = map[string][]byte{
	"resolve":         ResolveOp("aa"),
	"first of a page": ListOp("a", 9),
	"next in a page":  ListOp("", 9),
	"after a page":    ListOp("", 1),
	"conflict":        advertise("aa", 1),
}

// A block's limits count operations and results, so they bound its work only if nothing else costs much.
func TestWhatDoesNotFitIsNotBuilt(t *testing.T) {
	u := withLargeAgent(t)
	for name, op := range brushes {
		const runs = 100
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range runs {
			u.send(op)
		}
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / runs; each > 4*chain.MinRoom {
			t.Errorf("%s: %d bytes allocated for a result of at most %d", name, each, chain.MinRoom)
		}
	}
}

func TestARefusalNamesTheRoomThatIsNeeded(t *testing.T) {
	u := withLargeAgent(t)
	u.refused(brushes["conflict"], ErrConflict, "digest")
	for _, op := range [][]byte{ResolveOp("aa"), ListOp("a", 1)} {
		size := len(u.withRoom(1 << 20).send(op))
		u.withRoom(size-1).refused(op, ErrNoRoom, fmt.Sprintf(" %d bytes", size))
		if _, err := DecodeResult(u.withRoom(size).send(op)); err != nil {
			t.Error(err)
		}
	}
}

func BenchmarkWhatDoesNotFit(b *testing.B) {
	u := withLargeAgent(b)
	call := chain.Call{Agent: u.self()}
	for name, op := range brushes {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				u.Apply(call, op)
			}
		})
	}
}
