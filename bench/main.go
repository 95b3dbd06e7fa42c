package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// A scenario is one thing that the harness can do.
type scenario struct {
	name, summary string
	// define adds the scenario's own flags, and returns what runs it once they are parsed.
	define func(*flag.FlagSet, *harness) runner
}

// A runner may return both a report and an error, if the report is of a failure.
type runner func(context.Context) (report, error)

// A report is printed as text, or encoded as JSON.
type report interface{ text() string }

var scenarios = []scenario{
	{"bulk", "tasks a second, with 128-byte inputs in graphs of 100, embedded and remote", bulk.define},
	{"single", "1,000 agents, each with its own key and one operation in flight", single.define},
	{"latency", "the time of a lone write, embedded and remote", latency.define},
	{"workflows", "whole workflows submitted, claimed and completed, and Montage alone", workflows.define},
	{"crash", "bulk while one validator is killed", crash.define},
	{"byzantine", "bulk while one validator equivocates, withholds or leads slowly", byzantine.define},
	{"wan", "a lone write and bulk over 50 ms links, then with uplinks of 100 Mbit/s", wideArea.define},
	{"compare", "a scenario on hotgraph, CometBFT, etcd and hashicorp/raft in turn", defineCompare},
	{"floor", "this machine's limits: the data path alone, and a commit's BLS work alone", defineFloor},
	{"sim", "seeded runs with faults and liars, then a hunt for broken rule sets", defineSim},
	{"chaos", "real processes under faults, with their clients' histories checked", defineChaos},
	{"soak", "whether real processes' memory and disk level off under steady load", defineSoak},
	{"restart", "restart and catch-up time after a short and a long history", defineRestart},
}

// children are what the harness starts itself as. They are not for people to type.
var children = map[string]func(*flag.FlagSet, *harness) runner{"trial": defineTrial, "host": defineHost}

// A usageError is a mistake in the command line that shows only once all of it is read.
type usageError struct{ error }

func main() {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not leave the data behind
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		listScenarios(stderr)
		return exitUsage
	}
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		listScenarios(stdout)
		return 0
	}
	if child := children[args[0]]; child != nil {
		return scenario{name: args[0], define: child}.run(ctx, args[1:], stdout, stderr)
	}
	i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == args[0] })
	if i < 0 {
		fmt.Fprintf(stderr, "bench: %q is not a scenario\n\n", args[0])
		listScenarios(stderr)
		return exitUsage
	}
	return scenarios[i].run(ctx, args[1:], stdout, stderr)
}

func listScenarios(w io.Writer) {
	fmt.Fprint(w, "Usage: go run ./bench SCENARIO [flags]\n\n")
	for _, s := range scenarios {
		fmt.Fprintf(w, "  %-9s %s\n", s.name, s.summary)
	}
	fmt.Fprint(w, "\nFor a scenario's flags: go run ./bench SCENARIO --help\n")
}

func (s scenario) run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	h := &harness{scenario: s.name, stdout: stdout, stderr: stderr}
	flags := flag.NewFlagSet(s.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	h.commonFlags(flags)
	play := s.define(flags, h)
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 && h.operand != nil {
		*h.operand = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		form := s.name
		if h.operand != nil {
			form += " SCENARIO"
		}
		fmt.Fprintf(stdout, "%s: %s\n\nUsage: go run ./bench %s [flags]\n\n", s.name, s.summary, form)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	case err != nil:
		return s.misused(stderr, err)
	}

	result, err := h.profiled(ctx, play)
	if _, misuse := errors.AsType[usageError](err); misuse {
		return s.misused(stderr, err)
	}
	if result != nil {
		err = errors.Join(err, h.print(result))
	}
	if err != nil {
		fmt.Fprintf(stderr, "bench %s: %v\n", s.name, err)
		return exitFailed
	}
	return 0
}

func (s scenario) misused(stderr io.Writer, err error) int {
	fmt.Fprintf(stderr, "bench %s: %v\nFor its flags: go run ./bench %[1]s --help\n", s.name, err)
	return exitUsage
}

func (h *harness) print(r report) error {
	if h.json {
		return json.NewEncoder(h.stdout).Encode(r)
	}
	_, err := io.WriteString(h.stdout, r.text())
	return err
}
