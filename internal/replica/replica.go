package replica

import (
	"time"

	"github.com/hotgraph/hotgraph/applier"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// Config is what a replica is made of.
type Config struct {
	Set    *qc.Set
	Limits chain.Limits
	Self   int
	Key    qc.Signer
	// TimeoutMin and TimeoutMax bound how long a view may last.
	TimeoutMin, TimeoutMax time.Duration
	// HoldWindow is how long a hold may last before a safety violation is suspected.
	HoldWindow time.Duration
}

// A Replica is one validator. It is not safe for concurrent use.
type Replica struct {
	Config
	now time.Time
	fx  Effects

	core     *consensus.Core
	tree     *consensus.Tree
	applier  *applier.Applier
	leaders  *pacemaker.Leaders
	timer    *pacemaker.Timer
	detector *equivocation.Detector
	holds    *equivocation.Holds
	pool     *pool
	intake   intake
	fetcher  fetcher
	attester attester
	peers    []peer

	view       uint64 // that the timer and the detector are in
	refused    *consensus.Proposal
	signed     [qc.Timeout + 1]message.Message // our latest of each kind, for a peer that connects
	applied    uint64
	tickAt     time.Time // when the lease clock needs a block; zero for never
	nextStatus time.Time
	halt       *Halt
}

// peer is what we keep about another validator.
type peer struct {
	final        uint64 // as it claims; only a hint of whom to ask
	shunnedUntil time.Time
	mutedUntil   time.Time
	answeredAt   time.Time
}

// Receive takes a message that has passed [message.Check]. An error is the sender's fault, and harms nothing.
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
	case *message.FetchBatches, *message.FetchBlock, *message.FetchRange:
		r.onFetch(from, m)
	case *message.Blocks:
		return r.onBlocks(from, m)
	case *equivocation.Evidence:
		return r.onEvidence(from, m)
	case *equivocation.Fork:
		return r.onFork(from, m)
	}
	return nil
}

// Applied takes the ledger's answer to a [Final].
func (r *Replica) Applied(now time.Time, a Applied) {
	r.now, r.applied, r.tickAt = now, a.Height, time.Time{}
	if a.Tick > 0 {
		r.tickAt = now.Add(a.Tick)
	}
	if a.Attestation != nil && r.halt == nil {
		r.attest(a.Attestation)
	}
}

// Flush acts on the events since the last flush. Many events to a flush make one
// batch, one block and one transaction.
func (r *Replica) Flush(now time.Time) Effects {
	r.now = now
	if r.halt == nil {
		r.seal()
	}
	for more := true; more && r.halt == nil; {
		more = r.step()
	}
	if r.halt == nil {
		r.fetch()
		r.relay()
		r.certifyWanted()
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

// step does the most urgent thing that can be done, and reports whether there was one.
func (r *Replica) step() bool {
	if r.finalise() || r.commitVote() || r.vote() {
		return true
	}
	work := r.work()
	r.timer.Run(r.now, work.any())
	return r.propose(work) || r.timeOut()
}

// Status is where a replica stands.
type Status struct {
	View     uint64
	Final    uint64
	Attested uint64
	// Behind is set while the replica is catching up, and takes no requests.
	Behind bool
	// Idle is set while the view timer is stopped.
	Idle     bool
	Holds    []equivocation.Hold
	Evidence []*equivocation.Evidence
	Halt     *Halt
}

// Status returns where the replica stands. Nothing in it is changed later.
func (r *Replica) Status() Status {
	return Status{
		View: r.core.View(), Final: r.tree.Final().Height, Attested: r.attester.height,
		Behind: r.behind(), Idle: r.timer.Started().IsZero(),
		Holds: r.holds.List(), Evidence: r.detector.Evidence(), Halt: r.halt,
	}
}

// Footprint counts all that peers can make a replica hold.
type Footprint struct {
	Shares, Certificates, Blocks, Batches, BatchBytes, Fetches int
}

// Footprint returns what the replica holds now.
func (r *Replica) Footprint() Footprint {
	return Footprint{
		Shares:       r.core.Held() + r.detector.Held() + r.attester.tally.Len(),
		Certificates: r.applier.Held(), Blocks: len(r.tree.Open()),
		Batches: len(r.pool.held), BatchBytes: r.pool.bytes(), Fetches: len(r.fetcher.wants),
	}
}
