package sim

import (
	"bytes"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // runs make much garbage and keep little
	os.Exit(m.Run())
}

// scaled returns fewer runs under the race detector, which has no goroutines to watch here, and with -short.
func scaled(runs uint64) uint64 {
	info, ok := debug.ReadBuildInfo()
	if testing.Short() || ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return max(1, runs/20)
	}
	return runs
}

func TestSeededRuns(t *testing.T) {
	runs := scaled(1200)
	var total Report
	sizes := map[int]bool{}
	for seed := range runs {
		report, err := Run(seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		sizes[report.Validators] = true
		total.Commits += report.Commits
		total.Receipts += report.Receipts
		total.Equivocations += report.Equivocations
		total.Snapshots += report.Snapshots
		total.Epochs += report.Epochs
		total.DisksLost += report.DisksLost
	}
	t.Logf("%d runs: %d commits, %d receipts, %d equivocations", runs, total.Commits, total.Receipts, total.Equivocations)
	if n := int(runs); total.Commits < 20*n || total.Receipts < 15*n || total.Equivocations < 2*n {
		t.Error("the runs have become too tame to prove much")
	}
	if n := int(runs); total.Snapshots < n/10 || total.Epochs < n/4 || total.DisksLost < n/5 {
		t.Errorf("%d runs installed only %d snapshots, closed %d epochs and lost %d disks", n, total.Snapshots, total.Epochs, total.DisksLost)
	}
	for _, size := range []int{4, 5, 7, 10} {
		if !sizes[size] {
			t.Errorf("no run had %d validators", size)
		}
	}
}

func TestRunOnRealBLS(t *testing.T) {
	seed := uint64(0)
	for p := newPlan(seed); !p.realBLS || p.faulty == 0; p = newPlan(seed) {
		seed++
	}
	if report, err := Run(seed, nil); err != nil || !report.RealBLS || report.Commits == 0 {
		t.Fatalf("got %+v and %v", report, err)
	}
}

func TestRunIsAFunctionOfItsSeed(t *testing.T) {
	digests := map[uint64]bool{}
	for seed := range scaled(40) {
		var first, second bytes.Buffer
		untraced, _ := Run(seed, nil)
		traced, _ := Run(seed, &first)
		again, _ := Run(seed, &second)
		if untraced != traced || traced != again || first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gave different runs: %+v, %+v and %+v", seed, untraced, traced, again)
		}
		if digests[traced.Digest] {
			t.Fatalf("seed %d has the digest of an earlier seed", seed)
		}
		digests[traced.Digest] = true
	}
}

func TestFailureSaysHowToReplay(t *testing.T) {
	const command = "go run ./bench sim --seed 7 --runs 1"
	_, err := run(7, nil, func(w *world) {
		w.probe() // with nobody to answer
		w.awaitReceipts()
	})
	var violation *Violation
	if !errors.As(err, &violation) || violation.Rule != "progress" || !strings.HasSuffix(err.Error(), command) {
		t.Errorf("a dead cluster gave %v", err)
	}
	_, err = run(7, nil, func(*world) { panic("bug") })
	if err == nil || errors.As(err, &violation) || !strings.HasSuffix(err.Error(), command) {
		t.Errorf("a panic gave %v", err)
	}
}
