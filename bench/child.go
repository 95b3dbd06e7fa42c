package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// command returns a process that is interrupted when ctx ends, and killed if it lingers.
func (h *harness) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr, cmd.WaitDelay = h.stderr, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// ask runs a program, and decodes the JSON that it prints.
func (h *harness) ask(ctx context.Context, answer any, program string, args ...string) error {
	out, err := h.command(ctx, program, args...).Output()
	if err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return json.Unmarshal(out, answer)
}

// inChild has a program carry out a plan, so that no system inherits another's heap or goroutines.
func (h *harness) inChild(ctx context.Context, program string, p plan) (results []trial.Result, err error) {
	err = h.inFolder(func(dir string) error {
		p.Dir = dir
		text, err := json.Marshal(p)
		if err != nil {
			return err
		}
		return h.ask(ctx, &results, program, "trial", "--json", "--plan", string(text))
	})
	if err != nil {
		return nil, fmt.Errorf("%s, case %s: %w", p.System, p.Case, err)
	}
	return results, nil
}

// buildPeers compiles the other systems into dir, and returns the program.
func (h *harness) buildPeers(ctx context.Context, dir string) (string, error) {
	root, err := repoRoot(ctx)
	if err != nil {
		return "", err
	}
	program, err := filepath.Abs(filepath.Join(dir, "peers.exe"))
	if err != nil {
		return "", err
	}
	h.sayf("building the other systems, which takes a minute or two the first time")
	if err := h.command(ctx, "go", "build", "-C", filepath.Join(root, "bench", "peers"), "-o", program, ".").Run(); err != nil {
		return "", fmt.Errorf("cannot build bench/peers: %w; if hotgraph's dependencies have changed, run go mod tidy there", err)
	}
	return program, nil
}

// trialReport is what a child answers with.
type trialReport []trial.Result

func (r trialReport) text() string { return fmt.Sprintf("%+v\n", []trial.Result(r)) }

// defineTrial is hotgraph's side of inChild.
func defineTrial(flags *flag.FlagSet, h *harness) runner {
	var p plan
	flags.Func("plan", "the plan, as `JSON`", func(text string) error { return json.Unmarshal([]byte(text), &p) })
	return func(ctx context.Context) (report, error) {
		h.scenario = "compare: hotgraph"
		results, err := h.carryOutIn(ctx, p)
		if err != nil {
			return nil, err
		}
		return trialReport(results), nil
	}
}
