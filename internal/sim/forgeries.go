package sim

import (
	"encoding/binary"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// scheme has the liars send, now and then, what their replicas never would.
func (w *world) scheme() {
	active := false
	for _, h := range w.hosts {
		active = active || w.convalescing || w.tricks[h.id]&(forge|replay|flood|lure) != 0 && (!h.benched || !w.calm)
		if !h.up() || h.session.Self < 0 {
			continue
		}
		if w.plays(h, forge) {
			w.post(h, w.subset(), w.forgery(h, w.forgeByBitmap), 0)
		}
		if w.plays(h, replay) && len(w.recording) > 0 {
			w.post(h, w.subset(), pick(w.dice, w.recording...), 0)
			w.post(h, w.subset(), w.forgery(h, w.forgeByEpoch), 0)
		}
		if w.plays(h, lure) {
			w.post(h, w.subset(), w.lure(h), 0)
		}
		if w.plays(h, flood) {
			kind, audience := pick(w.dice, floods...), only(w.IntN(w.size))
			for range 8 {
				w.post(h, audience, kind.next(w, h, w.Uint64N(1<<w.IntN(20))), 0)
			}
		}
	}
	if active {
		w.after(w.upTo(4*w.pace+2*w.timeout), w.scheme)
	}
}

func (w *world) anyHash() (hash qc.Hash) {
	binary.LittleEndian.PutUint64(hash[:], w.Uint64())
	return hash
}

func (e *epoch) validators() []int {
	all := make([]int, e.size())
	for i := range all {
		all[i] = i
	}
	return all
}

// forgeByBitmap certifies with the liar's signature alone, which it claims is everybody's or passes off as a quorum.
func (w *world) forgeByBitmap(h *host, st qc.Statement) *qc.Certificate {
	e := h.epoch
	st.Epoch = e.set.Epoch
	c := &qc.Certificate{Statement: st, Signers: qc.NewBitmap(e.size(), h.session.Self%e.size()), Signature: w.signAs(h, st).Signature}
	if !w.oneIn(4) {
		c.Signers = qc.NewBitmap(e.size(), e.validators()...)
	}
	return c
}

// forgeByEpoch returns a true certificate of the epoch before, when the validators had the same keys. Mostly it is relabelled.
func (w *world) forgeByEpoch(h *host, st qc.Statement) *qc.Certificate {
	e := h.epoch
	earlier := *e.file
	earlier.Epoch--
	set := *e.set
	set.Epoch, set.Digest = earlier.Epoch, earlier.Digest()
	c := qctest.Certify(&set, e.keys, st, e.validators()[:e.quorum()]...)
	if !w.oneIn(4) {
		c.Epoch = e.set.Epoch
	}
	return c
}

// forgery returns a message that rests on false certificates.
func (w *world) forgery(h *host, certify func(*host, qc.Statement) *qc.Certificate) message.Message {
	status := h.replica.Status()
	view := status.View + pick[uint64](w.dice, 0, 1, 5, 1000)
	block := chain.Block{
		Epoch: h.epoch.set.Epoch, View: view, Height: status.Final + 1, Parent: h.epoch.set.Digest, Leader: h.session.Self, Time: h.clock().UnixNano(),
	}
	if parent, _, _ := h.disk.Final(status.Final); parent != nil && parent.Epoch == block.Epoch {
		block.Parent, block.ParentView = parent.Hash, parent.View
	}
	b := block.Seal()
	high := certify(h, b.Statement(qc.Vote))
	other := high.Statement
	other.Hash = w.anyHash()
	switch w.IntN(9) {
	case 0:
		return &message.Certificates{QC: high}
	case 1:
		return &message.Certificates{Commit: certify(h, b.Statement(qc.CommitVote))}
	case 2:
		sum := certify(h, qc.Statement{Kind: qc.Timeout, View: view})
		return &message.Certificates{TC: &qc.TimeoutCertificate{
			Epoch: sum.Epoch, View: view, Groups: []qc.TimeoutGroup{{Signers: sum.Signers}}, Signature: sum.Signature, HighQC: *h.epoch.set.Genesis(qc.Vote),
		}}
	case 3:
		return &message.Blocks{Commit: certify(h, b.Statement(qc.CommitVote)), Blocks: chain.Blocks{b}}
	case 4:
		return &consensus.Timeout{Share: w.signAs(h, qc.Statement{Kind: qc.Timeout, View: view + 1, HighView: view}), QC: high}
	case 5:
		block.View, block.Height, block.Parent, block.ParentView = view+1, b.Height+1, b.Hash, view
		return w.propose(h, block.Seal(), high, nil)
	case 6:
		return &equivocation.Fork{A: high, B: certify(h, other)}
	}
	second, framed := certify(h, other), w.IntN(h.epoch.size())
	e := &equivocation.Evidence{
		A: &qc.Share{Statement: high.Statement, Signer: framed, Signature: high.Signature},
		B: &qc.Share{Statement: second.Statement, Signer: framed, Signature: second.Signature},
	}
	return pick[message.Message](w.dice, e, e.A)
}

// A floodKind makes any number of different messages that cost a liar nothing.
type floodKind struct {
	name string
	next func(w *world, h *host, i uint64) message.Message
}

func shareFlood(kind qc.Kind, spread bool) func(*world, *host, uint64) message.Message {
	return func(w *world, h *host, i uint64) message.Message {
		status := h.replica.Status()
		st := qc.Statement{Kind: kind, View: status.View, Height: status.Final + 1, Hash: w.anyHash()}
		if spread {
			st.View, st.Height = st.View+i, st.Height+i
		}
		if kind >= qc.Attestation {
			st.View = 0
		}
		return w.signAs(h, st)
	}
}

func blockFlood(spread bool) func(*world, *host, uint64) message.Message {
	return func(w *world, h *host, i uint64) message.Message {
		high := h.epoch.highQC()
		b := chain.Block{
			Epoch: h.epoch.set.Epoch, View: high.View + 1, Height: high.Height + 1, Parent: high.Hash, ParentView: high.View,
			Leader: h.session.Self, Time: h.clock().UnixNano(), Batches: chain.Hashes{w.anyHash()},
		}
		if spread {
			b.View += i
		}
		return w.propose(h, b.Seal(), high, nil)
	}
}

func (e *epoch) highQC() *qc.Certificate {
	if len(e.qcs) == 0 {
		return e.set.Genesis(qc.Vote)
	}
	return e.qcs[len(e.qcs)-1]
}

var floods = []floodKind{
	{"votes in future views", shareFlood(qc.Vote, true)},
	{"votes in one view", shareFlood(qc.Vote, false)},
	{"commit votes", shareFlood(qc.CommitVote, true)},
	{"attestations", shareFlood(qc.Attestation, true)},
	{"snapshot attestations", shareFlood(qc.Snapshot, true)},
	{"closing attestations", shareFlood(qc.Closing, true)},
	{"proposals in future views", blockFlood(true)},
	{"proposals in one view", blockFlood(false)},
	{"timeouts", func(w *world, h *host, i uint64) message.Message {
		high := h.epoch.highQC()
		return &consensus.Timeout{Share: w.signAs(h, qc.Statement{Kind: qc.Timeout, View: high.View + 1 + i, HighView: high.View}), QC: high}
	}},
	{"batches", func(_ *world, h *host, i uint64) message.Message {
		return chain.NewBatch(clusterID, h.session.Key, h.session.Self, int64(i), []*chain.Request{sign(0, graph.CancelOp("flood", ""))})
	}},
	{"announcements", func(w *world, _ *host, _ uint64) message.Message {
		return &message.Announce{Batches: chain.Hashes{w.anyHash(), w.anyHash()}}
	}},
	{"fetches", func(w *world, _ *host, i uint64) message.Message {
		return pick[message.Message](w.dice, &message.FetchRange{From: i}, &message.FetchBlock{Hash: w.anyHash(), Height: i},
			&message.FetchBatches{Batches: slices.Repeat(chain.Hashes{w.anyHash()}, 4)},
			&message.FetchClosed{From: i / 2, To: i}, &message.FetchSnapshot{Digest: w.anyHash(), Index: int(i) - 2})
	}},
	{"blocks that nobody asked for", func(w *world, h *host, i uint64) message.Message {
		return &message.Blocks{Blocks: chain.Blocks{chain.Block{Epoch: h.epoch.set.Epoch, View: i, Height: i, Parent: w.anyHash()}.Seal()}}
	}},
}
