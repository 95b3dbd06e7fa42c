package replica

import "github.com/hotgraph/hotgraph/equivocation"

// Status is where a replica stands.
type Status struct {
	Position
	Holds    []equivocation.Hold
	Evidence []*equivocation.Evidence // of all epochs
	Halt     *Halt
	// Timeouts counts those sent since the start, and Batches those that are pending.
	Timeouts uint64
	Batches  int
}

// Position is the part of a [Status] that can be compared.
type Position struct {
	Epoch  *Epoch
	View   uint64
	Leader int
	// Final is the height of the log, and Tip the highest that is known to be final anywhere.
	Final, Tip uint64
	Attested   uint64
	// Snapshot is the height of the last snapshot that is kept.
	Snapshot uint64
	// Behind is set while the replica is catching up, and takes no requests; Fetching, while it does so from a snapshot.
	Behind, Fetching bool
	// Signing is set while it takes part in consensus, and Lost while it may have forgotten a signature.
	Signing, Lost bool
	// Idle is set while the view timer is stopped.
	Idle bool
}

// Status returns where the replica stands. Nothing in it is changed later.
func (r *Replica) Status() Status {
	return Status{
		Position{
			Epoch: r.epoch, View: r.core.View(), Leader: r.leader(),
			Final: r.logged, Tip: max(r.logged, r.applier.HighCommit().Height), Attested: r.attester.height, Snapshot: r.snapshots.height(),
			Behind: r.behind(), Fetching: r.transfer != nil, Signing: r.signs(), Lost: r.memory.lost && r.Votes(), Idle: r.timer.Started().IsZero(),
		},
		r.holds.List(), r.evidence, r.halt, r.timeouts, len(r.pool.held),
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
