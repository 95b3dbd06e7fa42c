package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// instantJobs is how many tasks are worked at once when there is no command to run: a request's worth.
const instantJobs = 4096

// A trial is one invocation of run.
type trial struct {
	*app
	file       *graphfile.File
	agent      *soleAgent
	program    *program // nil if each task succeeds at once
	validators int
	jobs       int
}

func (a *app) runCommand() *cobra.Command {
	t := &trial{app: a}
	command := &cobra.Command{
		Use:   "run FILE [flags] [-- CMD [ARG...]]",
		Short: "Work a graph to its end on a throwaway cluster",
		Long: `Start a throwaway cluster with real keys, TLS and disk writes, commit the graph
in FILE, work all its tasks in dependency order, and verify the receipt.
FILE "-" is standard input. Without CMD, each task succeeds at once.

One agent works every task, and is given the capabilities that they need. It has
one organisation, so a graph that needs those of two is refused.

` + programHelp,
		Example: `  hsnode run examples/release.json
  hsnode run examples/release.json -j 4 -- sleep 0.2
  echo '{"tasks": [{"id": "hello"}]}' | hsnode run - --json`,
		Args: func(command *cobra.Command, args []string) error {
			switch dash := command.ArgsLenAtDash(); {
			case dash == len(args) && dash > 0:
				return usagef("CMD is missing after --")
			case dash >= 0:
				args = args[:dash]
			case len(args) > 1:
				return usagef("unexpected argument %q: a command to run goes after --", args[1])
			}
			return arguments("FILE")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if !command.Flag("jobs").Changed {
				if t.jobs = instantJobs; len(args) > 1 {
					t.jobs = runtime.GOMAXPROCS(0)
				}
			}
			if err := cmp.Or(upTo("--validators", t.validators, maxLocalValidators), upTo("-j", t.jobs, maxJobs)); err != nil {
				return err
			}
			if t.file, err = readFile(a.stdin, args[0], graphfile.Read); err != nil {
				return err
			}
			if t.agent, err = newSoleAgent(t.file); err != nil {
				return err
			}
			if len(args) > 1 {
				if t.program, err = findProgram(args[1:], a.stderr); err != nil {
					return err
				}
			}
			return t.run(command.Context())
		},
	}
	validatorsFlag(command, &t.validators)
	command.Flags().IntVarP(&t.jobs, "jobs", "j", 0, fmt.Sprintf("work `N` tasks at once (default: the number of CPUs, or %d without CMD)", instantJobs))
	return command
}

type runReport struct {
	*graph.Summary
	Failures   []failure `json:"failures,omitempty"`
	Validators int       `json:"validators"`
	// Seconds runs from the submit to the verified receipt.
	Seconds  float64 `json:"seconds"`
	Verified bool    `json:"verified"`

	unverified error // why not
}

func (r *runReport) String() string {
	proof := "receipt verified"
	if !r.Verified {
		proof = "receipt NOT verified"
	}
	return fmt.Sprintf("graph %s %s: %s, %s, %.2fs, %s", word(r.Graph), r.State, count(r.Tasks, "task"), count(r.Edges, "edge"), r.Seconds, proof)
}

func (t *trial) run(ctx context.Context) error {
	ctx, kill, release := catchSignals(ctx)
	defer release()
	dir, err := temporaryFolder("hsnode-run-")
	if err != nil {
		return err
	}
	r, err := t.runIn(ctx, kill, dir)
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	if t.stderr.columns != nil {
		t.stderr.say("")
	}
	return errors.Join(t.print(r), r.unverified, verdict(r.Summary, r.Failures))
}

func (t *trial) runIn(ctx, kill context.Context, dir string) (_ *runReport, err error) {
	step := t.stepper()
	net, err := localnet.Create(ctx, dir, t.validators, nil, t.agent.enrol)
	if err != nil {
		return nil, err
	}
	defer func() {
		// A validator that stopped by itself is the cause of whatever else went wrong.
		err = cmp.Or(net.Close(), err)
	}()
	ctx, cancel := whileRunning(ctx, net.Nodes...)
	defer cancel()
	s := &session{net.Nodes[0].Client(net.Admin), net.Cluster, t.agent.org, t.timeout}
	defer s.Close()
	if t.program != nil {
		if err := t.program.prepare(dir, filepath.Join(dir, home.ClusterFile), filepath.Join(dir, home.AdminKeyFile)); err != nil {
			return nil, err
		}
	}
	if _, err := ask(ctx, s, func(ctx context.Context) (any, error) { return nil, net.Connected(ctx) }); err != nil {
		return nil, err
	}
	step("Started", "%s, with BLS certificates, mutual TLS and fsync", count(t.validators, "validator"))

	began := time.Now()
	submitted, err := s.submit(ctx, t.file.Spec(), t.stderr)
	if err != nil {
		return nil, err
	}
	step("Committed", "graph %s: %s, %s", word(submitted.Graph), count(submitted.Tasks, "task"), count(submitted.Edges, "edge"))

	summary, err := t.work(ctx, kill, s)
	if err != nil {
		return nil, err
	}
	step("Worked", "in dependency order: %s", countsText(summary.Counts))

	receipt, err := s.receipt(ctx, t.file.Name, "")
	if err != nil {
		return nil, err
	}
	r := &runReport{Summary: summary, Validators: t.validators}
	proof, err := checkFinalReceipt(filepath.Join(dir, home.ClusterFile), receipt, summary)
	if r.unverified, r.Verified = err, err == nil; r.Verified {
		step("Verified", "the receipt of block %s, signed by %d of %s", grouped(int(proof.Height)), len(proof.Signers), count(t.validators, "validator"))
	}
	r.Seconds, r.Graph = time.Since(began).Seconds(), submitted.Graph
	r.Failures, err = s.failures(ctx, summary)
	return r, err
}

// stepper returns a function that reports a step, with the time since the one before.
func (t *trial) stepper() func(verb, format string, args ...any) {
	last := time.Now()
	return func(verb, format string, args ...any) {
		verb, took := fmt.Sprintf("%-10s", verb), fmt.Sprintf("(%v)", rounded(time.Since(last)))
		if t.stderr.columns != nil && os.Getenv("NO_COLOR") == "" {
			const bold, faint, plain = "\x1b[1m", "\x1b[2m", "\x1b[0m"
			verb, took = bold+verb+plain, faint+took+plain
		}
		t.stderr.say("%s %s %s", verb, fmt.Sprintf(format, args...), took)
		last = time.Now()
	}
}

// work works every queue, and returns the graph once it has ended.
func (t *trial) work(ctx, kill context.Context, s *session) (summary *graph.Summary, err error) {
	update, stopProgress := showProgress(t.stderr)
	defer stopProgress()
	handle := func(ctx context.Context, claim *client.Claim) ([]byte, error) {
		if t.program == nil {
			return nil, nil
		}
		return t.program.attempt(ctx, kill, s.short(claim.Graph), claim)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.Work(ctx, graph.AnyQueue, handle, client.Concurrency(t.jobs), client.Drain(0),
			client.OnReport(func(claim *client.Claim, state graph.State, err error) {
				if err != nil && state != graph.Failed && ctx.Err() == nil { // the verdict names those that failed for good
					t.stderr.say("task %s: %s", word(claim.Task), attemptText(claim, state, err))
				}
			}))
	})
	group.Go(func() (err error) {
		defer stop()
		summary, err = s.Wait(ctx, t.file.Name, update)
		return err
	})
	if t.program != nil {
		group.Go(func() error { return t.agent.keepUp(ctx, s, t.file.Name) })
	}
	err = group.Wait()
	return summary, err
}

// checkFinalReceipt checks as a stranger would, from the cluster file alone, that receipt proves summary.
func checkFinalReceipt(clusterFile string, receipt *chain.Receipt, summary *graph.Summary) (*proofReport, error) {
	cluster, err := client.LoadCluster(clusterFile)
	if err != nil {
		return nil, err
	}
	proof, err := prove(cluster, receipt)
	if err != nil {
		return nil, err
	}
	if len(proof.Results) != 1 || proof.Results[0].String() != (graphReport{summary}).String() {
		return nil, errors.New("the receipt proves another outcome than the validator reported")
	}
	return proof, nil
}
