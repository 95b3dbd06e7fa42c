package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// The disk holds this many snapshots of each sort.
const keptSnapshots, candidateSnapshots = 2, 2

// snapshots is ours, and what the validators say of theirs.
type snapshots struct {
	kept       []Snapshot // oldest first
	candidates []Snapshot // that no quorum has attested yet
	pruned     uint64     // the log starts above it

	// Only this epoch's keys count, so what is held is attested again in each.
	shares    []*qc.Share
	tally     *qc.Tally
	vouched   qc.Statement // the highest that f+1 validators name, and so an honest one
	vouchedAt time.Time
}

func (s *snapshots) begin(set *qc.Set, start chain.Start) {
	s.shares, s.vouched, s.tally = nil, qc.Statement{}, qc.NewTally(set, keptSnapshots+candidateSnapshots)
	if start.State != (qc.Hash{}) { // a recovered cluster's file vouches for it, so one holder is enough
		s.vouched = qc.Statement{Kind: qc.Snapshot, Epoch: set.Epoch, Height: start.Height, Hash: start.State}
	}
}

func (s *snapshots) height() uint64 {
	if len(s.kept) == 0 {
		return 0
	}
	return s.kept[len(s.kept)-1].Height
}

// Snapshotted says that one of the ledger's snapshots is on the disk.
func (r *Replica) Snapshotted(now time.Time, snapshot Snapshot) {
	r.now = now
	if s := &r.snapshots; snapshot.Height > s.height() {
		s.candidates = append(s.candidates[max(0, len(s.candidates)+1-candidateSnapshots):], snapshot)
	}
}

func (r *Replica) statementOf(snapshot Snapshot) qc.Statement {
	return qc.Statement{Kind: qc.Snapshot, Epoch: r.Set.Epoch, Height: snapshot.Height, Hash: snapshot.Digest}
}

// ofThisEpoch is false also for the snapshot of a closing block, which holds the next epoch's state.
// Only the ledger's word tells such a block, and the snapshot may be on the disk before that comes.
func (r *Replica) ofThisEpoch(snapshot Snapshot) bool {
	return snapshot.Height >= r.Set.Height && snapshot.Height <= r.applied && (r.closing == nil || snapshot.Height < r.closing.Start.Height)
}

// attestSnapshots tells everyone what we hold, and keeps what a quorum holds.
func (r *Replica) attestSnapshots() {
	s := &r.snapshots
	for _, held := range [...][]Snapshot{s.kept, s.candidates} {
		for _, snapshot := range held {
			if r.ofThisEpoch(snapshot) && r.halt == nil {
				r.attestSnapshot(r.statementOf(snapshot))
			}
		}
	}
	for _, snapshot := range slices.Backward(s.candidates) {
		if !r.ofThisEpoch(snapshot) || r.halt != nil {
			continue
		}
		if snapshot.Certificate = s.tally.Certify(r.statementOf(snapshot)); snapshot.Certificate != nil {
			r.keep(snapshot)
			return
		}
	}
}

func (r *Replica) attestSnapshot(statement qc.Statement) {
	s := &r.snapshots
	if s.vouched.Height == statement.Height && s.vouched != statement {
		r.diverge(statement.Height)
		return
	}
	if !r.Votes() || slices.ContainsFunc(s.shares, func(share *qc.Share) bool { return share.Statement == statement }) {
		return
	}
	held := slices.Concat(s.kept, s.candidates)
	s.shares = slices.DeleteFunc(s.shares, func(share *qc.Share) bool {
		return !slices.ContainsFunc(held, func(snapshot Snapshot) bool { return snapshot.Height == share.Height })
	})
	share := r.Seat.attest(statement)
	s.shares = append(s.shares, share)
	s.tally.Add(share)
	r.send(Everyone, share)
}

func (r *Replica) onSnapshotShare(share *qc.Share) {
	s := &r.snapshots
	s.tally.Add(share)
	// The channels name the senders, so one of f+1 is honest.
	if share.Height > s.vouched.Height && s.tally.Count(share.Statement) > r.Set.Faulty() {
		if s.vouched.Height <= r.logged {
			s.vouchedAt = r.now
		}
		s.vouched = share.Statement
	}
}

// keep mirrors what the disk does with a [Snapshot].
func (r *Replica) keep(snapshot Snapshot) {
	s := &r.snapshots
	if snapshot.Height > r.logged {
		s.kept, s.pruned = nil, snapshot.Height
	}
	if s.kept = append(s.kept[max(0, len(s.kept)+1-keptSnapshots):], snapshot); len(s.kept) == keptSnapshots {
		s.pruned = s.kept[0].Height
	}
	s.candidates = slices.DeleteFunc(s.candidates, func(c Snapshot) bool { return c.Height <= snapshot.Height })
	r.save(snapshot)
}
