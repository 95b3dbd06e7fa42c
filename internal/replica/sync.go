package replica

import (
	"time"

	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// A member sends at most one periodic status each statusGap, so an idle cluster's traffic grows as its size and not as the square.
	shortestStatusPeriod, statusGap = 500 * time.Millisecond, 30 * time.Millisecond
	// answerGap keeps a peer from making us send without end.
	answerGap = 10 * time.Millisecond
)

func (r *Replica) statusPeriod() time.Duration {
	return max(shortestStatusPeriod, time.Duration(r.Set.Members())*statusGap)
}

// Connected says that a link to a peer has come up, and that earlier messages to it may be lost.
func (r *Replica) Connected(now time.Time, peer int) {
	r.now, r.peers[peer].gone = now, false
	r.sendEarly(peer, r.status())
	if r.halt != nil {
		return
	}
	for _, m := range r.signed {
		if m != nil {
			r.send(peer, m)
		}
	}
	r.announce(peer, func(e *pooled) bool { return e.Origin == r.Self })
}

// Disconnected says that a link to a peer has broken.
func (r *Replica) Disconnected(now time.Time, peer int) { r.now, r.peers[peer].gone = now, true }

func (r *Replica) status() *message.Status {
	state, commit := r.core.State(), r.applier.HighCommit()
	return &message.Status{
		Epoch: r.Set.Epoch, View: state.View(),
		HighView: state.HighQC.View, HighHash: state.HighQC.Hash, CommitView: commit.View, CommitHash: commit.Hash,
		Final: r.logged, Attested: r.attester.height, Evidence: r.evidenceChecksum(), Halted: r.halt != nil,
		Pruned: r.snapshots.pruned, Snapshot: r.snapshots.height(), Ask: r.asking(), Receipts: r.wantsReceipts(),
	}
}

// exchangeStatus repairs whatever was lost, also in a cluster that has fallen silent.
func (r *Replica) exchangeStatus() {
	if !r.due(r.nextStatus) {
		return
	}
	r.nextStatus = r.now.Add(r.statusPeriod())
	r.wake(r.nextStatus)
	if r.halt == nil {
		r.certifyHighest()
		r.announce(Everyone, func(e *pooled) bool { return e.Origin == r.Self && r.now.Sub(e.since) > r.statusPeriod() })
	}
	r.sendEarly(Everyone, r.status())
}

// onStatus sends a peer what it lacks.
func (r *Replica) onStatus(from int, theirs *message.Status) {
	if theirs.Epoch == r.Set.Epoch && theirs.Ask != 0 && r.halt == nil {
		r.testify(from, theirs.Ask)
	}
	if theirs.Receipts {
		r.attester.owedUntil = r.now.Add(4 * r.statusPeriod())
	}
	if theirs.Epoch > r.Set.Epoch || theirs.Halted || !r.mayAnswer(from) {
		return
	}
	if theirs.Epoch < r.Set.Epoch {
		if handovers := r.epoch.Lineage.After(theirs.Epoch); len(handovers) > 0 {
			r.sendEarly(from, handovers[0])
		}
		return
	}
	if r.halt != nil {
		if r.halt.Fork != nil {
			r.send(from, r.halt.Fork)
		}
		return
	}
	r.peers[from].final, r.peers[from].pruned = theirs.Final, theirs.Pruned
	state, ours := r.core.State(), r.status()
	var lacking message.Certificates
	if theirs.HighView <= ours.HighView && theirs.HighHash != ours.HighHash {
		lacking.QC = state.HighQC
	}
	if theirs.View < ours.View {
		lacking.TC = state.TC
	}
	if theirs.CommitView <= ours.CommitView && theirs.CommitHash != ours.CommitHash {
		lacking.Commit = r.applier.HighCommit()
	}
	if lacking != (message.Certificates{}) {
		r.send(from, &lacking)
	}
	if own := r.attester.latest; own != nil && theirs.Attested < own.Height {
		r.send(from, own)
	}
	for _, share := range r.snapshots.shares {
		if share.Height > theirs.Snapshot {
			r.send(from, share)
		}
	}
	if own := r.signed[qc.Closing]; own != nil {
		r.send(from, own)
	}
	if theirs.Evidence != ours.Evidence {
		for _, evidence := range r.detector.Evidence() {
			r.send(from, evidence)
		}
	}
}

func (r *Replica) mayAnswer(peer int) bool {
	p := &r.peers[peer]
	if r.now.Sub(p.answeredAt).Abs() < answerGap {
		return false
	}
	p.answeredAt = r.now
	return true
}
