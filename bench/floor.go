package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// A floorReport holds what no consensus protocol could beat on this machine.
type floorReport struct {
	setting
	// OpsPerSecond is that of the data path, and P50 that of the BLS work.
	OpsPerSecond float64        `json:"ops_per_s"`
	P50          float64        `json:"p50_ms"`
	Cases        []trial.Result `json:"cases"`
}

func (r *floorReport) text() string {
	return r.heading() +
		fmt.Sprintf("  the data path with no consensus:  %.0f tasks/s\n", r.OpsPerSecond) +
		fmt.Sprintf("  the BLS work of a lone commit:    %.2f ms (p50)\n", r.P50) + caveats(r.Cases)
}

func defineFloor(flags *flag.FlagSet, h *harness) runner {
	h.clusterFlags(flags)
	var inFlight int
	countFlag(flags, &inFlight, "concurrency", 64, maxBatchesInFlight, "the `number` of batches in flight, over all parties")
	return func(ctx context.Context) (report, error) {
		var bls, data trial.Result
		err := h.inFolder(func(dir string) (err error) {
			// This goes first, while the heap is small and the disk is quiet.
			if bls, err = h.measure(ctx, "bls", dir, loneCommit(h.validators)); err != nil {
				return err
			}
			path, err := openDataPath(ctx, dir, h.validators, inFlight)
			if err != nil {
				return err
			}
			data, err = h.measure(ctx, "data", dir, path.work())
			return errors.Join(err, path.close())
		})
		if err != nil {
			return nil, err
		}
		return &floorReport{h.setting(), data.OpsPerSecond, bls.P50, []trial.Result{data, bls}}, nil
	}
}

// measure runs one case of the floor, whose data is in dir.
func (h *harness) measure(ctx context.Context, name, dir string, work load.Work) (trial.Result, error) {
	outcome, err := load.Run(ctx, work, trial.Options(h.duration, dir, h.progress(name)))
	if err != nil {
		return trial.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return trial.Result{Name: name, Figures: outcome.Figures}, h.writeHeapProfile()
}

// loneCommit has each of n validators sign a vote and a commit vote, and check a certificate
// of each. The certificates are made beforehand, so that no validator waits for another.
func loneCommit(n int) load.Work {
	verifier, keys := qctest.Real(n)
	set := &qc.Set{Epoch: 1, Verifier: verifier}
	var certificates []*qc.Certificate
	for _, kind := range []qc.Kind{qc.Vote, qc.CommitVote} {
		statement, tally := qc.Statement{Kind: kind, Epoch: set.Epoch, View: 1, Height: 1, Hash: qc.Hash{1}}, qc.NewTally(set, 1)
		for i := range set.Quorum() {
			tally.Add(set.Sign(keys[i], i, statement))
		}
		certificates = append(certificates, tally.Certify(statement))
	}
	return load.Work{Callers: 1, Call: func(context.Context, int, int) (int, error) {
		var validators errgroup.Group
		for i, key := range keys {
			validators.Go(func() error {
				for _, c := range certificates {
					set.Sign(key, i, c.Statement)
					if err := set.Verify(c, c.Kind); err != nil {
						return err
					}
				}
				return nil
			})
		}
		return 1, validators.Wait()
	}}
}
