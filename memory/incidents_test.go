package memory

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
)

// A key is stolen and replaced. A peer that was cut off meanwhile comes back with a genuine
// certificate from before, and entries that the key has signed far past the new key's counter.
func TestACertificateFromBeforeARekeyIsRefusedAfterAPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		a, lagging, cutOff := w.open("a"), w.open("b"), w.open("c")
		for i := range 40 {
			a.put("plan", fmt.Sprint("step ", i))
		}
		a.sync()
		lagging.pull(a)
		a.put("plan", "by the thief")
		cutOff.pull(a)
		cutOff.sees("plan", "by the thief")

		cutOff.agent.cutOff = true
		w.rekey("a")
		a = a.reopen("a")
		lagging.pull(a)
		lagging.told(Fence{"org0/a", 0, 0})
		time.Sleep(90 * time.Second)
		w.tip.Time += int64(90 * time.Second)
		lagging.sync()
		w.want(cutOff.Sync(t.Context()), errCutOff)

		before := lagging.Status()
		old := cutOff.everything()
		for range 2 { // and no retry cures it
			err := lagging.Merge(old)
			if w.want(err, ErrFenceEpochMismatch); errors.Is(err, ErrStaleCertificate) {
				t.Fatal("it invites a retry")
			}
		}
		stolen := cutOff.state.writers[0].entries[40]
		w.want(lagging.Merge(w.bundle(nil, stolen)), ErrUnprovableFreshness)
		w.check(lagging.Merge(w.fresh(stolen))) // a borrowed certificate passes the gate, and the entry is dropped
		if after := lagging.Status(); !reflect.DeepEqual(before, after) {
			t.Fatalf("%+v became %+v", before, after)
		}
		lagging.sees("plan", "step 39")

		// The new key's first write meets nothing of the old one's, and the peer learns of the fence from it.
		a.put("plan", "under the new key")
		cutOff.pull(a)
		cutOff.told(Fence{"org0/a", 0, 1})
		lagging.pull(cutOff)
		want := []Version{{[]byte("under the new key"), "org0/a", 1, 1}}
		for _, p := range []*peer{a, lagging, cutOff} {
			if got := must(p.Get("plan"))(t); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v", got)
			}
		}
	})
}

// Two agents write a key concurrently. A third tells each that it has seen the other's write, and overwrites it.
func TestAnAgentCannotMakeConcurrentHistoriesLookOrdered(t *testing.T) {
	w := newWorld(t)
	merged := func(c *Config) {
		c.Resolve = func(_ string, concurrent []Version) []byte {
			return fmt.Appendf(nil, "%s and %s", concurrent[0].Value, concurrent[1].Value)
		}
	}
	a, c, liar := w.open("a", merged), w.open("c", merged), w.pen("liar")
	a.put("weather", "calm")
	c.put("tide", "low")
	lastSeen := []anchor.Mark{a.tip(), c.tip()}
	a.put("route", "north")
	c.put("route", "south")
	a.sync()
	c.sync()

	for round := range uint64(anchor.MaxStrikes) {
		victim, owner, forged := a, "org2/c", lastSeen[1]
		if round%2 == 1 {
			victim, owner, forged = c, "org0/a", lastSeen[0]
		}
		forged.Counter++ // which is anchored, so the counter alone looks right
		a.pull(c)
		c.pull(a)
		a.events, c.events = nil, nil
		e := liar.write("route", "the liar's", forged)
		w.check(liar.anchor(e))
		w.check(victim.Merge(w.fresh(e)))
		victim.told(ByzantineClockComponent{"org3/liar", e.Counter, owner, 2})
		victim.sees("route", "north and south")
		victim.sync()
		if got := victim.Status().Logs[2]; got.Strikes != int(round+1) || got.Fenced != (round+1 == anchor.MaxStrikes) {
			t.Fatalf("round %d: %+v", round, got)
		}
	}
	c.pull(a)
	c.sees("route", "north and south")
	w.want(liar.anchor(liar.write("route", "once more")), chain.ErrForbidden)
}

// The same aim, with genuine signatures: the owner signs a rival of its own entry for a crony to name.
func TestAComponentOffTheAnchoredHistoryOrdersNothing(t *testing.T) {
	w := newWorld(t)
	reader, liar, crony := w.open("org0"), w.pen("liar"), w.pen("crony")
	rival := (&pen{liar.agent, liar.head}).write("route", "never anchored")
	anchored := liar.write("route", "north")
	over := crony.write("route", "south", rival.Mark)
	w.check(reader.Merge(w.fresh(anchored, over)))
	reader.sees("route", "north")
	w.check(liar.anchor(anchored))
	w.check(crony.anchor(over))
	reader.sync()
	reader.sees("route", "north|south")
	reader.told()
}
