package endurance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
)

const (
	graphTasks = 1000
	patience   = 10 * time.Minute
	// snapshotsTimed is how many snapshots the commits are watched through.
	snapshotsTimed = 2
)

// A Recovery is the figures after one length of history.
type Recovery struct {
	LiveTasks    int     `json:"live_tasks"`
	DeletedTasks int     `json:"deleted_tasks"`
	DiskMB       float64 `json:"disk_mb"`
	// RestartMS is from starting a killed validator until it is ready, and CatchUpMS the same with its data deleted.
	RestartMS float64 `json:"restart_ms"`
	CatchUpMS float64 `json:"catch_up_ms"`
	// SnapshotMS is the longest that writing one took. SnapshotGapMS is the longest
	// gap between a lone client's commits meanwhile, and OtherGapMS that at other times.
	SnapshotMS    float64 `json:"snapshot_ms"`
	SnapshotGapMS float64 `json:"snapshot_gap_ms"`
	OtherGapMS    float64 `json:"other_gap_ms"`
}

// Restart measures a new cluster with so many live tasks, after so many others have been submitted, cancelled and deleted.
func Restart(ctx context.Context, o Options, live, deleted int) (Recovery, error) {
	r := Recovery{LiveTasks: live, DeletedTasks: deleted}
	dir := filepath.Join(o.Dir, fmt.Sprint("after-", deleted))
	// With the default, a small state would be replayed from the log and never meet a snapshot.
	limits := func(l *chain.Limits) { l.SnapshotBytes = mebibyte }
	err := fleet.Run(ctx, fleet.Options{Program: o.Program, Dir: dir, Limits: limits}, func(f *fleet.Fleet) error {
		c, err := f.Dial(0)
		if err != nil {
			return err
		}
		o.Progress("submitting %d tasks that stay, and %d that are deleted", live, deleted)
		if err := fill(f.Life, c, live, false); err != nil {
			return err
		}
		if err := fill(f.Life, c, deleted, true); err != nil {
			return err
		}
		o.Progress("restarting a validator, with its data and without")
		if err := r.timeStarts(f); err != nil {
			return err
		}
		o.Progress("committing through %d snapshots", snapshotsTimed)
		return r.timeGaps(f, c)
	})
	if err != nil {
		return r, err
	}
	return r, os.RemoveAll(dir)
}

func fill(ctx context.Context, c *client.Client, tasks int, deleted bool) error {
	graphs, ctx := errgroup.WithContext(ctx)
	graphs.SetLimit(16)
	for ; tasks > 0 && ctx.Err() == nil; tasks -= graphTasks {
		name, size := fmt.Sprintf("%t-%d", deleted, tasks), min(tasks, graphTasks)
		graphs.Go(func() error {
			_, err := c.Submit(ctx, name, independent(size)...)
			if err == nil && deleted {
				if _, err = c.Cancel(ctx, name, ""); err == nil {
					_, err = c.Delete(ctx, name)
				}
			}
			return err
		})
	}
	return graphs.Wait()
}

func (r *Recovery) timeStarts(f *fleet.Fleet) error {
	var height uint64
	for _, m := range f.Members {
		height = max(height, m.Status(f.Life).Height)
	}
	m := f.Members[len(f.Members)-1]
	start := func(took *float64) error {
		began := time.Now()
		if err := m.Start(); err != nil {
			return err
		}
		_, err := m.Await(f.Life, patience, func(s client.Status) bool { return s.Ready && s.Height >= height })
		*took = milliseconds(time.Since(began))
		return err
	}
	if _, err := m.Await(f.Life, patience, func(s client.Status) bool { return s.Height >= height }); err != nil {
		return err
	}
	m.Kill()
	disk, err := m.Disk()
	if err != nil {
		return err
	}
	r.DiskMB = float64(disk) / mebibyte
	if err := start(&r.RestartMS); err != nil {
		return err
	}
	m.Kill()
	if err := os.RemoveAll(m.Data()); err != nil {
		return err
	}
	return start(&r.CatchUpMS)
}

func (r *Recovery) timeGaps(f *fleet.Fleet, c *client.Client) error {
	var commits []time.Time
	written := func(m *fleet.Member) []fleet.Entry {
		return slices.DeleteFunc(m.Logged(fleet.WroteSnapshot), func(e fleet.Entry) bool { return e.At.Add(-e.Took).Before(commits[0]) })
	}
	waiting := func(m *fleet.Member) bool { return len(written(m)) < snapshotsTimed }
	for len(commits)%16 != 1 || slices.ContainsFunc(f.Members, waiting) {
		if err := fleet.Ballast(f.Life, c); err != nil {
			return err
		}
		if commits = append(commits, time.Now()); time.Since(commits[0]) > 3*patience {
			return fmt.Errorf("there were fewer than %d snapshots in %v", snapshotsTimed, 3*patience)
		}
	}
	var snapshots []fleet.Entry
	for _, m := range f.Members {
		snapshots = append(snapshots, written(m)...)
	}
	r.sortGaps(commits, snapshots)
	return nil
}

// sortGaps takes the snapshots of all validators, each logged as it ended.
func (r *Recovery) sortGaps(commits []time.Time, snapshots []fleet.Entry) {
	for _, e := range snapshots {
		r.SnapshotMS = max(r.SnapshotMS, milliseconds(e.Took))
	}
	for i, end := range commits[1:] {
		longest := &r.OtherGapMS
		if slices.ContainsFunc(snapshots, func(e fleet.Entry) bool { return e.At.After(commits[i]) && e.At.Add(-e.Took).Before(end) }) {
			longest = &r.SnapshotGapMS
		}
		*longest = max(*longest, milliseconds(end.Sub(commits[i])))
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
