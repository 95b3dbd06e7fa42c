package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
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
	// operand, if a scenario sets it, takes the one argument that is not a flag.
	operand *string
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

// progress returns how the case of this name reports.
func (h *harness) progress(name string) func(string) {
	return func(text string) { h.sayf("%s: %s", name, text) }
}

// carryOut runs a plan on a new hotgraph cluster in this process.
func (h *harness) carryOut(ctx context.Context, p plan) (results []trial.Result, err error) {
	err = h.inFolder(func(dir string) (err error) {
		p.Dir = dir
		results, err = h.carryOutIn(ctx, p)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Case, err)
	}
	return results, nil
}

// carryOutIn is carryOut for a plan that has its folder.
func (h *harness) carryOutIn(ctx context.Context, p plan) ([]trial.Result, error) {
	t := (&cluster{plan: p, say: h.progress(p.Case), files: load.MaxOpenFiles()}).trial()
	t.Loaded = h.writeHeapProfile
	return t.Run(ctx)
}

// repoRoot returns the folder of the module that the harness is run from.
func repoRoot(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/hotgraph/hotgraph").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find hotgraph's source (go list: %w): run this inside its repository, with Go installed", err)
	}
	return strings.TrimSpace(string(out)), nil
}
