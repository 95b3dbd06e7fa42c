package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/bench/internal/chaos"
	"github.com/hotgraph/hotgraph/bench/internal/fleet"
)

// fleetFlags are those of the scenarios that run hsnode processes.
func (h *harness) fleetFlags(flags *flag.FlagSet) {
	flags.StringVar(&h.dir, "dir", "", "work in a new folder inside this `folder`; it stays only after a failure (default: the temporary one)")
}

func defineChaos(flags *flag.FlagSet, h *harness) runner {
	options := chaos.Options{Progress: h.sayf}
	h.fleetFlags(flags)
	countFlag(flags, &options.Faults, "faults", 0, math.MaxInt32, "end after this `number` of faults have taken effect (default 1000)")
	flags.Lookup("duration").Usage = "end after this `time`, and not after a number of faults"
	flags.Uint64Var(&options.Seed, "seed", 0, "picks the faults and the calls (default: a random `number`)")
	return func(ctx context.Context) (result report, err error) {
		if options.Faults > 0 && h.durationGiven {
			return nil, usageError{errors.New("give --faults or --duration, not both")}
		}
		if options.Duration = h.duration; options.Faults == 0 && !h.durationGiven {
			options.Faults = 1000
		}
		if options.Seed == 0 {
			options.Seed = uint64(rand.Uint32())
		}
		err = fleet.Workspace(ctx, h.dir, func(program, dir string) error {
			options.Program, options.Dir = program, dir
			r, err := chaos.Run(ctx, options)
			if r != nil {
				result = chaosReport{r, err == nil}
			}
			return err
		})
		return result, err
	}
}

type chaosReport struct {
	*chaos.Report
	Passed bool `json:"passed"`
}

func (r chaosReport) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "chaos (seed %d, %.0f s)\n  %d faults, and %d more without effect\n", r.Seed, r.Seconds, r.Faults, r.Missed)
	for _, kind := range slices.Sorted(maps.Keys(r.FaultsByKind)) {
		fmt.Fprintf(&b, "    %-18s %6d\n", kind, r.FaultsByKind[kind])
	}
	fmt.Fprintf(&b, "  %-20s %6s %8s %8s\n", "operations", "ok", "refused", "unknown")
	for _, verb := range slices.Sorted(maps.Keys(r.Operations)) {
		n := r.Operations[verb]
		fmt.Fprintf(&b, "    %-18s %6d %8d %8d\n", verb, n["ok"], n["refused"], n["unknown"])
	}
	fmt.Fprintf(&b, "  %d snapshots written, %d transferred\n", r.Snapshots, r.Transfers)
	if !r.Passed {
		return b.String() + "  FAILED\n"
	}
	fmt.Fprintf(&b, "  %d acknowledged writes read back, the histories of %d graphs accepted, a planted stale read rejected\n", r.Writes, r.Graphs)
	fmt.Fprintf(&b, "  all agree on digest %.16s at height %d of epoch %d, with no evidence and no halt\n", r.Digest, r.Height, r.Epochs)
	return b.String()
}
