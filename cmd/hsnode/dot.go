package main

import (
	"context"
	"fmt"
	"io"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/dag"
)

func (a *app) printDOT(ctx context.Context, s *session, name string) error {
	tasks, err := ask(ctx, s, func(ctx context.Context) ([]graph.Vertex, error) { return s.Outline(ctx, name) })
	if err != nil {
		return err
	}
	_, err = io.WriteString(a.stdout, dag.DOT(s.short(name), tasks))
	return err
}

type outlineReport struct{ *graph.Outline }

func (r outlineReport) String() string {
	return table("no tasks", "TASK\tSTATE\tPARENTS, BY POSITION", r.Entries, func(v graph.Vertex) string {
		return fmt.Sprintf("%s\t%s\t%v", word(v.Task), v.State, v.Parents)
	})
}
