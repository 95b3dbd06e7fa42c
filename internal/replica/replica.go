package replica

import (
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// Config is what a replica is made of.
type Config struct {
	// Cluster is the cluster file. It may be of any epoch that the disk knows, or of a later one.
	Cluster *chain.Cluster
	// Seat finds our place in an epoch.
	Seat func(*chain.Cluster) (Seat, error)
	// Request signs an operation with the Ed25519 key of our seat, under an id that nobody can foresee.
	Request func(now time.Time, seat Seat, op []byte) *chain.Request
	// Nonce is random, and new at each start. With zero the replica believes its disk, and asks no peer what it has signed.
	Nonce uint64
	// Congested, unless nil, reports whether the process has more work ready than cores to run it.
	Congested func() bool
	// TimeoutMin and TimeoutMax bound how long a view may last.
	TimeoutMin, TimeoutMax time.Duration
	// HoldWindow is how long a hold may last before a safety violation is suspected.
	HoldWindow time.Duration
}

// A Replica is one validator or follower. It is not safe for concurrent use.
type Replica struct {
	config Config
	now    time.Time
	fx     Effects
	inEpoch

	intake    intake
	snapshots snapshots
	transfer  *transfer // nil unless a snapshot is being fetched or restored
	memory    memory
	evidence  []*equivocation.Evidence // of all epochs
	halt      *Halt
	timeouts  uint64

	// The log's last block. It is the tree's, except while the log has yet to reach the epoch's start.
	logged   uint64
	tip      qc.Hash
	loggedAt time.Time

	handed  []Final // to the ledger, and not applied yet
	applied uint64
	root    qc.Hash   // of the history, at the applied height
	tickAt  time.Time // when the lease clock needs a block; zero for never
}

// inEpoch is all that starts afresh with an epoch.
type inEpoch struct {
	epoch *Epoch
	Seat
	Limits chain.Limits

	core     *consensus.Core
	tree     *consensus.Tree
	applier  *applier.Applier
	leaders  *pacemaker.Leaders
	timer    *pacemaker.Timer
	detector *equivocation.Detector
	holds    *equivocation.Holds
	pool     *pool
	fetcher  fetcher
	backfill backfill
	attester attester
	errand   errand
	told     *message.Witness // the first sound one since we knew our memory lost, where no validator may lie
	peers    []peer

	view       uint64 // that the timer and the detector are in
	refused    *consensus.Proposal
	signed     [qc.Closing + 1]message.Message // our latest of each kind, for a peer that connects
	nextStatus time.Time

	closing  *chain.Cluster // the next epoch, once our ledger has closed this one
	closings *qc.Tally
}

// peer is what we keep about another member.
type peer struct {
	final, pruned  uint64    // as it claims; only hints of whom to ask
	last           *qc.Share // its latest vote or timeout, unverified
	gone           bool      // our link to it has broken
	witnessed      bool      // it has told us what we signed
	withholdsUntil time.Time
	shunnedUntil   time.Time
	mutedUntil     time.Time
	answeredAt     time.Time
}

// Receive takes a message that has passed [message.Check] in the current epoch.
// An error harms nothing, and but for [ErrOtherEpoch] is the sender's fault.
func (r *Replica) Receive(now time.Time, from int, m message.Message) error {
	r.now = now
	if status, ok := m.(*message.Status); ok {
		r.onStatus(from, status)
	}
	if r.halt != nil {
		return nil
	}
	switch m := m.(type) {
	case *consensus.Proposal:
		return r.onProposal(from, m)
	case *qc.Share:
		r.onShare(from, m)
	case *consensus.Timeout:
		return r.onTimeout(from, m)
	case *message.Certificates:
		return r.onCertificates(from, m)
	case *chain.Batch:
		r.onBatch(from, m)
	case *message.Announce:
		r.onAnnounce(from, m)
	case *message.FetchBatches, *message.FetchBlock, *message.FetchRange, *message.FetchClosed, *message.FetchSnapshot:
		r.onFetch(from, m)
	case *message.Blocks:
		return r.onBlocks(from, m)
	case *equivocation.Evidence:
		return r.onEvidence(from, m)
	case *equivocation.Fork:
		return r.onFork(from, m)
	case *chain.Handover:
		return r.onHandover(from, m)
	case *message.Archived:
		r.onArchived(m.Batch)
	case *snapshot.Manifest:
		return r.onManifest(from, m)
	case *message.Chunk:
		return r.onChunk(from, m)
	case *message.Witness:
		return r.onWitness(from, m)
	}
	return nil
}

// Flush acts on the events since the last flush. Many events to a flush make one
// batch, one block and one transaction.
func (r *Replica) Flush(now time.Time) Effects {
	r.now = now
	// Each part may halt the replica, or take it into an epoch in which it is no member.
	for _, part := range [...]func(*Replica){
		(*Replica).closeEpoch, (*Replica).runErrand, (*Replica).fillLog, (*Replica).order,
		(*Replica).fetchSnapshot, (*Replica).fetch, (*Replica).relay,
		(*Replica).attestTip, (*Replica).attestSnapshots, (*Replica).certifyWanted,
	} {
		if r.halt == nil && r.Self >= 0 {
			part(r)
		}
	}
	if r.halt == nil {
		r.wake(r.holds.Escalate(now))
	}
	r.exchangeStatus()
	if state := r.core.Unsaved(); state != nil {
		r.save(state)
		r.fx.Sync = true
	}
	fx := r.fx
	r.fx = Effects{}
	return fx
}

func (r *Replica) order() {
	if r.closing == nil {
		r.seal()
	}
	for more := true; more && r.halt == nil; {
		more = r.step()
	}
}

// step does the most urgent thing that can be done, and reports whether there was one.
func (r *Replica) step() bool {
	if r.finalise() || r.regainMemory() {
		return true
	}
	if !r.signs() {
		r.timer.Run(r.now, false)
		return false
	}
	if r.commitVote() || r.vote() {
		return true
	}
	work := r.work()
	r.timer.Run(r.now, work.any())
	return r.propose(work) || r.timeOut()
}
