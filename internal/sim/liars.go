package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// A trick is a set of ways to lie. A liar runs a sound replica, which keeps it in
// step with the cluster, and tampers with what that sends.
type trick uint32

const (
	equivocate trick = 1 << iota
	withholdVotes
	withholdBatches
	withholdAttestations
	favour
	dawdle
	censor
	mistime
	misbuild
	rewind
	boast
	spoil
	forge
	replay
	flood
	misserve
	lure
)

var trickNames = [...]string{
	"equivocate", "withhold votes", "withhold batches", "withhold attestations", "favour", "dawdle",
	"censor", "mistime", "misbuild", "rewind", "boast", "spoil", "forge", "replay", "flood", "misserve", "lure",
}

func (t trick) String() string {
	var names []string
	for i, name := range trickNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}

// plots is what the liars know together of one epoch.
type plots struct {
	rivals map[uint64]*rival // by view
	qcs    []*qc.Certificate // by ascending view
}

// A rival is a block that some validators are shown in place of the one that the liar's replica signed for.
type rival struct {
	block    *chain.Block
	audience group
}

func (w *world) record(from *host, m message.Message) {
	c := &from.epoch.plots
	if high, _, _ := certificatesOf(m); from.honest && high != nil && (len(c.qcs) == 0 || high.View > c.qcs[len(c.qcs)-1].View) {
		c.qcs = append(c.qcs, high)
	}
	const kept = 64
	if len(w.recording) < kept {
		w.recording = append(w.recording, m)
	} else if w.oneIn(8) {
		w.recording[w.IntN(kept)] = m
	}
}

func (w *world) plays(h *host, t trick) bool { return w.tricks[h.id]&t != 0 && w.chance(w.lieRate) }

// lie sends a message of a liar's replica, or something else, or nothing.
func (w *world) lie(h *host, audience group, m message.Message) {
	if w.plays(h, favour) {
		audience &= w.subset()
	}
	switch m := m.(type) {
	case *consensus.Proposal:
		w.lieAsLeader(h, audience, m)
		return
	case *qc.Share:
		if m.Signer == h.session.Self {
			w.lieAsVoter(h, audience, m)
			return
		}
	case *consensus.Timeout:
		w.post(h, audience, w.falseTimeout(h, m), 0)
		return
	case *chain.Batch, *message.Blocks:
		if w.plays(h, withholdBatches) {
			audience &= pick(w.dice, 0, only(w.IntN(w.size)))
		}
	case *message.Status:
		if w.plays(h, boast) {
			w.post(h, audience, w.falseStatus(m), 0)
			return
		}
	}
	w.post(h, audience, m, 0)
}

func (w *world) lieAsLeader(h *host, audience group, p *consensus.Proposal) {
	var delay time.Duration
	if w.plays(h, dawdle) {
		delay = w.timeout - w.upTo(w.timeout/8+3*w.latency)
		delay = max(delay, 0)
	}
	block, justification, shown := *p.Block, p.QC, everybody
	switch {
	case w.plays(h, mistime):
		w.mistime(&block)
	case p.TC != nil && w.plays(h, rewind|equivocate):
		justification = h.epoch.rewound(&block, p.QC)
	case w.plays(h, equivocate):
		block.Time++
		block.Batches, shown = block.Batches[:w.IntN(len(block.Batches)+1)], w.subset()
	case w.plays(h, censor):
		block.Batches = slices.DeleteFunc(slices.Clone(block.Batches), func(digest qc.Hash) bool {
			return w.witness.batches[digest].Origin == w.victim
		})
	case w.plays(h, rewind):
		justification = h.epoch.rewound(&block, p.QC)
	case w.plays(h, misbuild):
		w.misbuild(&block)
	}
	if other := block.Seal(); other.Hash != p.Block.Hash {
		h.epoch.rivals[other.View] = &rival{other, shown}
		w.post(h, audience&shown, w.propose(h, other, justification, p.TC), delay)
		if shown == everybody || w.oneIn(2) {
			audience &^= shown // or some get both
		}
	}
	if audience != 0 {
		w.post(h, audience, p, delay)
	}
}

func (w *world) propose(h *host, b *chain.Block, parent *qc.Certificate, tc *qc.TimeoutCertificate) *consensus.Proposal {
	return &consensus.Proposal{Block: b, Signature: w.signAs(h, b.Statement(qc.Proposal)), QC: parent, TC: tc}
}

func (w *world) signAs(h *host, st qc.Statement) *qc.Share {
	return h.epoch.set.Sign(h.session.Key, h.session.Self, st)
}

// rewound moves a block onto an older QC than high, to orphan what may be final somewhere. It returns that QC.
func (e *epoch) rewound(b *chain.Block, high *qc.Certificate) *qc.Certificate {
	older := e.olderQC(high)
	b.Parent, b.ParentView, b.Height = older.Hash, older.View, older.Height+1
	return older
}

func (e *epoch) olderQC(high *qc.Certificate) *qc.Certificate {
	for _, c := range slices.Backward(e.qcs) {
		if c.View < high.View {
			return c
		}
	}
	return high
}

// mistime makes a block's time wrong, or as nearly wrong as the rules allow.
func (w *world) mistime(b *chain.Block) {
	drift := time.Duration(w.limits.Drift)
	switch w.IntN(3) {
	case 0:
		b.Time += int64(drift - w.upTo(w.timeout))
	case 1:
		b.Time += int64(pick(w.dice, drift+w.upTo(w.timeout), 3*drift, time.Hour))
	case 2:
		b.Time = w.witness.blocks[b.Parent].Time + pick[int64](w.dice, 0, 1)
	}
}

// misbuild gives a block the wrong place, or batches that do not exist or were ordered before.
func (w *world) misbuild(b *chain.Block) {
	switch w.IntN(4) {
	case 0:
		b.Height += pick(w.dice, 1, 1<<40, ^uint64(0))
	case 1:
		b.ParentView++
	case 2:
		b.Batches = append(slices.Clip(b.Batches), w.anyHash())
	case 3:
		b.Batches = append(slices.Clip(b.Batches), b.Batches...)
		if len(w.log.blocks) > 0 {
			b.Batches = append(b.Batches, pick(w.dice, w.log.blocks...).Batches...)
		}
	}
}

func (w *world) lieAsVoter(h *host, audience group, share *qc.Share) {
	withhold := withholdVotes
	if share.Kind >= qc.Attestation {
		withhold = withholdAttestations
	}
	other, shown := share.Statement, group(0)
	switch r := h.epoch.rivals[share.View]; {
	case share.Kind == qc.Proposal:
	case w.plays(h, withhold):
		return
	case w.plays(h, spoil):
		share = w.spoilt(h, share)
	case r != nil:
		other, shown = r.block.Statement(share.Kind), r.audience
	case w.plays(h, equivocate):
		other.Hash, shown = w.anyHash(), w.subset()
	}
	if shown != 0 && other != share.Statement {
		w.post(h, audience&shown, w.signAs(h, other), 0)
		if other.Kind == qc.Vote {
			other.Kind = qc.CommitVote // its replica may never see a QC for the rival
			w.post(h, audience&shown, w.signAs(h, other), 0)
		}
		if shown == everybody || !w.oneIn(4) {
			audience &^= shown
		}
	}
	if audience != 0 {
		w.post(h, audience, share, 0)
	}
}

// spoilt returns a share whose signature is malformed, or is another's, or is of something else.
func (w *world) spoilt(h *host, share *qc.Share) *qc.Share {
	bad := *share
	switch w.IntN(3) {
	case 0:
		bad.Signature = share.Signature[:w.IntN(len(share.Signature))]
	case 1:
		bad.Signature = h.session.Key.SignShare([]byte("something else"))
	case 2:
		bad.Signer, bad.Hash = w.IntN(h.epoch.size()), pick(w.dice, share.Hash, w.anyHash())
	}
	return &bad
}

func (w *world) falseTimeout(h *host, t *consensus.Timeout) *consensus.Timeout {
	lie, statement := *t, t.Share.Statement
	switch {
	case w.plays(h, spoil):
		lie.Share = w.spoilt(h, t.Share)
	case w.plays(h, rewind|equivocate):
		statement.HighView = h.epoch.olderQC(t.QC).View
		lie.Share = w.signAs(h, statement)
	case w.plays(h, boast):
		statement.HighView = statement.View - 1
		lie.Share = w.signAs(h, statement)
	}
	return &lie
}

func (w *world) falseStatus(s *message.Status) *message.Status {
	claim := pick[uint64](w.dice, 0, s.Final+20, 1<<62)
	return &message.Status{
		Epoch: s.Epoch, View: claim, HighView: claim, CommitView: claim, Final: claim, Attested: claim, Evidence: w.Uint64(),
		Pruned: pick(w.dice, 0, claim), Snapshot: claim, Ask: w.Uint64N(2),
	}
}
