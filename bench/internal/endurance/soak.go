package endurance

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

const (
	mebibyte   = 1 << 20
	soakTasks  = 20 // in a graph
	inputBytes = 128
	// ShortestSoak leaves its first third for the request table, the retained graphs, the history and two snapshots' log to fill.
	ShortestSoak = 5 * time.Minute
	// diskStepMB is a segment of the journal, which grows until it is full and only then can go.
	diskStepMB = 16
)

// A Trend is the mean size of something in each third of a run, on the validator where it grew most.
type Trend struct {
	Validator string     `json:"validator"`
	ThirdsMB  [3]float64 `json:"thirds_mb"`
	// Level means that the last third is at most a twentieth above the middle one, and for the disk one segment of its journal.
	Level bool `json:"level"`
}

// A SoakReport says whether memory and disk levelled off.
type SoakReport struct {
	Seconds   float64 `json:"seconds"`
	Tasks     int64   `json:"tasks"`
	TasksPerS float64 `json:"tasks_per_s"`
	Snapshots int     `json:"snapshots"` // of one validator
	Memory    Trend   `json:"memory"`
	Disk      Trend   `json:"disk"`
	// Conclusive is false for a run that is shorter than [ShortestSoak].
	Conclusive bool `json:"conclusive"`
}

// Soak submits, claims and completes so many tasks a second. It fails if a conclusive run does not level off or keep that rate.
func Soak(ctx context.Context, o Options, duration time.Duration, rate int) (r *SoakReport, err error) {
	limits := func(l *chain.Limits) {
		l.Retention, l.Lifetime, l.SnapshotBytes, l.ReissueBlocks = chain.Duration(10*time.Second), chain.Duration(time.Minute), mebibyte, 1<<10
	}
	err = fleet.Run(ctx, fleet.Options{Program: o.Program, Dir: o.Dir, Limits: limits}, func(f *fleet.Fleet) error {
		c, err := f.Dial(0)
		if err != nil {
			return err
		}
		s := &soak{Options: o, fleet: f, memory: samples{}, disk: samples{}}
		tasks, ctx := errgroup.WithContext(f.Life)
		began := time.Now()
		tasks.Go(func() error { return s.load(ctx, c, duration, rate) })
		tasks.Go(func() error { return s.sample(ctx, duration) })
		if err := tasks.Wait(); err != nil {
			return err
		}
		seconds := time.Since(began).Seconds()
		r = &SoakReport{
			Seconds: seconds, Tasks: s.done.Load(), TasksPerS: float64(s.done.Load()) / seconds, Snapshots: len(f.Members[0].Logged(fleet.WroteSnapshot)),
			Memory: s.memory.trend(0), Disk: s.disk.trend(diskStepMB), Conclusive: duration >= ShortestSoak,
		}
		return r.verdict(rate)
	})
	return r, err
}

func (r *SoakReport) verdict(rate int) error {
	switch {
	case !r.Conclusive:
		return nil
	case r.TasksPerS < 0.95*float64(rate):
		return fmt.Errorf("the load was not steady, with %.0f of %d tasks a second: lower --rate", r.TasksPerS, rate)
	case !r.Memory.Level || !r.Disk.Level:
		return errors.New("memory or disk did not level off")
	}
	return nil
}

type soak struct {
	Options
	fleet        *fleet.Fleet
	done         atomic.Int64
	memory, disk samples
}

func (s *soak) load(ctx context.Context, c *client.Client, duration time.Duration, rate int) error {
	graphs, ctx := errgroup.WithContext(ctx)
	graphs.SetLimit(256)
	began, gap := time.Now(), soakTasks*time.Second/time.Duration(rate)
	for due := time.Duration(0); max(due, time.Since(began)) < duration && fleet.Sleep(ctx, time.Until(began.Add(due))); due += gap {
		graphs.Go(func() error { return s.work(ctx, c, fmt.Sprint("soak-", int64(due))) })
	}
	return graphs.Wait()
}

func (s *soak) work(ctx context.Context, c *client.Client, name string) error {
	if _, err := c.Submit(ctx, name, independent(soakTasks)...); err != nil {
		return err
	}
	claims, err := c.Claim(ctx, graph.Filter{Graph: name}, soakTasks)
	if err != nil {
		return err
	}
	var reports errgroup.Group
	for _, claim := range claims {
		reports.Go(func() error {
			_, err := c.Complete(ctx, name, claim.Task, claim.Token, claim.Input)
			return err
		})
	}
	defer s.done.Add(int64(len(claims)))
	return reports.Wait()
}

func independent(n int) []graph.Task {
	tasks := make([]graph.Task, n)
	for i := range tasks {
		tasks[i] = graph.Task{ID: fmt.Sprint("task-", i), Input: make([]byte, inputBytes), Lease: time.Hour}
	}
	return tasks
}

func (s *soak) sample(ctx context.Context, duration time.Duration) error {
	const count, told = 600, 30
	for i, began := 1, time.Now(); i <= count; i++ {
		if !fleet.Sleep(ctx, time.Until(began.Add(duration/count*time.Duration(i)))) {
			return context.Cause(ctx)
		}
		var mostMemory, mostDisk int64
		for _, m := range s.fleet.Members {
			memory, memoryErr := m.Memory()
			disk, diskErr := m.Disk()
			if err := errors.Join(memoryErr, diskErr); err != nil {
				return err
			}
			s.memory[m.Name], s.disk[m.Name] = append(s.memory[m.Name], memory), append(s.disk[m.Name], disk)
			mostMemory, mostDisk = max(mostMemory, memory), max(mostDisk, disk)
		}
		if i%told == 0 {
			s.Progress("%v: %d tasks, at most %d MiB of memory and %d MiB of disk",
				time.Since(began).Round(time.Second), s.done.Load(), mostMemory/mebibyte, mostDisk/mebibyte)
		}
	}
	return nil
}

// samples are sizes in bytes at even steps, by validator.
type samples map[string][]int64

func (s samples) trend(slackMB float64) (worst Trend) {
	for name, sizes := range s {
		t, third := Trend{Validator: name}, len(sizes)/3
		for i, size := range sizes[:3*third] {
			t.ThirdsMB[i/third] += float64(size) / mebibyte / float64(third)
		}
		if worst.Validator == "" || t.excess() > worst.excess() {
			worst = t
		}
	}
	worst.Level = worst.excess() <= slackMB
	return worst
}

func (t Trend) excess() float64 { return t.ThirdsMB[2] - 1.05*t.ThirdsMB[1] }
