package replica

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/snapshot"
)

const (
	// stalledAfter is how long the log may stand still below a snapshot before that is fetched in its place.
	stalledAfter = 2 * time.Second
	// chunksAsked is how many chunks one peer is asked for at a time, and chunkWait how long it has for each.
	chunksAsked = 4
	chunkWait   = 2 * time.Second
	// abandonAfter is how long a transfer may bring nothing. Peers may have moved on to a newer snapshot.
	abandonAfter = 10 * time.Second
)

// A Chunk is a part of a snapshot that has been verified.
type Chunk struct {
	Manifest *snapshot.Manifest
	Index    int
	Data     []byte
}

// A transfer is a snapshot on its way from all validators at once.
type transfer struct {
	Snapshot
	manifest *snapshot.Manifest
	have     []bool
	missing  int
	next     int     // goes round the chunks, so what one peer holds back is soon asked of another
	asked    [][]ask // by validator
	movedAt  time.Time
	servedAt []time.Time // by validator: when it last brought a chunk

	manifestPeer int
	manifestDue  time.Time
	restoring    bool // the ledger has it, and there is no way back
}

type ask struct {
	index int
	due   time.Time
}

// wantsSnapshot reports whether an honest validator holds a snapshot above our log, and blocks will not take us there.
func (r *Replica) wantsSnapshot() bool {
	s := &r.snapshots
	if s.vouched.Height <= r.logged || s.vouched.Height < r.Set.Height {
		return false
	}
	pruned := 0
	for _, p := range r.peers[:r.Set.Size()] {
		if p.pruned > r.logged {
			pruned++
		}
	}
	if pruned > r.Set.Faulty() || r.logged < r.Set.Height && r.closedEnd() == nil {
		return true
	}
	if r.ledgerLags() {
		r.loggedAt = r.now // it is not for want of blocks
	}
	return r.due(r.loggedAt.Add(stalledAfter)) && r.due(s.vouchedAt.Add(stalledAfter))
}

func (r *Replica) fetchSnapshot() {
	vouched := r.snapshots.vouched
	if t := r.transfer; t != nil && !t.restoring {
		if r.due(t.movedAt.Add(abandonAfter)) || vouched.Height > t.Height && !r.wellServed(t) {
			r.transfer, r.loggedAt = nil, r.now
		}
	}
	if r.transfer == nil && r.wantsSnapshot() {
		r.transfer = &transfer{
			Snapshot: Snapshot{Height: vouched.Height, Digest: vouched.Hash},
			asked:    make([][]ask, r.Set.Size()), movedAt: r.now, manifestPeer: r.Self,
			servedAt: slices.Repeat([]time.Time{r.now}, r.Set.Size()),
		}
	}
	switch t := r.transfer; {
	case t == nil || t.restoring:
	case t.manifest != nil:
		r.askChunks(t)
	case r.due(t.manifestDue):
		t.manifestPeer, t.manifestDue = r.otherPeer(t.manifestPeer+1), r.now.Add(rangeWait)
		r.wake(t.manifestDue)
		r.sendEarly(t.manifestPeer, &message.FetchSnapshot{Digest: t.Digest, Index: message.ManifestIndex})
	}
}

// wellServed reports whether an honest validator still serves a transfer. Once all have dropped
// the snapshot, a liar could keep it going with one chunk now and then.
func (r *Replica) wellServed(t *transfer) bool {
	servers := 0
	for peer, at := range t.servedAt {
		if peer != r.Self && !r.due(at.Add(abandonAfter)) {
			servers++
		}
	}
	return t.manifest != nil && servers > r.Set.Faulty()
}

func (r *Replica) askChunks(t *transfer) {
	for peer := range t.asked {
		if peer == r.Self || !r.due(r.peers[peer].mutedUntil) {
			continue
		}
		asked := slices.DeleteFunc(t.asked[peer], func(a ask) bool { return t.have[a.index] || r.due(a.due) })
		for len(asked) < min(chunksAsked, t.missing) {
			index := t.next
			t.next = (index + 1) % len(t.have)
			if !t.have[index] && !slices.ContainsFunc(asked, func(a ask) bool { return a.index == index }) {
				asked = append(asked, ask{index, r.now.Add(chunkWait)})
				r.wake(r.now.Add(chunkWait))
				r.sendEarly(peer, &message.FetchSnapshot{Digest: t.Digest, Index: index})
			}
		}
		t.asked[peer] = asked
	}
}

func (r *Replica) onManifest(from int, m *snapshot.Manifest) error {
	t := r.transfer
	if t == nil || t.manifest != nil || m.Height != t.Height {
		return nil
	}
	return r.verify(from, func() error {
		if m.Digest() != t.Digest {
			return errors.New("a snapshot's manifest is not the one that was attested")
		}
		t.manifest, t.have, t.missing, t.movedAt = m, make([]bool, len(m.Chunks)), len(m.Chunks), r.now
		return nil
	})
}

func (r *Replica) onChunk(from int, m *message.Chunk) error {
	t := r.transfer
	if t == nil || m.Digest != t.Digest || m.Index < 0 || m.Index >= len(t.have) || t.have[m.Index] {
		return nil
	}
	return r.verify(from, func() error {
		if t.manifest.Check(m.Index, m.Data) != nil {
			return fmt.Errorf("chunk %d of the snapshot of height %d is not the one that was attested", m.Index, t.Height)
		}
		r.fx.Chunks = append(r.fx.Chunks, Chunk{t.manifest, m.Index, m.Data})
		t.have[m.Index], t.movedAt = true, r.now
		if from < len(t.servedAt) {
			t.servedAt[from] = r.now
		}
		if t.missing--; t.missing == 0 {
			t.restoring, r.fx.Restore = true, &Restore{r.epoch.Lineage.Latest(), t.Snapshot}
		}
		return nil
	})
}

// Restored takes the ledger's answer to an [Effects.Restore].
func (r *Replica) Restored(now time.Time, restored Restored) {
	r.noteApplied(now, restored.Applied)
	r.keep(restored.Snapshot)
	r.fx.Sync = true // until then its file is a mere candidate, which the ledger's next snapshots would push out
	r.transfer, r.backfill, r.fetcher = nil, backfill{}, fetcher{}
	r.logged, r.tip, r.loggedAt = restored.Block.Height, restored.Block.Hash, now
	if r.logged <= r.tree.Final().Height {
		return // it has taken the log to the epoch's start at most
	}
	open, highCommit := r.tree.Open(), r.applier.HighCommit()
	r.standOn(restored)
	r.reopen(open)
	r.applier.Offer(highCommit, r.view)
	r.applier.Offer(r.core.State().HighQC, r.view)
	r.dropPending()
}

// standOn makes a snapshot's block the last final one.
func (r *Replica) standOn(restored Restored) {
	r.tree, r.leaders = consensus.NewTree(restored.Block), restored.Leaders
	r.applier = applier.New(r.Set, r.tree, nil)
	r.holds.Settle(restored.Block.View)
}

// reopen puts the blocks that may still become final back into the tree.
func (r *Replica) reopen(blocks chain.Blocks) {
	for _, b := range blocks {
		if b.View > r.tree.Final().View {
			r.tree.Add(b)
		} else {
			r.save(DropBlock(b.Hash))
		}
	}
}

// dropPending forgets the batches that no open block names, since any may be final in the blocks that were skipped.
func (r *Replica) dropPending() {
	requests := r.withdraw(r.logged)
	r.dropPendingIf(func(*pooled) bool { return true })
	r.sweep()
	r.retake(requests)
}
