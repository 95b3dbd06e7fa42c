package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/hotgraph/hotgraph/bench/internal/endurance"
	"github.com/hotgraph/hotgraph/bench/internal/fleet"
)

func defineRestart(flags *flag.FlagSet, h *harness) runner {
	var tasks int
	h.fleetFlags(flags)
	flags.Lookup("duration").Usage = "no `time` is set here: --tasks decides"
	countFlag(flags, &tasks, "tasks", 100_000, 5_000_000, "the `number` of live tasks")
	return func(ctx context.Context) (report, error) {
		var r restartReport
		err := fleet.Workspace(ctx, h.dir, func(program, dir string) (err error) {
			options := endurance.Options{Program: program, Dir: dir, Progress: h.sayf}
			if r.Short, err = endurance.Restart(ctx, options, tasks, 2*tasks); err == nil {
				r.Long, err = endurance.Restart(ctx, options, tasks, 20*tasks)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		return r, nil
	}
}

type restartReport struct {
	Short endurance.Recovery `json:"short_history"`
	Long  endurance.Recovery `json:"long_history"`
}

func (r restartReport) text() string {
	row := func(name string, short, long float64) string {
		return fmt.Sprintf("  %-34s %10.0f %10.0f\n", name, short, long)
	}
	s, l := r.Short, r.Long
	return fmt.Sprintf("restart (%d live tasks)\n", s.LiveTasks) +
		row("deleted tasks", float64(s.DeletedTasks), float64(l.DeletedTasks)) +
		row("data folder, MiB", s.DiskMB, l.DiskMB) +
		row("restart, ms", s.RestartMS, l.RestartMS) +
		row("catch-up from nothing, ms", s.CatchUpMS, l.CatchUpMS) +
		row("writing a snapshot, ms", s.SnapshotMS, l.SnapshotMS) +
		row("longest commit gap meanwhile, ms", s.SnapshotGapMS, l.SnapshotGapMS) +
		row("longest commit gap otherwise, ms", s.OtherGapMS, l.OtherGapMS)
}
