package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/internal/sim"
	"github.com/hotgraph/hotgraph/internal/sim/mutant"
)

// A simReport sums up the seeded runs and the hunt.
type simReport struct {
	FirstSeed     uint64   `json:"first_seed"`
	Runs          int      `json:"runs"`
	RealBLSRuns   int      `json:"real_bls_runs"`
	Commits       int      `json:"commits"`
	Receipts      int      `json:"receipts"`
	Equivocations int      `json:"equivocations"`
	Snapshots     int      `json:"snapshots_installed"`
	Epochs        int      `json:"epochs_closed"`
	DisksLost     int      `json:"disks_lost"`
	Violations    int      `json:"violations"`
	Seconds       float64  `json:"seconds"` // of the runs, without the hunt
	Mutants       int      `json:"mutants"`
	MutantsCaught int      `json:"mutants_caught"`
	Hunts         []hunted `json:"hunts,omitempty"`
}

type hunted struct {
	Name   string `json:"name"`
	Caught bool   `json:"caught"`
	Runs   int    `json:"runs"`
}

func (r *simReport) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "sim (first seed: %d, %.1f s)\n", r.FirstSeed, r.Seconds)
	fmt.Fprintf(&b, "  runs           %d (%d on real BLS)\n", r.Runs, r.RealBLSRuns)
	fmt.Fprintf(&b, "  commits        %d\n  receipts       %d\n", r.Commits, r.Receipts)
	fmt.Fprintf(&b, "  snapshots      %d installed\n  epochs         %d closed\n  disks          %d lost\n", r.Snapshots, r.Epochs, r.DisksLost)
	fmt.Fprintf(&b, "  equivocations  %d\n  violations     %d\n", r.Equivocations, r.Violations)
	if r.Mutants > 0 {
		fmt.Fprintf(&b, "  mutants        %d of %d caught\n", r.MutantsCaught, r.Mutants)
	}
	for _, m := range r.Hunts {
		verdict := "caught in"
		if !m.Caught {
			verdict = "NOT CAUGHT by"
		}
		fmt.Fprintf(&b, "    %s: %s run %d\n", m.Name, verdict, m.Runs)
	}
	return b.String()
}

// A campaign plays consecutive seeds, and then hunts the mutants.
type campaign struct {
	*harness
	play func(seed uint64, trace io.Writer) (sim.Report, error)
	hunt func(ctx context.Context, firstSeed uint64) ([]mutant.Catch, error)

	mostRuns, workers int // mostRuns is zero for no limit
	trace, mutants    bool

	mu       sync.Mutex
	started  int
	report   simReport
	failures []error
	told     time.Time
}

func defineSim(flags *flag.FlagSet, h *harness) runner {
	return (&campaign{harness: h, play: sim.Run, hunt: mutant.Hunt}).define(flags)
}

func (c *campaign) define(flags *flag.FlagSet) runner {
	flags.Lookup("duration").Usage = "the `time` to play seeds for; the hunt comes after it (default 10s, and no limit with --runs)"
	flags.Uint64Var(&c.report.FirstSeed, "seed", 1, "the first seed")
	countFlag(flags, &c.mostRuns, "runs", 0, math.MaxInt32, "stop after this `number` of seeds")
	countFlag(flags, &c.workers, "workers", runtime.GOMAXPROCS(0), 4096, "the `number` of seeds played at once")
	flags.BoolVar(&c.trace, "trace", false, "play one seed at a time and print its log (to standard error with --json)")
	flags.BoolVar(&c.mutants, "mutants", true, "hunt the broken rule sets, except with --runs 1")
	return c.run
}

func (c *campaign) run(ctx context.Context) (report, error) {
	err := errors.Join(c.playSeeds(ctx), c.writeHeapProfile())
	// A catch proves nothing while the sound rules fail too.
	if err == nil && c.mutants && c.mostRuns != 1 {
		err = c.huntMutants(ctx)
	}
	return &c.report, err
}

func (c *campaign) playSeeds(ctx context.Context) error {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // runs make much garbage and keep little
	var trace io.Writer
	if c.trace {
		log := bufio.NewWriter(c.stdout)
		if c.json {
			log.Reset(c.stderr)
		}
		defer log.Flush()
		trace, c.workers = log, 1
	}
	began := time.Now()
	c.told = began
	var workers sync.WaitGroup
	for range c.workers {
		workers.Go(func() {
			for ctx.Err() == nil {
				seed, ok := c.nextSeed(time.Since(began))
				if !ok {
					return
				}
				c.record(c.play(seed, trace))
			}
		})
	}
	workers.Wait()
	c.report.Seconds = time.Since(began).Seconds()
	return errors.Join(append(c.failures, context.Cause(ctx))...)
}

// nextSeed reports false once the campaign is over. It always grants the first seed.
func (c *campaign) nextSeed(elapsed time.Duration) (uint64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	late := elapsed >= c.duration && (c.durationGiven || c.mostRuns == 0)
	if c.started > 0 && (late || c.started == c.mostRuns || len(c.failures) > 0) {
		return 0, false
	}
	c.started++
	return c.report.FirstSeed + uint64(c.started-1), true
}

func (c *campaign) record(run sim.Report, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &c.report
	r.Runs++
	r.Commits += run.Commits
	r.Receipts += run.Receipts
	r.Equivocations += run.Equivocations
	r.Snapshots += run.Snapshots
	r.Epochs += run.Epochs
	r.DisksLost += run.DisksLost
	if run.RealBLS {
		r.RealBLSRuns++
	}
	if err != nil {
		r.Violations++
		c.failures = append(c.failures, err)
	}
	if !c.trace && time.Since(c.told) >= time.Second {
		c.told = time.Now()
		c.sayf("%d runs, %d commits, %d equivocations", r.Runs, r.Commits, r.Equivocations)
	}
}

func (c *campaign) huntMutants(ctx context.Context) error {
	c.sayf("building and hunting the mutants; --mutants=false skips this")
	r := &c.report
	catches, err := c.hunt(ctx, r.FirstSeed)
	var escaped []string
	for _, catch := range catches {
		r.Hunts = append(r.Hunts, hunted{catch.Name, catch.Caught, catch.Runs})
		if !catch.Caught {
			escaped = append(escaped, catch.Name)
		}
	}
	r.Mutants, r.MutantsCaught = len(catches), len(catches)-len(escaped)
	if len(escaped) > 0 {
		err = errors.Join(err, fmt.Errorf("no checker objected to the mutants %q\nreplay: go run ./bench sim --seed %d --runs 2", escaped, r.FirstSeed))
	}
	return err
}
