package hotgraph

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotgraph/hotgraph/internal/monitor"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// metrics is what the node counts as it goes. All else is read at a scrape, which waits for no goroutine.
type metrics struct {
	*monitor.Metrics
	unregister func() // nil without a registry
	// These change too often to be published with the replica's status.
	timeouts atomic.Uint64
	batches  atomic.Int64
}

func (m *metrics) flushed(s replica.Status) {
	m.timeouts.Store(s.Timeouts)
	m.batches.Store(int64(s.Batches))
}

func (m *metrics) applied(final replica.Final) {
	var requests, operations int
	for _, batch := range final.Batches {
		requests, operations = requests+len(batch.Requests), operations+batch.Ops
	}
	m.Blocks.Inc()
	m.Requests.Add(float64(requests))
	m.Operations.Add(float64(operations))
}

func (n *Node) register(registry prometheus.Registerer) (err error) {
	if registry != nil {
		name := cmp.Or(n.home.Self(nil).Name, strings.ToValidUTF8(filepath.Base(n.home.Dir), "?"))
		n.metrics.unregister, err = n.metrics.Register(registry, n.home.Cluster.ID.Short(), name)
	}
	return err
}

func (n *Node) sample() *monitor.Sample {
	in := n.session()
	if in == nil {
		return nil
	}
	s, _ := n.standing.get()
	applied, _ := n.state.height.get()
	sample := &monitor.Sample{
		Epoch: s.Epoch.Set.Epoch, View: s.View, Leader: s.Epoch.Cluster.Validators[s.Leader].Name,
		Final: s.Final, Applied: applied, Attested: s.Attested, Tip: max(s.Tip, s.Epoch.Set.Height), Snapshot: s.Snapshot,
		Validators: in.Set.Size(), Quorum: in.Set.Quorum(), Reached: in.validatorsReached(), Peers: map[string]bool{},
		Ready: n.Ready() == nil, Voter: in.Votes(), Signing: s.Signing, Lost: s.Lost, Halted: s.Halt != nil,
		Holds: len(s.Holds), Suspected: len(s.Holds) > 0 && s.Holds[0].Suspected, Evidence: proofs(s),
		Timeouts: n.metrics.timeouts.Load(), Batches: int(n.metrics.batches.Load()),
	}
	if in.Votes() {
		sample.Reached++
	}
	for i, member := range in.members {
		if i != in.Self {
			sample.Peers[member.Name] = in.reaches(i)
		}
	}
	sample.DataBytes, sample.SnapshotBytes = n.store.Size()
	return sample
}
