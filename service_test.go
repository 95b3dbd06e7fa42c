package hotgraph_test

import (
	"context"
	"errors"
	stdnet "net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// scrape returns one member's metrics, with a label's value after the name, and a histogram as its count.
func scrape(t *testing.T, registry prometheus.Gatherer, member string) map[string]float64 {
	values := map[string]float64{}
	for _, family := range must(registry.Gather())(t) {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range m.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if labels["member"] == member {
				name := strings.TrimSpace(strings.TrimPrefix(family.GetName(), "hotgraph_") + " " + labels["peer"] + labels["name"])
				values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return values
}

func TestNodesShareARegistryAndLeaveIt(t *testing.T) {
	t.Parallel()
	ctx, registry := deadline(t), prometheus.NewPedanticRegistry()
	net := start(t, 4, func(c *chain.Cluster) { c.Limits.SnapshotBytes = 16 << 10 })
	net.Adjust = func(config *hotgraph.Config) error { config.Metrics = registry; return nil }
	net.restart(0, 1, 2, 3)
	shows := func(want map[string]float64) {
		t.Helper()
		for name, value := range want {
			eventually(t, "node0 shows "+name, func() bool { got, ok := scrape(t, registry, "node0")[name]; return ok && got == value })
		}
	}
	eventually(t, "a snapshot is kept", func() bool {
		submit(t, net.embedded(0), "g")
		return scrape(t, registry, "node0")["snapshot_height"] > 0
	})
	height := float64(net.agreed())
	shows(map[string]float64{
		"epoch": 1, "validators": 4, "quorum": 3, "validators_reached": 4, "peer_up node3": 1, "ready": 1, "voter": 1, "signing": 1,
		"halted": 0, "holds": 0, "evidence": 0, "pending_batches": 0, "signing_state_lost": 0,
	})
	// The metrics come from several goroutines, and the disk learns of a kept snapshot a moment after the replica.
	for _, name := range []string{"view", "final_height", "applied_height", "tip_height", "blocks_total", "apply_seconds"} {
		eventually(t, name+" reaches the height", func() bool { return scrape(t, registry, "node0")[name] >= height })
	}
	for _, name := range []string{"requests_total", "operations_total", "commit_seconds", "fsync_seconds", "snapshot_seconds", "snapshot_bytes"} {
		eventually(t, name+" is above zero", func() bool { return scrape(t, registry, "node0")[name] > 0 })
	}
	got := scrape(t, registry, "node0")
	if got["data_bytes"] <= got["snapshot_bytes"] || scrape(t, registry, "node1")["commit_seconds"] != 0 {
		t.Errorf("got %v", got)
	}

	net.stop(2, 3)
	if left := scrape(t, registry, "node3"); len(left) > 0 {
		t.Errorf("a closed node left %v", left)
	}
	_ = failsWith(t, net.embedded(0), "only 2 of 4")
	wantError(t, net.Nodes[0].Ready(), "only 2 of 4")
	shows(map[string]float64{"validators_reached": 2, "peer_up node1": 1, "peer_up node3": 0, "ready": 0})
	eventually(t, "it has timed out over a pending batch", func() bool {
		got := scrape(t, registry, "node0")
		return got["timeouts_total"] > 0 && got["pending_batches"] > 0
	})
	if err := net.Nodes[0].Live(ctx); err != nil {
		t.Errorf("a restart would not bring its peers back, but: %v", err)
	}
	net.restart(3)
	shows(map[string]float64{"ready": 1})

	other := must(localnet.Create(ctx, t.TempDir(), 1, nil, nil))(t)
	defer other.Close()
	other.Adjust = net.Adjust
	if err := errors.Join(other.Stop(0), other.Start(ctx, 0)); err != nil {
		t.Errorf("node0 of another cluster: %v", err)
	}
}

func TestLiveFailsWhileAGoroutineHangs(t *testing.T) {
	t.Parallel()
	for what, stall := range map[string]func(*hotgraph.Node, <-chan struct{}){
		"the voting loop does not answer": (*hotgraph.Node).StallLoop, "the disk does not answer": (*hotgraph.Node).StallDisk,
	} {
		ctx, net, release := deadline(t), start(t, 1, nil), make(chan struct{})
		node, submitted := net.Nodes[0], make(chan error, 1)
		stall(node, release)
		go func() { _, err := net.embedded(0).Submit(ctx, "g", diamond...); submitted <- err }()
		eventually(t, what, func() bool {
			brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
			err := node.Live(brief)
			return err != nil && strings.Contains(err.Error(), what)
		})
		close(release)
		if err := errors.Join(<-submitted, node.Live(ctx)); err != nil {
			t.Error(err)
		}
		net.stop(0)
		if err := node.Live(ctx); !errors.Is(err, client.ErrClosed) {
			t.Errorf("a closed node: %v", err)
		}
	}
}

func TestDrainAnswersWhatIsInFlightAndNothingNew(t *testing.T) {
	t.Parallel()
	ctx, net, release := deadline(t), start(t, 1, nil), make(chan struct{})
	node, remote := net.Nodes[0], dial(t, net)
	submit(t, remote, "first")
	node.StallLoop(release)
	submitted := make(chan error, 1)
	go func() { _, err := remote.Submit(ctx, "g", diamond...); submitted <- err }()
	eventually(t, "the request is in flight", func() bool { return node.InFlight() > 0 })

	var stopping sync.WaitGroup
	stopping.Go(func() { node.Drain(ctx); node.Close() })
	eventually(t, "it is not ready", func() bool { return node.Ready() != nil })
	_ = failsWith(t, net.embedded(0), "shutting down")
	close(release)
	stopping.Wait()
	if err := <-submitted; err != nil {
		t.Error(err)
	}
}

func TestAPortInUseIsReportedBeforeTheReplay(t *testing.T) {
	t.Parallel()
	net := start(t, 1, nil)
	submit(t, net.embedded(0), "g")
	net.stop(0) // its ports stay taken
	config := hotgraph.Config{Dir: net.folder(0), PeerListener: must(stdnet.Listen("tcp", "127.0.0.1:0"))(t)}
	ended, cancel := context.WithCancel(t.Context())
	cancel() // a replay would fail at its first block
	_, err := hotgraph.Open(ended, config)
	wantError(t, err, "cannot listen for clients")
}
