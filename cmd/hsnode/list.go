package main

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/registry"
)

// paging says which part of a list to show.
type paging struct {
	after string
	limit int
	all   bool
}

func (p *paging) addFlags(command *cobra.Command) {
	command.Flags().IntVar(&p.limit, "limit", 100, "show up to `N`")
	command.Flags().StringVar(&p.after, "after", "", "go on from the `CURSOR` that the last page gave")
	command.Flags().BoolVar(&p.all, "all", false, "show all, however many")
}

func (p *paging) check(command *cobra.Command) error {
	// A loop that passes on the last page's empty cursor must not start again.
	err := cmp.Or(upTo("--limit", p.limit, math.MaxInt32), notEmpty(command, "after"))
	if p.all {
		err = cmp.Or(err, without(command, "--all", "limit"))
	}
	return err
}

// gather reads pages, any of which may be short, until it has what p asks for. Each has all of --timeout.
func gather[T any](ctx context.Context, s *session, p paging,
	read func(ctx context.Context, after string, limit int) (entries []T, next string, err error),
) (entries []T, next string, err error) {
	if p.all {
		p.limit = math.MaxInt
	}
	for entries = []T{}; ; p.after = next {
		page, err := ask(ctx, s, func(ctx context.Context) (page []T, err error) {
			page, next, err = read(ctx, p.after, min(p.limit-len(entries), graph.MaxPage, registry.MaxPage))
			return page, err
		})
		if entries = append(entries, page...); err != nil || next == "" || len(entries) >= p.limit {
			return entries, next, err
		}
	}
}

// printPage prints part of a list, and says how to get the rest.
func (a *app) printPage(r report, next string) error {
	err := a.print(r)
	if next != "" && !a.json {
		a.stderr.say("More may follow: add --after %s, or --all.", harmless(shellWord(next)))
	}
	return err
}

func (a *app) listCommand() *cobra.Command {
	var (
		page   paging
		state  string
		graphs graph.GraphFilter
		tasks  graph.TaskFilter
	)
	command := &cobra.Command{
		Use:   "list [GRAPH]",
		Short: "List graphs, or a graph's tasks",
		Long: `List your organisation's graphs by name, or a graph's tasks in the order of their
submission. Each page is read through the log.`,
		Example: `  hsnode list --state running
  hsnode list --org org1 --prefix nightly-
  hsnode list release --state failed --all --json`,
		Args: arguments("[GRAPH]"),
		PreRunE: func(command *cobra.Command, args []string) error {
			states, misplaced := graphStates, without(command, "a list of graphs", "queue")
			if len(args) > 0 {
				states, misplaced = taskStates, without(command, "a list of tasks", "org", "prefix")
			}
			if state != "" && !slices.Contains(states, graph.State(state)) {
				return usagef("--state is %q: it must be one of %v", state, states)
			}
			graphs.State, tasks.State = graph.State(state), graph.State(state)
			return cmp.Or(misplaced, page.check(command), notEmpty(command, "state", "org", "queue"))
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			if len(args) == 0 {
				found, next, err := s.graphs(ctx, graphs, page)
				if err != nil {
					return err
				}
				return a.printPage(graphsReport{&graph.GraphList{Graphs: found, Next: graph.Cursor(next)}}, next)
			}
			found, next, err := s.tasks(ctx, args[0], tasks, page)
			if err != nil {
				return err
			}
			return a.printPage(tasksReport{&graph.TaskList{Tasks: found, Next: graph.Cursor(next)}}, next)
		}),
	}
	command.Flags().StringVar(&state, "state", "", "only those in `STATE`")
	command.Flags().StringVar(&graphs.Prefix, "prefix", "", "only graphs whose names start with `TEXT`")
	command.Flags().StringVar(&graphs.Org, "org", "", "the graphs that `ORG` shares with your organisation")
	command.Flags().StringVar(&tasks.Queue, "queue", "", "only the tasks of `QUEUE`")
	page.addFlags(command)
	return command
}

func (s *session) graphs(ctx context.Context, filter graph.GraphFilter, p paging) ([]graph.Summary, string, error) {
	return gather(ctx, s, p, func(ctx context.Context, after string, limit int) ([]graph.Summary, string, error) {
		page, err := s.ListGraphs(ctx, filter, graph.Cursor(after), limit)
		if err != nil {
			return nil, "", err
		}
		for i := range page.Graphs {
			page.Graphs[i].Graph = s.short(page.Graphs[i].Graph)
		}
		return page.Graphs, string(page.Next), nil
	})
}

func (s *session) tasks(ctx context.Context, name string, filter graph.TaskFilter, p paging) ([]graph.TaskEntry, string, error) {
	return gather(ctx, s, p, func(ctx context.Context, after string, limit int) ([]graph.TaskEntry, string, error) {
		page, err := s.ListTasks(ctx, name, filter, graph.Cursor(after), limit)
		if err != nil {
			return nil, "", err
		}
		return page.Tasks, string(page.Next), nil
	})
}

func (a *app) usageCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "usage",
		Short:   "Show how much of its quota your organisation uses",
		Long:    `Show how many bytes your organisation's graphs take, of limits.org_bytes in the cluster file.`,
		Example: `  hsnode usage --json`,
		Args:    arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			usage, err := ask(ctx, s, s.Usage)
			if err != nil {
				return err
			}
			return a.print(usageReport{usage})
		}),
	}
}
