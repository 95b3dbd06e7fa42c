package replica

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

// errandGap is how long after one errand was ordered the next may start.
const errandGap = 200 * time.Millisecond

// memory is whether the safety record can be believed. docs/protocol.md says why these rules are safe.
type memory struct {
	lost bool
	// checked is set once enough peers have said, since this start, that they know of no signature that we do not.
	checked bool
}

// An errand is a request of our own.
type errand struct {
	pending qc.Hash
	due     time.Time
	// These are of the first final block that held one, and which was therefore certified after this start.
	view, height uint64
}

// signs reports whether we take part in consensus.
func (r *Replica) signs() bool {
	return r.Votes() && r.closing == nil && r.halt == nil && !r.memory.lost && (r.memory.checked || r.config.Nonce == 0 || r.Set.Quorum() == 1)
}

func (r *Replica) asking() uint64 {
	if r.Votes() && (!r.memory.checked || r.memory.lost) {
		return r.config.Nonce
	}
	return 0
}

// noteSigned takes verified word of who voted or timed out in a view.
func (r *Replica) noteSigned(ours bool, view uint64) {
	if ours && r.config.Nonce != 0 && !r.memory.lost && view > r.remembered() {
		r.memory.lost, r.errand, r.told = true, errand{}, nil
		r.save(Lost(true))
		r.fx.Sync = true
	}
}

func (r *Replica) remembered() uint64 {
	state := r.core.State()
	return max(state.Voted, state.Barred)
}

// witness remembers a peer's latest vote or timeout, to show it should it ask.
func (r *Replica) witness(share *qc.Share) {
	p := &r.peers[share.Signer]
	if share.Epoch == r.Set.Epoch && (share.Kind == qc.Vote || share.Kind == qc.Timeout) && (p.last == nil || share.View > p.last.View) {
		p.last = share
	}
}

func (r *Replica) testify(to int, ask uint64) {
	if !r.Votes() {
		return
	}
	m := &message.Witness{Epoch: r.Set.Epoch, Ask: ask, Last: r.peers[to].last}
	// The asker may have moved on to the next epoch with our closing attestation, and signed there.
	if !r.memory.lost && r.closing == nil {
		m.View, m.Barred = r.core.View(), r.core.State().Barred
	}
	r.sendEarly(to, m)
}

func (r *Replica) onWitness(from int, m *message.Witness) error {
	if m.Epoch != r.Set.Epoch || m.Ask == 0 || m.Ask != r.asking() || from >= r.Set.Size() {
		return nil
	}
	if last := m.Last; last != nil && !r.memory.lost && last.Signer == r.Self && last.View > r.remembered() {
		if err := r.verify(from, func() error { return r.Set.VerifyShare(last) }); err != nil {
			return err
		}
		r.noteSigned(last.Kind == qc.Vote || last.Kind == qc.Timeout, last.View)
	}
	r.peers[from].witnessed = true
	witnesses := 1 // we count ourselves
	for _, p := range r.peers {
		if p.witnessed {
			witnesses++
		}
	}
	r.memory.checked = r.memory.checked || witnesses >= r.Set.Quorum()
	// Where none may lie, every certificate has the witness's signature, so we were at most one view ahead of it.
	if r.memory.lost && r.Set.Faulty() == 0 && m.View > 0 && r.told == nil {
		r.told = m
	}
	return nil
}

// regainMemory lets a validator that has forgotten what it signed sign again, in later views.
func (r *Replica) regainMemory() bool {
	if !r.memory.lost || !r.Votes() || r.closing != nil {
		return false
	}
	view, known := r.lastForgotten()
	if known {
		r.core.Bar(view)
		r.memory.lost = false
		r.save(Lost(false)) // in the flush that saves the bar
	}
	return known
}

// lastForgotten returns a view as high as any that we have signed in, once we know one and have caught up with it.
// By then our ledger has run any block whose closing we may have attested, and we can be a witness for the next who forgets.
func (r *Replica) lastForgotten() (view uint64, known bool) {
	if m := r.told; m != nil {
		return max(m.View, m.Barred) + 1, r.view >= m.View && !r.lacksState() && r.applied >= r.applier.HighCommit().Height
	}
	// The others have certified a block that we caused, without us.
	e := r.errand
	return e.view, e.view > 0 && r.core.State().HighQC.View >= e.view && r.applied >= e.height
}

func (r *Replica) joining() bool {
	return !r.Votes() && r.epoch.Cluster.Followers[r.Self-r.Set.Size()].Joining
}

// runErrand has a fresh request ordered, to learn where the cluster stands now.
// A joiner that has applied it has caught up, and asks for its seat.
func (r *Replica) runErrand() {
	e := &r.errand
	var op []byte
	switch {
	case e.pending != qc.Hash{} || r.behind():
		return
	case e.view == 0 && (r.joining() || r.memory.lost && r.Votes() && r.Set.Faulty() > 0):
		op = membership.ListOp()
	case r.joining() && r.applied >= e.height && r.due(e.due):
		op = membership.ReadyOp(r.Set.Epoch)
	default:
		return
	}
	if request := r.config.Request(r.now, r.Seat, op); r.take(request) == nil {
		e.pending = request.Digest
	}
}

func (r *Replica) noteErrand(final Final) {
	e := &r.errand
	if e.pending == (qc.Hash{}) {
		return
	}
	for _, batch := range final.Batches {
		for _, request := range batch.Requests {
			if request.Digest != e.pending {
				continue
			}
			if e.pending, e.due = (qc.Hash{}), r.now.Add(errandGap); e.view == 0 {
				e.view, e.height, e.due = final.Block.View, final.Block.Height, r.now
			}
			return
		}
	}
}
