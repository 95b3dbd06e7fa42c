package replica

import "github.com/hotgraph/hotgraph/equivocation"

// Status is where a replica stands.
type Status struct {
	View     uint64
	Final    uint64
	Attested uint64
	// Snapshot is the height of the last snapshot that is kept.
	Snapshot uint64
	Leader int
	// Tip is the highest height that is known to be final, here or elsewhere.
	Tip uint64
	// Lost is set while the replica may have forgotten a signature, and Signing while it takes part in consensus.
	Lost, Signing bool
	// Fetching is set while a snapshot is being fetched or restored.
	Fetching bool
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
		View: r.core.View(), Final: r.logged, Attested: r.attester.height, Snapshot: r.snapshots.height(),
		Leader: r.leader(), Tip: max(r.logged, r.applier.HighCommit().Height), Lost: r.memory.lost && r.Votes(), Signing: r.signs(), Fetching: r.transfer != nil,
		Behind: r.behind(), Idle: r.timer.Started().IsZero(),
		Holds: r.holds.List(), Evidence: r.evidence, Halt: r.halt,
	}
}

// Footprint counts all that peers can make a replica hold.
type Footprint struct {
	Shares, Certificates, Blocks, Batches, BatchBytes, Fetches int
}

// Footprint returns what the replica holds now.
func (r *Replica) Footprint() Footprint {
	return Footprint{
		Shares:       r.core.Held() + r.detector.Held() + r.attester.tally.Len() + r.closings.Len() + r.snapshots.tally.Len(),
		Certificates: r.applier.Held(), Blocks: len(r.tree.Open()),
		Batches: len(r.pool.held) + len(r.backfill.held), BatchBytes: r.pool.bytes() + r.backfill.bytes, Fetches: len(r.fetcher.wants),
	}
}
