package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

const (
	maxJobs = 1 << 20
	// lookEvery is how often a graph that does not exist yet is looked for.
	lookEvery = 200 * time.Millisecond
)

const programHelp = `CMD is executed directly, never through a shell, for each attempt at a task.
It gets the task's input on standard input, and HSNODE_GRAPH, HSNODE_TASK,
HSNODE_TOKEN and HSNODE_ATTEMPT in its environment. Its standard output is the
task's result, of up to 64 KiB, and its exit status the verdict: 0 succeeds,
65 fails for good, and any other fails the attempt.

It can read the checkpoint of an earlier attempt from the file $HSNODE_CHECKPOINT,
and spawn tasks with its success by writing a graph file to $HSNODE_SPAWN.
HSNODE_CLUSTER and HSNODE_KEY are set, for 'hsnode checkpoint' and 'hsnode parents'.`

// A worker is one invocation of work.
type worker struct {
	*app
	*session
	program *program
	from    graph.Filter
	until   string
	jobs    int

	untilExisted bool // at the first contact
}

func (a *app) workCommand() *cobra.Command {
	w := &worker{app: a}
	command := &cobra.Command{
		Use:   "work [flags] -- CMD [ARG...]",
		Short: "Claim tasks and run a command on each",
		Long: `Claim tasks, run CMD on each, renew their leases, and report how they ended.

` + programHelp + `

CMD is stopped if its lease is lost. Outages of the cluster are ridden out:
--timeout bounds only the first contact. Ctrl-C or SIGTERM lets running commands
finish, and a second one kills them.`,
		Example: `  hsnode work -- ./do-task.sh
  hsnode work --queue '*' --until release -- sh -c 'echo "did $HSNODE_TASK"'`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("CMD is missing: name what to run on each task, as in 'hsnode work -- ./do-task.sh'")
			}
			return cmp.Or(upTo("-j", w.jobs, maxJobs), notEmpty(command, "queue", "graph", "until"))
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) (err error) {
			w.session = s
			if w.program, err = findProgram(args, a.stderr); err != nil {
				return err
			}
			return w.run(ctx)
		}),
	}
	filterFlags(command, &w.from)
	command.Flags().IntVarP(&w.jobs, "jobs", "j", runtime.GOMAXPROCS(0), "work `N` tasks at once")
	command.Flags().StringVar(&w.until, "until", "", "exit when `GRAPH` has ended, with 0 if it succeeded")
	command.Flags().SetInterspersed(false)
	return command
}

func (w *worker) run(ctx context.Context) error {
	// Any answer shows that a quorum is in reach and knows the key.
	_, err := w.graph(ctx, cmp.Or(w.until, "-"))
	if w.untilExisted = err == nil; err != nil && !errors.Is(err, graph.ErrNotFound) {
		return err
	}
	drain, kill, release := catchSignals(ctx)
	defer release()
	defer context.AfterFunc(drain, func() { w.stderr.say("Draining: running commands may finish. Interrupt again to kill them.") })()
	scratch, err := temporaryFolder("hsnode-work-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := w.program.prepare(scratch, cmp.Or(w.clusterFile, os.Getenv(clusterVariable)), cmp.Or(w.keyFile, os.Getenv(keyVariable))); err != nil {
		return err
	}
	// The killed commands' failures have a moment to be reported, so that their tasks need not sit out their leases.
	defer context.AfterFunc(kill, func() { time.AfterFunc(stopGrace, w.Close) })()
	go w.reportOutages(kill, w.stderr)

	if w.from.Queue == graph.AnyQueue {
		w.stderr.say("Working every queue, %s at a time.", count(w.jobs, "task"))
	} else {
		w.stderr.say("Working queue %q, %s at a time. --queue '*' works every queue.", w.from.Queue, count(w.jobs, "task"))
	}
	summary, err := w.work(drain, kill)
	switch {
	case kill.Err() != nil:
		return errors.New("interrupted twice: the running commands were killed")
	case summary == nil && drain.Err() != nil && w.until != "":
		return fmt.Errorf("interrupted before graph %s had ended", word(w.until))
	case summary == nil:
		return err
	}
	summary.Graph = w.short(summary.Graph)
	failures, err := w.failures(kill, summary)
	return cmp.Or(w.print(graphReport{summary}), verdict(summary, failures), err)
}

// work returns once ctx or the --until graph has ended, and the running commands too.
func (w *worker) work(ctx, kill context.Context) (summary *graph.Summary, err error) {
	claiming, stop := context.WithCancel(ctx)
	defer stop()
	group, claiming := errgroup.WithContext(claiming)
	// A command that still runs when its graph has ended has lost its lease.
	untilRuns, untilEnded := context.WithCancelCause(kill)
	defer untilEnded(nil)
	if w.until != "" {
		group.Go(func() (err error) {
			if summary, err = w.waitFor(claiming, w.until); err == nil {
				untilEnded(errors.New("its graph has ended"))
				stop()
			}
			return err
		})
	}
	handle := func(ctx context.Context, claim *client.Claim) ([]byte, error) {
		name, wanted := w.short(claim.Graph), kill
		if name == w.short(w.until) {
			wanted = untilRuns
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(wanted, func() { cancel(context.Cause(wanted)) })()
		return w.program.attempt(ctx, kill, name, claim)
	}
	group.Go(func() error {
		return w.Work(claiming, w.from.Queue, handle, client.OnlyGraph(w.from.Graph), client.Concurrency(w.jobs), client.Drain(math.MaxInt64),
			client.OnReport(func(claim *client.Claim, state graph.State, err error) {
				w.stderr.say("%s: %s", subject(w.short(claim.Graph), claim.Task), attemptText(claim, state, err))
			}))
	})
	err = group.Wait()
	return summary, err
}

// attemptText says how an attempt ended, from what [client.OnReport] tells.
func attemptText(claim *client.Claim, state graph.State, err error) string {
	switch {
	case err == nil:
		return string(state)
	case state == "":
		return fmt.Sprintf("attempt %d was given up: %s", claim.Attempt, harmless(err.Error()))
	case state.Done():
		return fmt.Sprintf("attempt %d failed for good: %q", claim.Attempt, err.Error())
	}
	return fmt.Sprintf("attempt %d failed, and another follows: %q", claim.Attempt, err.Error())
}

// waitFor returns a graph once it exists and has ended.
func (w *worker) waitFor(ctx context.Context, name string) (*graph.Summary, error) {
	for {
		summary, err := w.Wait(ctx, name, nil)
		if !errors.Is(err, graph.ErrNotFound) {
			return summary, err
		}
		if w.untilExisted {
			return nil, fmt.Errorf("graph %s was deleted before its end could be read", word(name))
		}
		w.stderr.say("Waiting for graph %s to be submitted.", word(name))
		for errors.Is(err, graph.ErrNotFound) && pause(ctx, lookEvery) {
			_, err = w.Peek(ctx, name)
		}
	}
}
