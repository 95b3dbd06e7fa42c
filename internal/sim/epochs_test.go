package sim

import (
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// changeable has the hosts scout.
func changeable(p plan) plan {
	p.changes = 1
	return p
}

// mustChange has an epoch closed.
func (w *world) mustChange(edits ...change) {
	w.change(edits...)
	w.mustReach("the next epoch", func() bool { return !w.changing() })
	w.awaitReceipts()
}

func rekeyAll(_ *world, next *chain.Cluster) {
	for i, v := range next.Validators {
		next.Validators[i] = identityOf(idOf(v), v.Fence+1).card
	}
}

func TestValidatorThatMissedTheClosingBlockCatchesUpUnaided(t *testing.T) {
	for _, c := range []struct {
		name           string
		edits          []change
		epochs, blocks int
		snapshots      int
	}{
		{"by the last blocks' hashes", nil, 1, 5, 0},
		{"when all numbers have shifted", []change{(*world).renumber}, 1, 5, 0},
		{"when no mesh knows its key", []change{rekeyAll}, 1, 5, 0},
		{"when the log is pruned", []change{rekeyAll, (*world).renumber}, 3, 5, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			enact(t, changeable(quietPlan(1, 4)), func(w *world) {
				stranded := w.hosts[3]
				w.grow(3)
				stranded.bench()
				for range c.epochs {
					w.grow(c.blocks)
					w.mustChange(c.edits...)
				}
				stranded.restore()
				w.settle(w.hosts...)
				if stranded.file != w.epochs[0].file || w.installs != c.snapshots {
					t.Errorf("it had the file of epoch %d, and %d snapshots were installed", stranded.file.Epoch, w.installs)
				}
				w.hosts[0].bench() // so that the quorum needs it
				w.grow(3)
			})
		})
	}
}

func TestVoidBlocksCountForNothingWhenANewerFileSkipsTheirEpochsEnd(t *testing.T) {
	enact(t, changeable(quietPlan(1, 4)), func(w *world) {
		h := w.hosts[3]
		w.grow(3)
		// With a ledger that runs nothing it never learns of the end, while the others' is slow enough to leave a void block.
		h.jobs, w.applyTime, w.calm = []job{{}}, w.timeout, false
		w.change()
		w.mustReach("the closing block", func() bool { return len(h.jobs) > 1 })
		w.probe()
		w.mustReach("a void block", func() bool { return h.saved().Height > 4 })
		h.bench()
		w.applyTime = 0
		w.settle(w.hosts[:3]...)
		w.mustChange()
		if len(w.epochs) != 3 || w.epochs[1].set.Height != 4 || h.saved().Height < 5 {
			t.Fatalf("the log ends at %d, and the first epoch at %d", h.saved().Height, w.epochs[1].set.Height)
		}
		h.file = w.newest().file
		h.restore()
		if final := h.replica.Status().Final; final != 4 {
			t.Errorf("its log ends at %d, and its epoch at 4", final)
		}
		w.grow(3)
		w.settle(w.hosts...)
	})
}

func TestJoinerTakesItsSeatUnderLoad(t *testing.T) {
	p := changeable(pruning(quietPlan(1, 3)))
	p.spares = 1
	enact(t, p, func(w *world) {
		w.generateLoad()
		w.mustReach("a pruned log", func() bool { return len(w.log.blocks) > 30 })
		w.change((*world).addJoiner)
		w.mustReach("its promotion", func() bool { return !w.changing() })
		w.settle(w.hosts...)
		if !w.newest().votes(3) || w.installs == 0 {
			t.Errorf("the members are %v, and %d snapshots were installed", w.newest().ids, w.installs)
		}
		w.hosts[0].bench()
		w.grow(3)
	})
}

// recordEpoch provokes every kind of consensus message, and returns all that was sent in the first epoch, by sender.
func recordEpoch(w *world) map[*host][]message.Message {
	recorded, first := map[*host][]message.Message{}, w.epochs[0]
	w.net.filter = func(from, _ *host, m message.Message) message.Message {
		if from.epoch == first && !slices.Contains(recorded[from], m) {
			recorded[from] = append(recorded[from], m)
		}
		return m
	}
	w.grow(6)
	w.tricks[0] = 0
	w.hosts[3].bench()
	w.grow(20)
	w.hosts[3].restore()
	w.settle(w.hosts[1:]...)
	w.mustChange()
	w.settle(w.hosts[1:]...)
	w.net.filter = nil

	// A fork takes more than f, so this one is made up with everybody's keys.
	vote := qc.Statement{Kind: qc.Vote, View: 1, Height: first.set.Height + 1}
	fork := &equivocation.Fork{A: qctest.Certify(first.set, first.keys, vote, 0, 1, 2)}
	vote.Hash[0]++
	fork.B = qctest.Certify(first.set, first.keys, vote, 0, 1, 2)
	recorded[w.hosts[0]] = append(recorded[w.hosts[0]], fork, w.hosts[0].session.Lineage[1])
	return recorded
}

func TestMessagesOfAClosedEpochCountForNothingUnderTheSameKeys(t *testing.T) {
	enact(t, withLiars(changeable(pruning(quietPlan(1, 4))), 1, equivocate), func(w *world) {
		recorded, target := recordEpoch(w), w.hosts[1]
		before, held := target.replica.Status(), target.replica.Footprint()
		kinds := map[string]bool{}
		replay := func(batches bool) {
			for _, from := range w.hosts {
				for _, sent := range recorded[from] {
					if _, batch := sent.(*chain.Batch); from == target || batch != batches {
						continue
					}
					kinds[kindOf(sent)] = true
					if m, err := w.admit(target.epoch, from, sent); err == nil {
						_ = target.replica.Receive(target.clock(), from.id, m) // it may say that the epoch is another
					}
				}
			}
		}
		replay(false)
		fx, after := target.replica.Flush(target.clock()), target.replica.Status()
		if after.Position != before.Position || after.Halt != nil || len(after.Evidence) != len(before.Evidence) ||
			target.replica.Footprint() != held || len(fx.Save)+len(fx.Apply)+len(fx.Chunks) > 0 {
			t.Errorf("it went from %+v to %+v, holds %+v and stores %d records", before, after, target.replica.Footprint(), len(fx.Save))
		}
		// Batches bind no epoch. They are ordered again, and a checker sees to it that nothing runs twice.
		replay(true)
		target.touch()
		w.grow(2)
		w.settle(w.hosts[1:]...)
		for _, kind := range []string{
			"Proposal", "vote", "commit vote", "Timeout", "attestation", "closing attestation", "snapshot attestation", "Batch", "Status",
			"Certificates", "Evidence", "Fork", "Handover", "Manifest", "Chunk", "Witness", "FetchSnapshot",
		} {
			if !kinds[kind] {
				t.Errorf("no %s was replayed", kind)
			}
		}
	})
}

func kindOf(m message.Message) string {
	if share, ok := m.(*qc.Share); ok {
		return share.Kind.String()
	}
	return reflect.TypeOf(m).Elem().Name()
}

func TestCertificateWithAFencedKeyProvesNothingNew(t *testing.T) {
	enact(t, changeable(quietPlan(1, 4)), func(w *world) {
		w.mustChange(func(_ *world, next *chain.Cluster) { next.Validators[0] = identityOf(0, 1).card })
		w.settle(w.hosts...)
		old, now, target := w.epochs[0], w.newest(), w.hosts[3]
		vote := qc.Statement{Kind: qc.Vote, View: 9, Height: now.set.Height + 1, Hash: qc.Hash{1}}
		offer := func(from int, set *qc.Set, keys []qc.Signer) (moved bool) {
			err := target.replica.Receive(target.clock(), from, &message.Certificates{QC: qctest.Certify(set, keys, vote, 0, 1, 2)})
			if moved = target.replica.Status().View > vote.View; moved != (err == nil) {
				t.Errorf("moved is %v, with the error %v", moved, err)
			}
			return moved
		}
		if offer(0, old.set, old.keys) || offer(1, now.set, old.keys) {
			t.Error("the fenced key has moved the validator")
		}
		if !offer(2, now.set, now.keys) {
			t.Error("the same certificate under the new key is refused")
		}
	})
}
