package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

const ours = "hotgraph"

// systems are run in this order.
var systems = []string{ours, "cometbft", "etcd", "raft"}

// contested are the suites that ask nothing of a system but to commit commands.
var contested = map[string]suite{"bulk": bulk, "single": single, "latency": latency, "crash": crash, "wan": wideArea}

// A contest is one run of compare.
type contest struct {
	*harness
	choice
	name, systems, page string
}

func defineCompare(flags *flag.FlagSet, h *harness) runner {
	c := &contest{harness: h}
	c.define(flags, h)
	h.operand = &c.name
	flags.StringVar(&c.systems, "systems", strings.Join(systems, ","), "run only the systems of these `names`")
	flags.StringVar(&c.page, "html", "", "write a report with latency against throughput to this `file`")
	return c.run
}

func (c *contest) run(ctx context.Context) (_ report, err error) {
	wanted := strings.Split(c.systems, ",")
	if err := errors.Join(
		among([]string{c.name}, slices.Sorted(maps.Keys(contested)), "scenario that other systems can run"),
		among(wanted, systems, "system"),
	); err != nil {
		return nil, err
	}
	if c.cpuProfile != "" || c.heapProfile != "" {
		return nil, usageError{fmt.Errorf("the systems run in other processes: for a profile, use go run ./bench %s", c.name)}
	}
	plans, err := contested[c.name].plans(c.harness, c.choice)
	if err != nil {
		return nil, err
	}
	if c.page != "" {
		// So that a bad path fails before the run. An earlier report stays until there is a new one.
		file, err := os.OpenFile(c.page, os.O_WRONLY|os.O_CREATE, 0o644)
		if err != nil {
			return nil, fmt.Errorf("cannot write the report: %w", err)
		}
		file.Close()
	}
	tools, err := os.MkdirTemp("", "hotgraph-peers-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tools)) }()
	entrants, err := c.enter(ctx, wanted, tools)
	if err != nil {
		return nil, err
	}
	// A system that fails does not cost the figures of the others.
	all := comparison{}
	for _, e := range entrants {
		if entry, failed := c.try(ctx, e, plans); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err = errors.Join(err, failed); entry != nil {
			all[e.Name] = entry
		}
	}
	if len(all) == 0 {
		return nil, errors.Join(err, errors.New("no system has run any of these cases"))
	}
	if c.page != "" {
		err = errors.Join(err, all.writePage(c.page))
	}
	return all, err
}

// An entrant is a system, and what carries out a plan on it.
type entrant struct {
	trial.Peer
	run func(context.Context, plan) ([]trial.Result, error)
}

func (c *contest) enter(ctx context.Context, wanted []string, tools string) (entrants []entrant, err error) {
	add := func(peer trial.Peer, program string) {
		if slices.Contains(wanted, peer.Name) {
			entrants = append(entrants, entrant{peer, func(ctx context.Context, p plan) ([]trial.Result, error) { return c.inChild(ctx, program, p) }})
		}
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	add(trial.Peer{Name: ours, Byzantine: true, Tunings: []string{""}}, program)
	if !slices.ContainsFunc(wanted, func(name string) bool { return name != ours }) {
		return entrants, nil
	}
	if program, err = c.buildPeers(ctx, tools); err != nil {
		return nil, err
	}
	var peers []trial.Peer
	if err := c.ask(ctx, &peers, program, "list"); err != nil {
		return nil, err
	}
	for _, peer := range peers {
		add(peer, program)
	}
	return entrants, nil
}

// try measures one system in every case that it can run, and returns nil if there is none.
func (c *contest) try(ctx context.Context, e entrant, plans []plan) (*entry, error) {
	where := c.setting()
	if where.Scenario = c.name; !e.Byzantine {
		where.Validators = max(2*((c.validators-1)/3)+1, min(c.validators, 2)) // as many as ride out the same number of faults
	}
	result := &entry{Version: e.Version, Byzantine: e.Byzantine, Probes: map[string][]trial.Result{}}
	var cases []trial.Result
	for _, p := range plans {
		if p.Remote && e.Name != ours {
			continue
		}
		p.System, p.Nodes = e.Name, where.Validators
		t := tuner{entrant: e, sweep: !p.lone() && !p.Signed && c.callers == 0 && (e.Name != ours || c.page != ""), say: c.progress(e.Name)}
		best, err := t.tune(ctx, p)
		if err != nil {
			return nil, err
		}
		if e.Name == ours {
			best = p // its probes only draw its curve
		}
		more, err := e.run(ctx, best)
		if err != nil {
			return nil, err
		}
		if cases = append(cases, more...); len(t.probes) > 0 {
			result.Probes[more[0].Name] = t.probes
		}
	}
	if len(cases) == 0 {
		return nil, nil
	}
	result.speedReport = contested[c.name].report(where, cases)
	if e.Name != ours {
		result.TaskOverhead = 0 // it has no tasks
	}
	return result, nil
}
