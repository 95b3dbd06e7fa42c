package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// A Seat is a member's place in one epoch.
type Seat struct {
	Set *qc.Set
	// Self is its number among the members, or -1 if it is none. Key is then unused.
	Self int
	Key  qc.Signer
}

// Votes reports whether the seat is a validator's.
func (s Seat) Votes() bool { return s.Self >= 0 && s.Self < s.Set.Size() }

// attest signs a statement about the log, which any number of signatures cannot contradict. A follower's stays unsigned.
func (s Seat) attest(statement qc.Statement) *qc.Share {
	if !s.Votes() {
		statement.Epoch = s.Set.Epoch
		return &qc.Share{Statement: statement}
	}
	return s.Set.Sign(s.Key, s.Self, statement)
}

// An Epoch is the newest that a replica knows. It is immutable.
type Epoch struct {
	// Cluster has the addresses of the cluster file, if that is of this epoch.
	Cluster *chain.Cluster
	Lineage chain.Lineage
	Seat
}

// Epoch returns the replica's epoch. Any event or flush may start a new one.
func (r *Replica) Epoch() *Epoch { return r.epoch }

func (r *Replica) newEpoch(lineage chain.Lineage) (*Epoch, error) {
	cluster := lineage.Latest()
	if file := r.config.Cluster; file.Epoch == cluster.Epoch {
		cluster = file
	}
	seat, err := r.config.Seat(cluster)
	return &Epoch{cluster, lineage, seat}, err
}

// begin sets up an epoch in which nothing is final yet.
func (r *Replica) begin(epoch *Epoch, saved *consensus.State) {
	set, limits := epoch.Set, epoch.Cluster.Limits
	tree := consensus.NewTree(epoch.Cluster.Genesis())
	r.inEpoch = inEpoch{
		epoch: epoch, Seat: epoch.Seat, Limits: limits,
		core:     consensus.New(set, limits, epoch.Self, epoch.Key, saved),
		tree:     tree,
		applier:  applier.New(set, tree, set.Genesis(qc.CommitVote)),
		leaders:  pacemaker.NewLeaders(set.Size(), set.Faulty()),
		timer:    pacemaker.NewTimer(r.config.TimeoutMin, r.config.TimeoutMax),
		detector: equivocation.NewDetector(set),
		holds:    equivocation.NewHolds(r.config.HoldWindow),
		pool:     newPool(set.Members()),
		attester: attester{tally: qc.NewTally(set, attestationsKept), wanted: r.attester.wanted, wantedUntil: r.attester.wantedUntil},
		peers:    make([]peer, set.Members()),
		closings: qc.NewTally(set, 1),
	}
	r.view = r.core.View()
	r.detector.Enter(r.view)
	r.snapshots.begin(set, epoch.Cluster.Start)
}

// mayClose reports whether a block could close the epoch. Such a block is stored before the ledger runs it: our closing
// attestation may complete a handover, which peers get at once. From then on we must keep the block, and vote no more.
func mayClose(f Final) bool {
	for _, batch := range f.Batches {
		for _, request := range batch.Requests {
			if slices.ContainsFunc(request.Ops, membership.Writes) {
				return true
			}
		}
	}
	return false
}

// noteClosing holds what the ledger says of an epoch's end against what the validators have attested.
func (r *Replica) noteClosing(a Applied) {
	lineage := r.epoch.Lineage
	attested := lineage.At(a.Height)
	switch {
	case attested != nil && attested.Start.Height == a.Height:
		if a.Next == nil || a.Next.Digest() != attested.Digest() {
			r.diverge(a.Height)
		}
	case a.Next == nil:
	case a.Next.Epoch > r.Set.Epoch:
		r.closing = a.Next
	case lineage.Epoch(a.Next.Epoch) != nil: // unless a newer cluster file has skipped it
		r.diverge(a.Height)
	}
}

// closeEpoch attests the end of the epoch, and moves on once a quorum has.
func (r *Replica) closeEpoch() {
	if r.closing == nil {
		return
	}
	statement := r.closing.Closing()
	if r.Votes() && r.signed[qc.Closing] == nil {
		share := r.Seat.attest(statement)
		r.closings.Add(share)
		r.broadcast(qc.Closing, share)
	}
	if c := r.closings.Certify(statement); c != nil {
		if r.enter(&chain.Handover{Next: r.closing, Signers: chain.Hex(c.Signers), Signature: c.Signature}) != nil {
			r.diverge(statement.Height) // our own ledger has checked these keys
		}
	}
}

func (r *Replica) onHandover(from int, h *chain.Handover) error {
	if h.Next.Epoch != r.Set.Epoch+1 {
		return nil
	}
	if err := r.verify(from, func() error { return h.Verify(r.Set) }); err != nil {
		return err
	}
	return r.enter(h)
}

// Follow takes a handover from outside the mesh, for a member whose peers' keys have changed without it.
func (r *Replica) Follow(now time.Time, h *chain.Handover) error {
	if r.now = now; r.halt != nil || h.Next.Epoch != r.Set.Epoch+1 {
		return nil
	}
	if err := h.Verify(r.Set); err != nil {
		return err
	}
	return r.enter(h)
}

// enter starts the epoch of a verified handover, whether or not the log has reached its start.
func (r *Replica) enter(h *chain.Handover) error {
	epoch, err := r.newEpoch(append(slices.Clip(r.epoch.Lineage), h))
	if err != nil {
		return err
	}
	start := h.Next.Start.Height
	if r.applied >= start && (r.closing == nil || r.closing.Digest() != epoch.Set.Digest) {
		r.diverge(start)
		return nil
	}
	// A batch is signed by its origin's number and key, which may both have changed.
	requests := r.withdraw(start)
	r.handed, r.logged = nil, min(r.logged, start)
	r.fx.Early, r.fx.Send, r.fx.Serve, r.fx.Attested = nil, nil, nil, nil
	r.save(h)
	r.fx.Sync = true
	if t := r.transfer; t != nil && !t.restoring {
		r.transfer = nil
	}
	r.begin(epoch, nil)
	r.retake(requests)
	return nil
}
