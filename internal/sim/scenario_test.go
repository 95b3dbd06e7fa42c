package sim

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// enact starts a cluster and runs a script on it, under all the checkers.
func enact(t *testing.T, p plan, script func(w *world)) {
	t.Helper()
	w := newWorld(p, nil)
	if err := w.guard(func() { w.boot(); script(w) }); err != nil {
		t.Fatal(err)
	}
}

// withLiars makes the first validators faulty.
func withLiars(p plan, count int, tricks trick) plan {
	for id := range count {
		p.faulty, p.tricks[id] = p.faulty|only(id), tricks
	}
	return p
}

func (w *world) mustReach(what string, done func() bool) {
	if !w.runUntil(patience, done) {
		w.violate("progress", "waited in vain for %s: %s", what, w.standings())
	}
}

func TestCensoredRequestCommitsWithinNViews(t *testing.T) {
	t.Run("censors", func(t *testing.T) { censorship(t, censor) })
	t.Run("censors that withhold batches", func(t *testing.T) { censorship(t, censor|withholdBatches) })
}

func censorship(t *testing.T, tricks trick) {
	for _, n := range []int{4, 5, 7, 10} {
		p := quietPlan(uint64(n), n)
		p = withLiars(p, p.tolerated(), tricks)
		p.victim = n - 1
		enact(t, p, func(w *world) {
			victim := w.hosts[w.victim]
			w.generateLoad()
			for i := range 3 * n {
				c := &call{Request: sign(i, graph.CancelOp("censored", ""))}
				w.mustReach("the victim to take a request", func() bool { return w.offer(c, victim) })
				w.clients.waiting++
				submitted := victim.replica.Status().View
				waiter := victim.waiters[len(victim.waiters)-1]
				w.mustReach("a receipt", func() bool { return c.done })
				if view := waiter.record.Block.View; view > submitted+uint64(n) {
					t.Errorf("n = %d: a request of view %d was ordered in view %d", n, submitted, view)
				}
			}
			censored := func(b *chain.Block) bool { return w.newest().rivals[b.View] != nil }
			// A liar that withholds batches may lose its first view, and then be passed over.
			if tricks == censor && !slices.ContainsFunc(w.log.blocks, censored) {
				t.Errorf("n = %d: no final block was censored", n)
			}
		})
	}
}

func TestDeadValidatorCostsFewTimeouts(t *testing.T) {
	for _, n := range []int{4, 7} {
		views := max(200, scaled(1000))
		enact(t, quietPlan(1, n), func(w *world) {
			w.hosts[1].bench()
			w.generateLoad()
			w.mustReach("many views", func() bool { return w.hosts[0].replica.Status().View > views })
			// Plain rotation would lose one view in n.
			lost := len(w.newest().timeouts)
			t.Logf("n = %d: of %d views, these timed out: %v", n, views, slices.Sorted(maps.Keys(w.newest().timeouts)))
			if lost == 0 || lost > 8 {
				t.Errorf("n = %d: %d of %d views timed out, want 1 to 8", n, lost, views)
			}
		})
	}
}

func TestSoundClusterNeverTimesOut(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 7, 10} {
		for _, pace := range []time.Duration{time.Millisecond, 10 * time.Millisecond, 300 * time.Millisecond} {
			p := quietPlan(1, n)
			p.pace, p.blocks = pace, 50
			enact(t, p, func(w *world) {
				w.generateLoad()
				w.mustReach("many blocks", func() bool { return len(w.log.blocks) >= w.blocks })
				w.calm = true
				w.awaitReceipts()
				w.awaitSilence(w.hosts)
				if lost := len(w.newest().timeouts); lost > 0 {
					t.Errorf("n = %d, a request every %v: %d views timed out", n, pace, lost)
				}
			})
		}
	}
}

// No range can be had while the run is final for nobody, and nobody holds all of its blocks.
func TestLongCertifiedRunCommitsThoughEveryoneLacksABlock(t *testing.T) {
	enact(t, quietPlan(1, 4), func(w *world) {
		w.net.starved, w.net.starving = qc.CommitVote, everybody
		w.probe()
		view := w.highestView
		w.mustReach("a long run", func() bool { return view() > 30 })
		for _, h := range w.hosts {
			h.crash()
			from := view()
			w.mustReach("more blocks", func() bool { return view() > from+3 })
			h.start()
			w.mustReach("the block that it missed", func() bool { return view() > from+8 })
		}
		// Blocks that a validator fetched, and did not vote for, were never stored.
		for _, h := range w.hosts {
			h.crash()
		}
		w.net.starving = 0
		w.boot()
		w.calm = true
		w.awaitReceipts()
		w.awaitSilence(w.hosts)
	})
}

func (w *world) highestView() (view uint64) {
	for _, past := range w.newest().pasts {
		view = max(view, past.voted)
	}
	return view
}

func TestSlowLedgersCauseNoFloodOfEmptyBlocks(t *testing.T) {
	for _, n := range []int{1, 4} {
		p := quietPlan(1, n)
		p.applyTime, p.window = 4*p.timeout, 40
		enact(t, p, func(w *world) {
			w.generateLoad()
			w.mustReach("many blocks", func() bool { return len(w.log.blocks) > 50 })
			for _, h := range w.hosts {
				if open := h.replica.Footprint().Blocks; open > 8 {
					t.Errorf("n = %d: %v holds %d blocks for its ledger", n, h, open)
				}
			}
		})
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The heap is measured too, since a footprint counts only what its author thought of.
func TestMemoryIsFlatUnderEachFlood(t *testing.T) {
	const enoughToFill, more, slack = 2000, 10_000, 64 << 10
	for _, kind := range floods {
		t.Run(kind.name, func(t *testing.T) {
			enact(t, withLiars(quietPlan(1, 4), 1, 0), func(w *world) {
				liar, target := w.hosts[0], w.hosts[1]
				w.calm = true
				for target.replica.Status().View%4 != 0 { // until the liar leads
					w.probe()
					w.awaitReceipts()
					w.awaitSilence(w.hosts[1:])
				}
				pour := func(from, to uint64) {
					for i := from; i < to; i++ {
						m, err := w.admit(liar.epoch, liar, kind.next(w, liar, i))
						if err != nil {
							t.Fatalf("the flood does not reach the replica: %v", err)
						}
						_ = target.replica.Receive(target.clock(), liar.id, m) // it may blame the liar
						fx := target.replica.Flush(target.clock())
						if fx.Serve = nil; len(fx.Save)+len(fx.Send) > 0 {
							target.carryOut(&fx)
						}
					}
				}
				pour(0, enoughToFill)
				filled, heap := target.replica.Footprint(), liveHeap()
				pour(enoughToFill, enoughToFill+more)
				after, grown := target.replica.Footprint(), liveHeap()-heap
				if after != filled || grown > slack {
					t.Errorf("%d more messages took the footprint from %+v to %+v, and grew the heap by %d bytes", more, filled, after, grown)
				}
				w.checkFootprint(target)

				// The target must still do its part, since the quorum needs it.
				liar.bench()
				w.probe()
				w.awaitReceipts()
			})
		})
	}
}

func TestMoreThanFDoubleSignersHaltAndAreNamed(t *testing.T) {
	for _, n := range []int{4, 5, 7, 10}[:scaled(4)] {
		var witnesses, namings, forks int
		for seed := uint64(0); min(forks, namings) < 3; seed++ {
			if seed == 300 {
				t.Fatalf("n = %d: the liars have made only %d forks, and %d pairs of QCs", n, forks, namings)
			}
			p := quietPlan(seed, n)
			// Two quorums share this many, which is f+1 or more.
			p = withLiars(p, n-2*p.tolerated(), equivocate)
			enact(t, p, func(w *world) {
				for h := range w.splitTheHonest() {
					witnesses++
					halt := h.replica.Status().Halt
					if halt == nil {
						t.Fatalf("n = %d, seed %d: %v has seen both sides and goes on", n, seed, h)
					}
					if halt.Fork != nil && w.checkNaming(h) {
						namings++
					}
				}
				if w.forked() {
					forks++
					for _, h := range w.hosts {
						if h.honest && h.replica.Status().Halt == nil {
							t.Errorf("n = %d, seed %d: the log has forked, and %v goes on: %s", n, seed, h, w.standings())
						}
					}
				}
			})
		}
		t.Logf("n = %d: %d forks; %d honest validators saw both sides, and %d hold two QCs of one view", n, forks, witnesses, namings)
	}
}

// splitTheHonest lets the liars work, and returns the honest hosts that were sent certificates for two blocks of one view.
func (w *world) splitTheHonest() map[*host]bool {
	seen, both := map[string]qc.Hash{}, map[*host]bool{}
	w.net.tap = func(h *host, m message.Message) {
		high, commit, _ := certificatesOf(m)
		for _, c := range []*qc.Certificate{high, commit} {
			if c == nil || !h.honest {
				continue
			}
			key := fmt.Sprint(h, c.View)
			if hash, ok := seen[key]; ok && hash != c.Hash {
				both[h] = true
			}
			seen[key] = c.Hash
		}
	}
	w.generateLoad()
	w.runUntil(time.Second, func() bool { return len(w.newest().rivals) >= 12 || len(both) > 0 })
	w.calm = true
	w.runUntil(time.Second, func() bool { return false })
	w.net.tap = nil
	w.runUntil(w.timeout, func() bool { return false })
	return both
}

// forked reports whether two honest validators have stored different blocks as final at one height.
func (w *world) forked() bool {
	final := map[uint64]qc.Hash{}
	for _, h := range w.hosts {
		for height := uint64(1); h.honest && height <= h.saved().Height; height++ {
			b, _, _ := h.disk.Final(height)
			if hash, ok := final[height]; ok && hash != b.Hash {
				return true
			}
			final[height] = b.Hash
		}
	}
	return false
}

// checkNaming checks a halt on a fork, also after a restart, and reports whether the fork is two certificates of one kind and view.
func (w *world) checkNaming(h *host) bool {
	h.crash()
	h.start()
	halt := h.replica.Status().Halt
	if halt == nil || halt.Fork == nil || halt.Fork.Verify(h.epoch.set) != nil {
		w.violate("halt", "after a restart %v has no fork that verifies", h)
		return false
	}
	a, b, named := halt.Fork.A, halt.Fork.B, halt.Fork.DoubleSigners()
	if slices.ContainsFunc(named, func(id int) bool { return !w.faulty.has(id) }) {
		w.violate("false accusation", "%v names %v, and the liars are %v", h, named, w.faulty)
	}
	paired := a.Kind == b.Kind && a.View == b.View
	if paired && len(named) <= w.tolerated() {
		w.violate("halt", "%v names only %v for %s", h, named, describe(halt))
	}
	return paired
}
