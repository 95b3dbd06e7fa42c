package hotgraph_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/backup"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/store"
)

func (net *testNet) recover(i int, options hotgraph.RecoverOptions) (*hotgraph.Recovery, error) {
	return hotgraph.Recover(deadline(net.t), net.folder(i), options)
}

func (net *testNet) wantNoGraph(i int, name string) {
	net.t.Helper()
	if _, err := net.embedded(i).Graph(deadline(net.t), name); !errors.Is(err, graph.ErrNotFound) {
		net.t.Errorf("graph %s: got %v", name, err)
	}
}

func TestSurvivorsEachRecoverTheSameClusterAndAllCarriesOver(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, often)
	submit(t, net.embedded(0), "early")
	old := must(dial(t, net).Receipt(ctx, "early", ""))(t)
	net.becomes(net.Nodes[1], net.change(0, net.rekey(1)), client.RoleValidator)
	net.churn()
	submit(t, net.embedded(0), "late")
	options := hotgraph.RecoverOptions{Keep: []string{"node1", "node0"}}
	_, err := net.recover(0, options)
	wantError(t, err, "stop the validator first")
	last := net.status(0) // an empty block may yet follow
	height, digest := last.Height, last.Digest
	eventually(t, "node1 has that block too", func() bool { return net.status(1).Height >= height })
	net.stop(0, 1, 2, 3)

	before := journalBytes(t, net.folder(0))
	dry := must(net.recover(0, hotgraph.RecoverOptions{DryRun: true, Height: height}))(t)
	if dry.Chosen.Digest != digest || !slices.Contains(dry.Points, *dry.Chosen) || dry.Points[0].Height <= 1 || dry.Cluster != nil {
		t.Errorf("at height %d with digest %s, got %+v", height, digest, dry)
	}
	_, err = net.recover(0, hotgraph.RecoverOptions{Receipt: old, Keep: options.Keep})
	wantError(t, err, "this data holds heights")
	_, err = net.recover(2, options)
	wantError(t, err, "none of the keys")

	options.Height = height
	first, second := must(net.recover(0, options))(t), must(net.recover(1, options))(t)
	file := func(i int) []byte { return must(os.ReadFile(filepath.Join(net.folder(i), home.ClusterFile)))(t) }
	if c := first.Cluster; !bytes.Equal(file(0), file(1)) || c.ID == net.Cluster.ID || c.Epoch != 1 || c.Start.Height != height || c.Validators[1].Fence != 1 {
		t.Fatalf("got %s and %s", file(0), file(1))
	}
	if !bytes.Equal(before, journalBytes(t, first.OldData)) {
		t.Error("the old data has changed")
	}
	_, err = net.recover(0, options)
	wantError(t, err, "recovered already")

	net.restart(0, 1)
	remote := must(client.Dial(ctx, second.Cluster, net.Admin))(t)
	defer remote.Close()
	submit(t, remote, "after")
	net.wantWhole(0, "early", len(diamond))
	net.wantWhole(1, "late", len(diamond))
	must(must(remote.Reissue(ctx, old))(t).VerifyFrom(second.Cluster))(t)
	net.churn()
	net.restart(0, 1)
	net.wantWhole(1, "after", len(diamond))
}

func TestOneMembersStateIsEnoughForThoseThatJoin(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	submit(t, net.embedded(0), "kept")
	receipt := must(net.embedded(0).Receipt(deadline(t), "kept", ""))(t)
	submit(t, net.embedded(0), "dropped")
	net.stop(0, 1, 2, 3)

	options := hotgraph.RecoverOptions{Keep: []string{"node0", "node1", "node2", "node3"}, Receipt: new(*receipt)}
	options.Receipt.Attestation.Height++
	_, err := net.recover(0, options)
	wantError(t, err, "receipt")
	options.Receipt = receipt
	r := must(net.recover(0, options))(t)
	if r.Chosen.Digest != receipt.Attestation.Root || !strings.Contains(strings.Join(r.Notes, " "), "is left out") {
		t.Errorf("got %+v", r)
	}
	_, err = hotgraph.JoinRecovered(net.folder(1), net.Cluster)
	wantError(t, err, "not the one that a recovery wrote")
	remove(t, filepath.Join(net.folder(1), "data"))
	writeFile(t, journalIn(t, net.folder(2))[0], []byte("damaged"))
	for i := 1; i < 4; i++ {
		if aside := must(hotgraph.JoinRecovered(net.folder(i), r.Cluster))(t); (aside == "") != (i == 1) {
			t.Errorf("node%d has its old data in %q", i, aside)
		}
	}
	registry := prometheus.NewRegistry()
	net.Adjust = func(config *hotgraph.Config) error { config.Metrics = registry; return nil }
	net.restart(1, 2, 3)
	_ = failsWith(t, net.embedded(1), "busy or catching up")
	if wantError(t, net.Nodes[1].Ready(), "catching up"); scrape(t, registry, "node1")["busy_total"] == 0 {
		t.Error("the refusal was not counted")
	}
	net.restart(0)
	net.wantWhole(3, "kept", len(diamond))
	net.wantNoGraph(1, "dropped")

	// Joining again is no way round the mark.
	net.stop(1, 2, 3)
	remove(t, filepath.Join(net.folder(1), "data"))
	must(hotgraph.JoinRecovered(net.folder(1), r.Cluster))(t)
	net.restart(1)
	net.logs(1, "may have forgotten")
}

func TestALoneValidatorRecoversFromABackupWithItsOwnMachine(t *testing.T) {
	t.Parallel()
	net := start(t, 1, nil)
	machines := map[string]func() chain.Machine{"graph/own": func() chain.Machine { return graph.New() }}
	net.Adjust = func(config *hotgraph.Config) error { config.Machines = machines; return nil }
	net.restart(0)
	submit(t, net.embedded(0), "saved")
	net.becomes(net.Nodes[0], net.change(0, func(next *chain.Cluster) { next.Machine = "graph/own" }), client.RoleValidator)
	var archive bytes.Buffer
	if err := net.Nodes[0].Backup(&archive); err != nil {
		t.Fatal(err)
	}
	submit(t, net.embedded(0), "unsaved")

	options, ids := hotgraph.RecoverOptions{Keep: []string{"node0"}}, map[string]bool{}
	restore := func() {
		net.stop(0)
		remove(t, filepath.Join(net.folder(0), "data"))
		if err := home.PutCluster(net.folder(0), net.Cluster); err != nil {
			t.Fatal(err)
		}
		must(backup.Restore(bytes.NewReader(archive.Bytes()), net.folder(0), net.Cluster.ID))(t)
	}
	recovers := func() string {
		r := must(net.recover(0, options))(t)
		ids[r.Cluster.ID.String()] = true
		return fmt.Sprint(r.Notes)
	}
	restore()
	_, err := net.recover(0, options)
	wantError(t, err, `state machine "graph/own"`)
	options.Machines = machines
	recovers()
	net.restart(0)
	net.wantWhole(0, "saved", len(diamond))
	net.wantNoGraph(0, "unsaved")

	// The same backup gives the same cluster, in which the key has signed by now.
	restore()
	if notes := recovers(); !strings.Contains(notes, "recover once more") || len(ids) != 1 {
		t.Errorf("got %s, in %d clusters", notes, len(ids))
	}
	recovers()
	net.restart(0)
	if submit(t, net.embedded(0), "again"); len(ids) != 2 {
		t.Errorf("%d clusters", len(ids))
	}
}

func TestARecoveryThatIsCutShortOrRegrettedCanBeRunAgain(t *testing.T) {
	t.Parallel()
	net := start(t, 2, nil)
	submit(t, net.embedded(0), "g")
	net.stop(0, 1)
	alone, both := hotgraph.RecoverOptions{Keep: []string{"node0"}}, hotgraph.RecoverOptions{Keep: []string{"node0", "node1"}}
	must(store.SetAside(net.folder(0), net.Cluster.ID))(t) // as far as the first step
	first := must(net.recover(0, both))(t)
	putBack := func() {
		if err := home.PutCluster(net.folder(0), net.Cluster); err != nil {
			t.Fatal(err)
		}
	}
	putBack() // as far as the second
	if again := must(net.recover(0, both))(t); again.Cluster.ID != first.Cluster.ID || again.OldData != first.OldData {
		t.Errorf("got %+v after %+v", again, first)
	}
	putBack()
	must(net.recover(0, alone))(t)
	net.restart(0)
	net.wantWhole(0, "g", len(diamond))
	net.stop(0)
	putBack()
	_, err := net.recover(0, both)
	wantError(t, err, "it could sign twice")
}

func TestAnotherMembersBackupWillDo(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	submit(t, net.embedded(0), "g")
	net.stop(2, 3)
	_ = failsWith(t, net.embedded(0), "only 2 of 4") // so the backup has signatures of an open view, and a pending batch
	var archive bytes.Buffer
	if err := net.Nodes[0].Backup(&archive); err != nil {
		t.Fatal(err)
	}
	remove(t, filepath.Join(net.folder(3), "data"))
	must(backup.Restore(&archive, net.folder(3), net.Cluster.ID))(t)
	net.restart(3, 2)
	net.signs(3)
	net.stop(1)
	submit(t, net.embedded(3), "after")
	if net.wantNoEvidence(); strings.Contains(net.logged(), "refused a message") {
		t.Error("it has sent another's signature as its own")
	}
}
