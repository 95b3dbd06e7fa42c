package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/load"
)

// A harness is what all scenarios share: the common flags, the output, the profiles and the data folder.
type harness struct {
	scenario       string
	stdout, stderr io.Writer

	duration                time.Duration
	durationGiven           bool
	json                    bool
	cpuProfile, heapProfile string
	validators              int
	dir                     string
}

func (h *harness) sayf(format string, args ...any) {
	fmt.Fprintf(h.stderr, "%s: %s\n", h.scenario, fmt.Sprintf(format, args...))
}

// profiled runs a scenario under the profiles that were asked for.
func (h *harness) profiled(ctx context.Context, play runner) (_ report, err error) {
	if err := h.writeHeapProfile(); err != nil { // so that a bad path fails before the run
		return nil, err
	}
	if h.cpuProfile == "" {
		return play(ctx)
	}
	file, err := os.Create(h.cpuProfile)
	if err != nil {
		return nil, fmt.Errorf("cannot write the CPU profile: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, err
	}
	defer pprof.StopCPUProfile()
	return play(ctx)
}

// writeHeapProfile replaces the heap profile, if one was asked for.
func (h *harness) writeHeapProfile() error {
	if h.heapProfile == "" {
		return nil
	}
	file, err := os.Create(h.heapProfile)
	if err != nil {
		return fmt.Errorf("cannot write the heap profile: %w", err)
	}
	runtime.GC() // a profile shows the heap as of the last collection
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}

// inFolder calls use with an empty folder, and removes that afterwards unless the user chose its place.
func (h *harness) inFolder(use func(dir string) error) (err error) {
	if h.dir != "" {
		if err := os.MkdirAll(h.dir, 0o700); err != nil {
			return fmt.Errorf("cannot make the folder of --dir: %w", err)
		}
	}
	dir, err := os.MkdirTemp(h.dir, "hotgraph-"+h.scenario+"-")
	if err != nil {
		return fmt.Errorf("cannot make a data folder: %w; choose another place with --dir", err)
	}
	if h.dir == "" {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	} else {
		h.sayf("the data stays in %q", dir)
	}
	if load.InMemory(dir) {
		h.sayf("warning: %q is in memory, where fsync costs nothing: name a folder on a disk with --dir", dir)
	}
	return use(dir)
}

// measure runs one case of a scenario, whose data is in dir.
func (h *harness) measure(ctx context.Context, name, dir string, work load.Work) (measured, error) {
	figures, err := load.ClosedLoop(ctx, work, load.Options{
		Warmup: min(h.duration/5, time.Second), Duration: h.duration, Shortage: load.WatchRoom(dir),
		Progress: func(text string) { h.sayf("%s: %s", name, text) },
	})
	if err != nil {
		return measured{}, fmt.Errorf("%s: %w", name, err)
	}
	// Results come in bursts, a block or a transaction at a time.
	if rounds := figures.Seconds * 1000 / figures.P50; rounds < 10 {
		h.sayf("%s: warning: the window is only %.1f calls long, so the rate is rough: raise --duration", name, rounds)
	}
	return measured{name, figures}, h.writeHeapProfile()
}
