package sim

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// pruning has a snapshot fall due every few blocks.
func pruning(p plan) plan {
	p.limits.SnapshotBytes = 16 << 10
	return p
}

// grow commits so many more blocks, and waits for the requests' receipts.
func (w *world) grow(blocks int) {
	w.calm = true
	for goal := len(w.log.blocks) + blocks; len(w.log.blocks) < goal && w.violation == nil; {
		w.probe()
		w.awaitReceipts()
	}
}

// settle demands that these hosts catch up, sign, and fall silent.
func (w *world) settle(hosts ...*host) {
	w.calm = true
	w.awaitReceipts()
	w.awaitSilence(hosts)
}

func TestPeerThatClaimsAHugeHeightAndServesNothingIsNotBelieved(t *testing.T) {
	for name, p := range map[string]plan{"from the log": quietPlan(1, 4), "from a snapshot": pruning(quietPlan(1, 4))} {
		t.Run(name, func(t *testing.T) {
			enact(t, withLiars(p, 1, 0), func(w *world) {
				const huge = 1 << 50
				liar, laggard := w.hosts[0], w.hosts[3]
				laggard.bench()
				w.grow(60)
				claims := 0
				w.net.filter = func(from, to *host, m message.Message) message.Message {
					status, ok := m.(*message.Status)
					switch {
					case from != liar || to != laggard:
						return m
					case !ok:
						return nil
					}
					if claims++; claims%2 == 0 {
						return w.signAs(liar, qc.Statement{Kind: qc.Snapshot, Height: huge, Hash: qc.Hash{1}})
					}
					return &message.Status{Epoch: status.Epoch, View: huge, HighView: huge, CommitView: huge, Final: huge, Snapshot: huge}
				}
				laggard.restore()
				w.settle(w.hosts[1:]...)
				if s, tip := laggard.replica.Status(), uint64(len(w.log.blocks)); claims < 2 || s.Final != tip || s.Tip != tip || s.Behind {
					t.Errorf("after %d claims it stands at %+v, and the log ends at %d", claims, s.Position, tip)
				}
				if pruned := p.limits.SnapshotBytes < chain.DefaultLimits().SnapshotBytes; pruned != (w.installs == 1) {
					t.Errorf("%d snapshots were installed", w.installs)
				}
			})
		})
	}
}

// The checker of order fails a run in which a height is handed to a ledger twice.
func TestHeightThatSyncAndConsensusBothDeliverIsAppliedOnce(t *testing.T) {
	for name, p := range map[string]plan{"from the log": quietPlan(1, 4), "from a snapshot": pruning(quietPlan(1, 4))} {
		t.Run(name, func(t *testing.T) {
			enact(t, p, func(w *world) {
				laggard := w.hosts[3]
				laggard.bench()
				w.grow(40)
				w.calm, w.duplication = false, 1
				w.generateLoad()
				proposed, synced := map[qc.Hash]bool{}, map[qc.Hash]bool{}
				w.net.tap = func(to *host, m message.Message) {
					if p, ok := m.(*consensus.Proposal); ok && to == laggard {
						proposed[p.Block.Hash] = true
					}
					if blocks, ok := m.(*message.Blocks); ok && to == laggard {
						for _, b := range blocks.Blocks {
							synced[b.Hash] = true
						}
					}
				}
				laggard.restore()
				w.mustReach("more blocks", func() bool { return laggard.replica.Status().Final > 100 })
				w.settle(w.hosts...)
				both := func(b *chain.Block) bool {
					return proposed[b.Hash] && (synced[b.Hash] || b.Height <= laggard.installed.Height)
				}
				if !slices.ContainsFunc(w.log.blocks, both) {
					t.Error("no block came both ways")
				}
			})
		})
	}
}

// An alteration changes one part of a host's snapshot.
type alteration func(h *host, state []byte) []byte

func swapChunks(_ *host, state []byte) []byte {
	const size = snapshot.ChunkBytes
	return slices.Concat(state[size:2*size], state[:size], state[2*size:])
}

// alterLeaders changes for how long the last validator is passed over.
func alterLeaders(h *host, state []byte) []byte {
	_, leaders := must(restored(h, state)).Tip()
	encoded := must(leaders.MarshalBinary())
	return flipped(state, bytes.Index(state, encoded)+len(encoded)-1)
}

// alterRequestTable changes the digest under which the first request's results are kept.
func alterRequestTable(h *host, state []byte) []byte {
	request := h.w.witness.batches[h.w.log.blocks[0].Batches[0]].Requests[0]
	entry := slices.Concat(request.ID[:], request.Digest[:])
	return flipped(state, bytes.Index(state, entry)+len(entry)-1)
}

func flipped(state []byte, at int) []byte {
	state = slices.Clone(state)
	state[at] ^= 2
	return state
}

func restored(h *host, state []byte) (*ledger.Ledger, error) {
	return ledger.Restore(bytes.NewReader(state), h.epoch.file, ledger.Only(func() *machine { return newMachine(h) }))
}

func TestAlteredSnapshotIsRefusedAndFetchedElsewhere(t *testing.T) {
	for _, c := range []struct {
		name  string
		alter alteration
		// restorable is set if nothing but the digest tells the altered state from a true one.
		restorable bool
	}{{"swapped chunks", swapChunks, false}, {"leader history", alterLeaders, true}, {"request table", alterRequestTable, true}} {
		for _, part := range []string{"chunk", "manifest", "attestation"} {
			t.Run(c.name+" in a false "+part, func(t *testing.T) {
				p := withLiars(pruning(quietPlan(1, 4)), 1, 0)
				p.bulky = !c.restorable
				enact(t, p, func(w *world) { serveAltered(t, w, c.alter, c.restorable, part) })
			})
		}
	}
}

// serveAltered has a liar send a laggard one part of an altered snapshot, before any honest validator sends that part of the true one.
func serveAltered(t *testing.T, w *world, alter alteration, restorable bool, part string) {
	liar, laggard := w.hosts[0], w.hosts[3]
	laggard.bench()
	w.grow(12)
	w.settle(w.hosts[1:3]...)
	kept := liar.saved().Snapshots[1]
	altered := alter(liar, must(io.ReadAll(must(liar.disk.ReadSnapshot(kept)))))
	if _, err := restored(liar, altered); restorable && err != nil {
		t.Fatalf("the altered state is no state: %v", err)
	}
	rival := new(memdisk.Disk)
	digest := must(rival.WriteSnapshot(kept.Height, bytes.NewReader(altered))).Digest
	if digest == kept.Digest {
		t.Fatal("the digest does not cover what was altered")
	}
	lie := map[string]message.Message{
		"chunk":       &message.Chunk{Digest: kept.Digest, Data: must(rival.Chunk(digest, 0))},
		"manifest":    must(rival.Manifest(digest)),
		"attestation": w.signAs(liar, qc.Statement{Kind: qc.Snapshot, Height: kept.Height, Hash: digest}),
	}[part]
	withheld := false
	w.net.filter = func(_, to *host, m message.Message) message.Message {
		if to == laggard && reflect.TypeOf(m) == reflect.TypeOf(lie) {
			withheld = true
			return nil
		}
		return m
	}
	laggard.restore()
	w.mustReach("the laggard to want that part", func() bool { return withheld })
	// One validator's attestation is no fault, and the checkers see to it that it moves nothing.
	if err := laggard.replica.Receive(laggard.clock(), liar.id, lie); (err == nil) != (part == "attestation") {
		t.Errorf("the false %s gave %v", part, err)
	}
	laggard.flush()
	liar.bench()
	w.net.filter = nil
	w.settle(w.hosts[1:]...)
	if laggard.installed.Digest != kept.Digest {
		t.Errorf("it installed %+v, want %+v", laggard.installed, kept)
	}
}

// Honest validators drop a snapshot once they have newer ones, and then a liar alone sets the pace of its transfer.
func TestLiarThatDripsAnOldSnapshotDoesNotHoldALaggardBack(t *testing.T) {
	p := withLiars(pruning(quietPlan(1, 4)), 1, 0)
	p.bulky = true
	enact(t, p, func(w *world) {
		liar, laggard := w.hosts[0], w.hosts[3]
		laggard.bench()
		w.grow(12)
		w.settle(w.hosts[1:3]...)
		old := liar.saved().Snapshots[1]
		first := &message.Chunk{Digest: old.Digest, Data: must(liar.disk.Chunk(old.Digest, 0))}
		asked := false
		w.net.filter = func(_, _ *host, m message.Message) message.Message {
			if chunk, ok := m.(*message.Chunk); ok && chunk.Digest == old.Digest {
				asked = true
				return nil
			}
			return m
		}
		laggard.restore()
		w.mustReach("the laggard to want chunks", func() bool { return asked })
		began := w.now
		for w.hosts[1].saved().Snapshots[0].Height <= old.Height && w.violation == nil {
			w.grow(1)
		}
		w.runUntil(began+9*time.Second-w.now, func() bool { return false })
		if err := laggard.replica.Receive(laggard.clock(), liar.id, first); err != nil {
			t.Fatal(err)
		}
		laggard.flush()
		if !w.runUntil(6*time.Second, func() bool { return laggard.installed.Height > old.Height }) {
			t.Errorf("it stands at %+v", laggard.replica.Status().Position)
		}
	})
}

// A follower signs nothing, so its writes may wait for long, while its ledger goes on writing snapshots.
func TestFetchedSnapshotIsKeptBeforeNewerOnesPushItOut(t *testing.T) {
	p := pruning(quietPlan(1, 4))
	p.followers, p.linger = 1, time.Minute
	enact(t, p, func(w *world) {
		follower := w.hosts[4]
		follower.bench()
		w.grow(20)
		follower.restore()
		w.mustReach("a snapshot", func() bool { return w.installs > 0 })
		w.grow(30)
		follower.begin()
		w.mustReach("its disk", func() bool { return follower.saved().Height > 40 })
	})
}

func TestLogStaysShort(t *testing.T) {
	enact(t, pruning(quietPlan(1, 4)), func(w *world) {
		w.grow(200)
		w.settle(w.hosts...)
		for _, h := range w.hosts {
			// The interval follows the live state, in which every request's result still is.
			if saved := h.saved(); saved.Height+1-saved.Oldest > 30 {
				t.Errorf("%v holds heights %d to %d", h, saved.Oldest, saved.Height)
			}
		}
	})
}
