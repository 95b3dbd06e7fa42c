package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

// commitPerPart is what each part of a large graph adds to --timeout for the commit, in which validators check them all.
const commitPerPart = 5 * time.Second

func (a *app) submitCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "submit FILE",
		Short: "Commit a graph, all or nothing",
		Long: `Commit the graph in FILE, all or nothing. FILE "-" is standard input.

The file is WfCommons WfFormat, or JSON or YAML like this:

  name: release
  tasks:
    - {id: build, input: {target: linux}}
    - {id: deploy, after: [build], queue: ops}

"workers" and "readers", on the graph or on a task, list the other organisations
that may claim or read it.

Submitting the same graph again is no error. Another graph under that name is.
A large graph travels in parts, each of which has all of --timeout.`,
		Example: `  hsnode submit examples/release.json
  hsnode submit examples/release.json --name release-2.4.1`,
		Args: arguments("FILE"),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return notEmpty(command, "name")
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			file, err := readFile(a.stdin, args[0], graphfile.Read)
			if err != nil {
				return err
			}
			file.Name = cmp.Or(name, file.Name)
			submitted, err := s.submit(ctx, file.Spec(), a.stderr)
			if err != nil {
				return err
			}
			return a.print(submitReport{submitted})
		}),
	}
	command.Flags().StringVar(&name, "name", "", "call the graph `NAME`, whatever the file says")
	return command
}

// readFile reads the file at path, or stdin if that is "-".
func readFile[T any](stdin io.Reader, path string, read func(r io.Reader, name string) (T, error)) (none T, _ error) {
	if path == "-" {
		return read(stdin, "stdin")
	}
	file, err := os.Open(path)
	if err != nil {
		return none, fmt.Errorf("cannot read the file: %w", err)
	}
	defer file.Close()
	return read(file, path)
}

func (s *session) submit(ctx context.Context, spec graph.Spec, progress *console) (*graph.Submitted, error) {
	defer progress.setFooter("")
	submitted, err := askInSteps(ctx, s, func(ctx context.Context, allow func(time.Duration)) (*graph.Submitted, error) {
		return s.SubmitSpec(ctx, spec, client.OnProgress(func(arrived, parts int) {
			if arrived < parts {
				allow(s.timeout)
			} else {
				allow(max(s.timeout, s.timeout+time.Duration(parts)*commitPerPart)) // the sum may overflow
			}
			showUpload(progress, len(spec.Tasks), arrived, parts)
		}))
	})
	if err == nil {
		submitted.Graph = s.short(submitted.Graph)
	}
	return submitted, err
}

func (a *app) addCommand() *cobra.Command {
	var revision uint64
	command := &cobra.Command{
		Use:   "add GRAPH FILE",
		Short: "Add tasks to a running graph, all or none",
		Long: `Add the tasks in FILE to a running graph, all or none. FILE is a graph file whose
tasks may also come after tasks of GRAPH, and "-" is standard input.
Adding the same tasks again changes nothing.`,
		Example: `  echo '{"tasks": [{"id": "notify", "after": ["sign"]}]}' | hsnode add release -
  hsnode add release more.json --if-revision 1`,
		Args: arguments("GRAPH", "FILE"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			tasks, err := readFile(a.stdin, args[1], graphfile.ReadTasks)
			if err != nil {
				return err
			}
			return a.revise(ctx, s, "added", func(ctx context.Context) (*graph.Revised, error) { return s.Add(ctx, args[0], revision, tasks...) })
		}),
	}
	return withRevision(&revision, command)
}

func (a *app) rerunCommand() *cobra.Command {
	var revision uint64
	return withRevision(&revision, &cobra.Command{
		Use:   "rerun GRAPH",
		Short: "Run a failed or cancelled graph again, keeping what succeeded",
		Long: `Run a failed or cancelled graph again, from the tasks that did not succeed.
With --if-revision, repeating the command changes nothing.`,
		Example: `  hsnode rerun release`,
		Args:    arguments("GRAPH"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			if revision == 0 { // without one, a retry of ours could run the graph twice
				summary, err := s.graph(ctx, args[0])
				if err != nil {
					return err
				}
				revision = summary.Revision
			}
			return a.revise(ctx, s, "reset", func(ctx context.Context) (*graph.Revised, error) { return s.Rerun(ctx, args[0], revision) })
		}),
	})
}

func withRevision(revision *uint64, command *cobra.Command) *cobra.Command {
	command.Flags().Uint64Var(revision, "if-revision", 0, "only if the graph is at revision `N`, which 'hsnode get' shows")
	command.PreRunE = func(command *cobra.Command, _ []string) error { return fromOne(command, "if-revision", *revision) }
	return command
}

func (a *app) revise(ctx context.Context, s *session, verb string, change func(context.Context) (*graph.Revised, error)) error {
	revised, err := ask(ctx, s, change)
	if err != nil {
		return err
	}
	revised.Graph = s.short(revised.Graph)
	return a.print(revisedReport{revised, verb})
}
