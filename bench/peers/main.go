package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// A peer is a system, and how to start a cluster of it.
type peer struct {
	trial.Peer
	module string
	start  func(context.Context, trial.Plan, *wan.Network) (trial.System, error)
}

var peers = []peer{
	{trial.Peer{Name: "cometbft", Byzantine: true, Tunings: cometTunings()}, "github.com/cometbft/cometbft", startComet},
	{trial.Peer{Name: "etcd", Tunings: etcdTunings}, "go.etcd.io/etcd/server/v3", startEtcd},
	{trial.Peer{Name: "raft", Tunings: raftTunings}, "github.com/hashicorp/raft", startRaft},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	answer, err := run(ctx, os.Args[1:], os.Stderr)
	if stop(); err == nil {
		err = json.NewEncoder(os.Stdout).Encode(answer)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

// run returns what to print.
func run(ctx context.Context, args []string, progress io.Writer) (any, error) {
	switch {
	case slices.Equal(args, []string{"list"}):
		return list(), nil
	case len(args) == 4 && slices.Equal(args[:3], []string{"trial", "--json", "--plan"}):
		var plan trial.Plan
		if err := json.Unmarshal([]byte(args[3]), &plan); err != nil {
			return nil, fmt.Errorf("the plan: %w", err)
		}
		return carryOut(ctx, plan, progress)
	}
	return nil, errors.New("this program is for the harness to start: go run ./bench compare SCENARIO")
}

// list gives the versions that were built in.
func list() (all []trial.Peer) {
	build, known := debug.ReadBuildInfo()
	for _, p := range peers {
		for i := 0; known && i < len(build.Deps); i++ {
			if build.Deps[i].Path == p.module {
				p.Version = build.Deps[i].Version
			}
		}
		all = append(all, p.Peer)
	}
	return all
}

func carryOut(ctx context.Context, plan trial.Plan, progress io.Writer) ([]trial.Result, error) {
	i := slices.IndexFunc(peers, func(p peer) bool { return p.Name == plan.System && slices.Contains(p.Tunings, plan.Tuning) })
	if i < 0 {
		return nil, fmt.Errorf("there is no system %q with a tuning %q", plan.System, plan.Tuning)
	}
	return trial.Trial{
		Plan: plan,
		Start: func(ctx context.Context, links *wan.Network) (trial.System, error) {
			return peers[i].start(ctx, plan, links)
		},
		Progress: func(text string) { fmt.Fprintf(progress, "compare: %s: %s: %s\n", plan.System, plan.Case, text) },
	}.Run(ctx)
}
