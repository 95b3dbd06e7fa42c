package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/graph"
)

func (a *app) watchCommand() *cobra.Command {
	var from string
	command := &cobra.Command{
		Use:   "watch GRAPH",
		Short: "Print a graph's events, one a line, until it ends",
		Long: `Print a graph's events in order and without gaps, one a line, from its start or
after --from. Any event's cursor resumes the watch, on any validator. In JSON, an
event of the graph itself has an empty task.

It exits 0 once it has shown the graph's end, however that ended. Outages are
ridden out: --timeout bounds only the first contact. The events are one validator's
word, and the end is confirmed through the log. If the graph is deleted before
all its events are shown, the watch says so and exits 1.`,
		Example: `  hsnode watch release
  hsnode watch release --json --from "$(tail -n 1 seen.jsonl | jq -r .cursor)" >> seen.jsonl`,
		Args: arguments("GRAPH"),
		RunE: a.dialled(func(ctx context.Context, s *session, args []string) error {
			// With a cursor, the watch can tell a graph that was deleted from one that never was.
			_, err := s.graph(ctx, args[0])
			if _, refused := errors.AsType[*graph.Error](err); err != nil && (from == "" || !refused) {
				return err
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go s.reportOutages(ctx, a.stderr)
			for event, err := range s.Watch(ctx, args[0], graph.Cursor(from)) {
				if err == nil {
					err = a.print(eventReport{event})
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
	command.Flags().StringVar(&from, "from", "", "start after the event with this `CURSOR`")
	return command
}
