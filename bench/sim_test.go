package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/sim"
	"github.com/hotgraph/hotgraph/internal/sim/mutant"
)

func TestSimAddsUpConsecutiveSeeds(t *testing.T) {
	var commits, equivocations, snapshots, epochs, disks int
	for seed := range uint64(20) {
		run, err := sim.Run(40+seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		commits, equivocations = commits+run.Commits, equivocations+run.Equivocations
		snapshots, epochs, disks = snapshots+run.Snapshots, epochs+run.Epochs, disks+run.DisksLost
	}
	result := benchJSON(t, "sim --seed 40 --runs 20 --workers 3 --mutants=false")
	for field, want := range map[string]int{
		"runs": 20, "commits": commits, "equivocations": equivocations, "violations": 0, "mutants": 0, "mutants_caught": 0,
		"snapshots_installed": snapshots, "epochs_closed": epochs, "disks_lost": disks,
	} {
		if result[field] != float64(want) {
			t.Errorf("%s is %v, want %d", field, result[field], want)
		}
	}
	requirePositive(t, result, "snapshots_installed", "epochs_closed", "disks_lost")
}

func TestSimStopsInTime(t *testing.T) {
	requirePositive(t, benchJSON(t, "sim --duration 50ms --runs 2000000000 --mutants=false"), "runs", "commits")
}

func TestSimReplaysWithATrace(t *testing.T) {
	var want bytes.Buffer
	if _, err := sim.Run(7, &want); err != nil {
		t.Fatal(err)
	}
	if stdout, _ := bench(t, 0, "sim --seed 7 --runs 1 --trace"); !strings.HasPrefix(stdout, want.String()) || strings.Contains(stdout, "caught") {
		t.Errorf("printed %d bytes, not the trace of %d and a summary", len(stdout), want.Len())
	}
}

func TestSimFails(t *testing.T) {
	rigged := scenario{name: "sim", define: func(flags *flag.FlagSet, h *harness) runner {
		return (&campaign{
			harness: h,
			play: func(seed uint64, _ io.Writer) (sim.Report, error) {
				if seed == 9 {
					return sim.Report{}, errors.New("how to replay seed 9")
				}
				return sim.Report{RealBLS: seed == 6}, nil
			},
			hunt: func(context.Context, uint64) ([]mutant.Catch, error) {
				return []mutant.Catch{{Name: "plain", Caught: true}, {Name: "sly"}}, nil
			},
		}).define(flags)
	}}
	for runs, want := range map[string]struct {
		counts    map[string]float64
		complaint string
	}{
		"100": {map[string]float64{"runs": 5, "real_bls_runs": 1, "violations": 1, "mutants": 0}, "how to replay seed 9"},
		"3":   {map[string]float64{"violations": 0, "mutants": 2, "mutants_caught": 1}, "[\"sly\"]\nreplay: go run ./bench sim --seed 5"},
	} {
		var stdout, stderr bytes.Buffer
		status := rigged.run(t.Context(), strings.Fields("--json --seed 5 --workers 1 --runs "+runs), &stdout, &stderr)
		if status != exitFailed || !strings.Contains(stderr.String(), want.complaint) {
			t.Errorf("exited %d with %q, want %q", status, &stderr, want.complaint)
		}
		result := decode(t, stdout.String())
		for field, count := range want.counts {
			if result[field] != count {
				t.Errorf("%s is not %v in %v", field, count, result)
			}
		}
	}
}
