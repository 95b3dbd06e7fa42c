package monitor

import "github.com/prometheus/client_golang/prometheus"

// A Sample is where a node stands at a scrape. The help texts below say what each field means.
type Sample struct {
	Epoch, View                                    uint64
	Final, Applied, Attested, Tip, Snapshot        uint64
	Timeouts                                       uint64
	Validators, Quorum, Reached                    int
	Holds, Evidence, Batches                       int
	DataBytes, SnapshotBytes                       int64
	Ready, Voter, Signing, Lost, Halted, Suspected bool
	Leader                                         string
	// Peers says, by name, which other members are in reach.
	Peers map[string]bool
}

type reading struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value float64
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

func gauge[N int | int64 | uint64](name string, value N, help string) reading {
	return reading{describe(name, help), prometheus.GaugeValue, float64(value)}
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (s *Sample) readings() []reading {
	return []reading{
		gauge("epoch", s.Epoch, "The epoch in force."),
		gauge("view", s.View, "The view, which starts again in each epoch."),
		gauge("final_height", s.Final, "The last final block in this member's log."),
		gauge("applied_height", s.Applied, "The last block applied."),
		gauge("attested_height", s.Attested, "The last height whose results this member has seen a quorum attest."),
		gauge("tip_height", s.Tip, "The highest block known to be final anywhere."),
		gauge("snapshot_height", s.Snapshot, "The height of the last snapshot that is kept."),
		gauge("validators", s.Validators, "Validators in the epoch."),
		gauge("quorum", s.Quorum, "Validators that a commit takes."),
		gauge("validators_reached", s.Reached, "Validators in reach, this one included."),
		gauge("ready", bit(s.Ready), "1 if /readyz passes."),
		gauge("voter", bit(s.Voter), "1 for a validator, 0 for a follower or one that is no member."),
		gauge("signing", bit(s.Signing), "1 while it votes."),
		gauge("signing_state_lost", bit(s.Lost), "1 while it may have forgotten what it signed."),
		gauge("halted", bit(s.Halted), "1 after a fork, or when others attest other results."),
		gauge("holds", s.Holds, "Certified blocks of views with a double signature that no commit has settled."),
		gauge("violation_suspected", bit(s.Suspected), "1 while a hold has outlasted hold_window."),
		gauge("evidence", s.Evidence, "Proofs of lying that it holds."),
		gauge("pending_batches", s.Batches, "Batches that wait for a final block."),
		gauge("data_bytes", s.DataBytes, "Size of the database and the snapshots."),
		gauge("snapshot_bytes", s.SnapshotBytes, "Size of the last snapshot that is kept."),
		{describe("timeouts_total", "Times that it gave up on a view."), prometheus.CounterValue, float64(s.Timeouts)},
	}
}

var (
	leader = describe("leader", "1 for the leader of the view. Leaders take turns.", "name")
	peerUp = describe("peer_up", "1 for each other member that is in reach.", "peer")
)

func describeSample(to chan<- *prometheus.Desc) {
	for _, r := range new(Sample).readings() {
		to <- r.desc
	}
	to <- leader
	to <- peerUp
}

func (s *Sample) collect(to chan<- prometheus.Metric) {
	for _, r := range s.readings() {
		to <- prometheus.MustNewConstMetric(r.desc, r.kind, r.value)
	}
	// The names are those of a valid cluster file, so they are valid labels.
	to <- prometheus.MustNewConstMetric(leader, prometheus.GaugeValue, 1, s.Leader)
	for name, up := range s.Peers {
		to <- prometheus.MustNewConstMetric(peerUp, prometheus.GaugeValue, float64(bit(up)), name)
	}
}
