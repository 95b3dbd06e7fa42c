package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/endurance"
	"github.com/hotgraph/hotgraph/bench/internal/fleet"
)

func defineSoak(flags *flag.FlagSet, h *harness) runner {
	var rate int
	h.fleetFlags(flags)
	h.duration, flags.Lookup("duration").Usage = 10*time.Minute, "the `time` to run for (default 10m)"
	countFlag(flags, &rate, "rate", 1000, 1_000_000, "the `number` of tasks a second")
	return func(ctx context.Context) (result report, err error) {
		err = fleet.Workspace(ctx, h.dir, func(program, dir string) error {
			r, err := endurance.Soak(ctx, endurance.Options{Program: program, Dir: dir, Progress: h.sayf}, h.duration, rate)
			if r != nil {
				result = soakReport{r}
			}
			return err
		})
		return result, err
	}
}

type soakReport struct{ *endurance.SoakReport }

func (r soakReport) text() string {
	row := func(name string, t endurance.Trend) string {
		verdict := "GROWS"
		if !r.Conclusive {
			verdict = fmt.Sprintf("no verdict below --duration %v", endurance.ShortestSoak)
		} else if t.Level {
			verdict = "levels off"
		}
		return fmt.Sprintf("  %-7s %8.1f %8.1f %8.1f  %s: %s\n", name, t.ThirdsMB[0], t.ThirdsMB[1], t.ThirdsMB[2], t.Validator, verdict)
	}
	return fmt.Sprintf("soak (%.0f s, %d tasks, %.0f a second, %d snapshots)\n  MiB        first   middle     last third\n",
		r.Seconds, r.Tasks, r.TasksPerS, r.Snapshots) + row("memory", r.Memory) + row("disk", r.Disk)
}
