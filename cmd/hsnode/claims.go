package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

func (a *app) claimCommand() *cobra.Command {
	var (
		from  graph.Filter
		limit int
		wait  time.Duration
	)
	command := &cobra.Command{
		Use:   "claim",
		Short: "Take ready tasks, each with a token and a lease",
		Long: `Take ready tasks. Getting none is no error.

Each comes with a token, which complete, fail and renew need, and is yours until
its lease runs out. 'hsnode work' does all of this in a loop.`,
		Example: `  hsnode claim
  hsnode claim --queue ops --max 10 --wait 1m --json`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			if wait < 0 {
				return usagef("--wait is %v: it must not be negative", wait)
			}
			return cmp.Or(upTo("--max", limit, graph.MaxClaim), notEmpty(command, "queue", "graph"))
		},
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			claims, err := s.claim(ctx, from, limit, wait)
			if err != nil {
				return err
			}
			shown := make([]graph.Claim, len(claims))
			for i, claim := range claims {
				shown[i] = claim.Claim
				shown[i].Graph = s.short(claim.Graph)
			}
			return a.print(newClaimsReport(shown))
		}),
	}
	filterFlags(command, &from)
	command.Flags().IntVar(&limit, "max", 1, "take up to `N` tasks")
	command.Flags().DurationVar(&wait, "wait", 0, "wait this long for a task to become ready")
	return command
}

func filterFlags(command *cobra.Command, from *graph.Filter) {
	command.Flags().StringVar(&from.Queue, "queue", graph.DefaultQueue, "take tasks from `QUEUE`, or from all with '*'; another organisation's is ORG/QUEUE")
	command.Flags().StringVar(&from.Graph, "graph", "", "take only the tasks of `GRAPH`")
}

// claim ends a wait with one more claim, so that "none" is a quorum's word and never an outage.
func (s *session) claim(ctx context.Context, from graph.Filter, limit int, wait time.Duration) ([]client.Claim, error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		claims, err := ask(ctx, s, func(ctx context.Context) ([]client.Claim, error) { return s.Claim(ctx, from, limit) })
		if err != nil || len(claims) > 0 || waiting.Err() != nil {
			return claims, err
		}
		if err := s.Await(waiting, from); err != nil && waiting.Err() == nil {
			return nil, err
		}
	}
}

// withToken makes a command act on a claimed task. The flags that it names must not be empty.
func withToken(token *uint64, command *cobra.Command, filled ...string) *cobra.Command {
	command.Use += " GRAPH TASK --token TOKEN"
	command.Args = arguments("GRAPH", "TASK")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		return cmp.Or(need(command, "token", "give the one that 'hsnode claim' printed"), notEmpty(command, filled...))
	}
	command.Flags().Uint64Var(token, "token", 0, "the claim's `TOKEN`")
	return command
}

func (a *app) completeCommand() *cobra.Command {
	var token uint64
	var result, spawn string
	command := withToken(&token, &cobra.Command{
		Use:   "complete",
		Short: "End a claimed task with success",
		Long: `End a claimed task with success, which releases the tasks that wait for it.
Repeated with the same token it changes nothing: the first result stands.

--spawn adds the tasks of a graph file in the same commit. Whatever waits for this
task waits for them too. If they are refused, the task is not completed.`,
		Example: `  hsnode complete release checkout --token 1 --result 9fceb02
  hsnode complete release plan --token 2 --spawn shards.json`,
		RunE: a.connected(func(ctx context.Context, s *session, args []string) (err error) {
			var tasks []graph.Task
			if spawn != "" {
				if tasks, err = readFile(a.stdin, spawn, graphfile.ReadTasks); err != nil {
					return err
				}
			}
			return a.change(ctx, s, func(ctx context.Context) (*graph.Transition, error) {
				if len(tasks) == 0 {
					return s.Complete(ctx, args[0], args[1], token, []byte(result))
				}
				return s.Spawn(ctx, args[0], args[1], token, []byte(result), tasks...)
			})
		}),
	}, "spawn")
	command.Flags().StringVar(&result, "result", "", "the task's result, as `TEXT`")
	command.Flags().StringVar(&spawn, "spawn", "", "add the tasks in `FILE`, or on standard input with -")
	return command
}

func (a *app) failCommand() *cobra.Command {
	var (
		token     uint64
		reason    string
		permanent bool
	)
	command := withToken(&token, &cobra.Command{
		Use:   "fail",
		Short: "End an attempt at a claimed task with failure",
		Long: `End an attempt at a claimed task with failure. While the task has attempts
left, it is blocked for a moment and then ready again.`,
		Example: `  hsnode fail release checkout --token 1 --reason 'no such tag' --permanent`,
		RunE: a.transition(func(ctx context.Context, s *session, args []string) (*graph.Transition, error) {
			cause := errors.New(reason)
			if permanent {
				cause = client.Permanent(cause)
			}
			return s.Fail(ctx, args[0], args[1], token, cause)
		}),
	})
	command.Flags().StringVar(&reason, "reason", "", "why it failed, as `TEXT`")
	command.Flags().BoolVar(&permanent, "permanent", false, "do not try the task again")
	return command
}

func (a *app) renewCommand() *cobra.Command {
	var token uint64
	return withToken(&token, &cobra.Command{
		Use:   "renew",
		Short: "Start a claimed task's lease afresh",
		Long: `Start a claimed task's lease afresh. If that is refused, with exit status 1,
the task is no longer yours: stop work on it.`,
		Example: `  hsnode renew release checkout --token 1`,
		RunE: a.transition(func(ctx context.Context, s *session, args []string) (*graph.Transition, error) {
			return s.Renew(ctx, args[0], args[1], token)
		}),
	})
}

func (a *app) checkpointCommand() *cobra.Command {
	var token uint64
	var text string
	command := withToken(&token, &cobra.Command{
		Use:   "checkpoint",
		Short: "Save a claimed task's progress for its later attempts",
		Long: `Save --data, or else standard input, as a claimed task's checkpoint: up to 64 KiB.
It replaces the last one, and later attempts get it with their claims.`,
		Example: `  hsnode checkpoint "$HSNODE_GRAPH" "$HSNODE_TASK" --token "$HSNODE_TOKEN" --data 'row 5000'
  hsnode checkpoint release load-test --token 7 < state.bin`,
	})
	command.Flags().StringVar(&text, "data", "", "the checkpoint, as `TEXT`")
	command.RunE = a.connected(func(ctx context.Context, s *session, args []string) (err error) {
		data := []byte(text)
		if !command.Flag("data").Changed {
			if data, err = io.ReadAll(io.LimitReader(a.stdin, graph.MaxCheckpoint+1)); err != nil {
				return err
			}
		}
		if len(data) > graph.MaxCheckpoint {
			return fmt.Errorf("the checkpoint is over the limit of %d bytes: store it elsewhere, and save where", graph.MaxCheckpoint)
		}
		return a.change(ctx, s, func(ctx context.Context) (*graph.Transition, error) {
			return s.Checkpoint(ctx, args[0], args[1], token, data)
		})
	})
	return command
}

func (a *app) parentsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "parents GRAPH TASK",
		Short: "Show the tasks that a task waits for, with their results",
		Long:  `Show the tasks that a task waits for, each followed by those it spawned, with their results.`,
		Example: `  hsnode parents release sign
  hsnode parents "$HSNODE_GRAPH" "$HSNODE_TASK" --json | jq -r '.parents[].result'`,
		Args: arguments("GRAPH", "TASK"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			parents, err := askInSteps(ctx, s, func(ctx context.Context, allow func(time.Duration)) (parents []graph.Parent, _ error) {
				allow(s.timeout)
				for parent, err := range s.Parents(ctx, args[0], args[1]) {
					if err != nil {
						return nil, err
					}
					parents = append(parents, parent)
					allow(s.timeout)
				}
				return parents, nil
			})
			if err != nil {
				return err
			}
			return a.print(newParentsReport(&graph.Parents{Parents: parents}))
		}),
	}
}
