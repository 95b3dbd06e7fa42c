package page

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/dag"
)

// A graph beyond these is shown as its counts and lists of its tasks.
const (
	maxTasks = 20_000
	maxEdges = 100_000
)

// listed is how many graphs or tasks a list shows.
const listed = 100

// graphs takes how the names start, which with "ORG/" in front means the graphs that ORG shares.
func (p *Page) graphs(ctx context.Context, query url.Values) (any, error) {
	filter := graph.GraphFilter{Prefix: query.Get("prefix")}
	if org, prefix, found := strings.Cut(filter.Prefix, "/"); found {
		filter = graph.GraphFilter{Org: org, Prefix: prefix}
	}
	return p.client.PeekGraphs(ctx, filter, "", listed)
}

func (p *Page) tasks(ctx context.Context, query url.Values) (any, error) {
	return p.client.PeekTasks(ctx, query.Get("graph"), graph.TaskFilter{State: graph.State(query.Get("state"))}, "", listed)
}

// A drawingView's summary is older than its states, so the events after its cursor bring those up to date.
type drawingView struct {
	Summary  *graph.Summary `json:"summary"`
	MaxTasks int            `json:"max_tasks"`
	MaxEdges int            `json:"max_edges"`
	// These are missing beyond the limits.
	Drawing *dag.Drawing  `json:"drawing,omitempty"`
	IDs     []string      `json:"ids,omitempty"`
	States  []graph.State `json:"states,omitempty"`
}

func (p *Page) drawing(ctx context.Context, query url.Values) (any, error) {
	summary, err := p.client.Peek(ctx, query.Get("graph"))
	if err != nil {
		return nil, err
	}
	v := drawingView{Summary: summary, MaxTasks: maxTasks, MaxEdges: maxEdges}
	if !drawn(summary) {
		return v, nil
	}
	tasks, err := p.client.PeekOutline(ctx, query.Get("graph"), maxTasks+maxEdges)
	if err != nil {
		return nil, err
	}
	if len(tasks) < summary.Tasks {
		return nil, errors.New("the validator that was asked is behind")
	}
	v.Drawing = dag.Lay(tasks)
	for _, t := range tasks {
		v.IDs, v.States = append(v.IDs, t.Task), append(v.States, t.State)
	}
	return v, nil
}

func drawn(s *graph.Summary) bool { return s.Tasks <= maxTasks && s.Edges <= maxEdges }

type changesView struct {
	Summary *graph.Summary `json:"summary"`
	// Redraw says that the graph has grown, or is another of that name.
	Redraw bool          `json:"redraw"`
	Events []graph.Event `json:"events"`
}

// changes takes the revision of the caller's drawing, and the cursor up to which it knows the events.
func (p *Page) changes(ctx context.Context, query url.Values) (any, error) {
	name, cursor := query.Get("graph"), graph.Cursor(query.Get("cursor"))
	summary, err := p.client.Peek(ctx, name)
	if err != nil {
		return nil, err
	}
	revision, _ := strconv.ParseUint(query.Get("revision"), 10, 64) // no drawing has revision zero
	v := changesView{summary, summary.Revision > revision || !summary.Cursor.SameGraph(cursor), []graph.Event{}}
	if v.Redraw || summary.Cursor == cursor || !drawn(summary) {
		return v, nil
	}
	page, err := p.client.PeekEvents(ctx, name, cursor)
	if errors.Is(err, graph.ErrInvalid) { // this validator is behind the one that gave the cursor
		return v, nil
	}
	if err != nil {
		return nil, err
	}
	v.Events = page.Events
	return v, nil
}
