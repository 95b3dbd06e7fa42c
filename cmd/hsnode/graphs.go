package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/graph"
)

func (a *app) getCommand() *cobra.Command {
	var dot bool
	command := &cobra.Command{
		Use:   "get GRAPH [TASK]",
		Short: "Show a graph or a task, and what a waiting task waits for",
		Long: `Show a graph or a task, and what a waiting task waits for.
The read goes through the log, so it sees every write that has been acknowledged.`,
		Example: `  hsnode get release
  hsnode get release sign --json
  hsnode get release --dot | dot -Tsvg > release.svg`,
		Args: arguments("GRAPH", "[TASK]"),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if dot && (len(args) > 1 || a.json) {
				return usagef("--dot prints a whole graph for Graphviz: leave out TASK and --json")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			if dot {
				return a.printDOT(ctx, s, args[0])
			}
			if len(args) == 1 {
				summary, err := s.graph(ctx, args[0])
				if err != nil {
					return err
				}
				return a.print(graphReport{summary})
			}
			info, err := s.task(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.print(newTaskReport(info))
		}),
	}
	command.Flags().BoolVar(&dot, "dot", false, "print the graph's tasks, states and edges for Graphviz")
	return command
}

func (s *session) graph(ctx context.Context, name string) (*graph.Summary, error) {
	summary, err := ask(ctx, s, func(ctx context.Context) (*graph.Summary, error) { return s.Graph(ctx, name) })
	if err == nil {
		summary.Graph = s.short(summary.Graph)
	}
	return summary, err
}

func (s *session) task(ctx context.Context, name, task string) (*graph.TaskInfo, error) {
	info, err := ask(ctx, s, func(ctx context.Context) (*graph.TaskInfo, error) { return s.Task(ctx, name, task) })
	if err == nil {
		info.Graph = s.short(info.Graph)
	}
	return info, err
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel GRAPH [TASK]",
		Short: "Cancel a graph, or one task",
		Long: `Cancel every task of a graph that has not ended, or one task.
What has ended stays as it is. A worker stops at its next renewal.`,
		Example: `  hsnode cancel release
  hsnode cancel release load-test`,
		Args: arguments("GRAPH", "[TASK]"),
		RunE: a.transition(func(ctx context.Context, s *session, args []string) (*graph.Transition, error) {
			return s.Cancel(ctx, args[0], optional(args, 1))
		}),
	}
}

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete GRAPH",
		Short: "Delete a graph that has ended, and give its quota back",
		Long: `Delete a graph that has ended, with its results and events, without waiting for
the cluster's retention to do so. Its quota is given back, and its name is free.
A graph that is running must be cancelled first. One that is not there is no error.`,
		Example: `  hsnode delete release`,
		Args:    arguments("GRAPH"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			deletion, err := ask(ctx, s, func(ctx context.Context) (*graph.Deletion, error) { return s.Delete(ctx, args[0]) })
			if err != nil {
				return err
			}
			deletion.Graph = s.short(deletion.Graph)
			return a.print(deletionReport{deletion})
		}),
	}
}

type deletionReport struct{ *graph.Deletion }

func (r deletionReport) String() string {
	if r.Deleted {
		return subject(r.Graph, "") + ": deleted"
	}
	return subject(r.Graph, "") + ": not there, so nothing was deleted"
}

// transition turns one change of state into cobra's RunE.
func (a *app) transition(change func(context.Context, *session, []string) (*graph.Transition, error)) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, s *session, args []string) error {
		return a.change(ctx, s, func(ctx context.Context) (*graph.Transition, error) { return change(ctx, s, args) })
	})
}

// change makes one change of state, and prints it.
func (a *app) change(ctx context.Context, s *session, call func(context.Context) (*graph.Transition, error)) error {
	t, err := ask(ctx, s, call)
	if err != nil {
		return err
	}
	t.Graph = s.short(t.Graph)
	return a.print(transitionReport{t})
}

// A failure is a task that failed for good.
type failure struct {
	Task   string `json:"task"`
	Reason string `json:"reason"`
}

// failures reads why the tasks that a summary lists have failed.
func (s *session) failures(ctx context.Context, summary *graph.Summary) ([]failure, error) {
	var failures []failure
	for _, task := range summary.Failed {
		info, err := s.task(ctx, summary.Graph, task)
		if err != nil {
			return nil, err
		}
		failures = append(failures, failure{task, info.Reason})
	}
	return failures, nil
}

// verdict returns nil if a graph has succeeded, and otherwise an error that names the failed tasks and why.
func verdict(summary *graph.Summary, failures []failure) error {
	if summary.State == graph.Succeeded {
		return nil
	}
	list := ""
	for _, f := range failures {
		list += fmt.Sprintf("\n  task %s failed: %q", word(f.Task), f.Reason)
	}
	if more := summary.Counts[graph.Failed] - len(failures); more > 0 {
		list += fmt.Sprintf("\n  and %s more", grouped(more))
	}
	return fmt.Errorf("graph %s did not succeed: %s%s", word(summary.Graph), countsText(summary.Counts), list)
}
