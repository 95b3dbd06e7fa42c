package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

// runWorkflow submits a graph, and then claims all that is ready and completes it, until no task is left.
func runWorkflow(ctx context.Context, c *client.Client, name string, tasks []graph.Task) (int, error) {
	if err := submit(ctx, c, name, tasks, false); err != nil {
		return 0, err
	}
	for left := len(tasks); left > 0; {
		claims, err := c.Claim(ctx, graph.Filter{Queue: graph.AnyQueue, Graph: name}, graph.MaxClaim)
		if err != nil {
			return 0, err
		}
		if len(claims) == 0 {
			return 0, fmt.Errorf("%d tasks of a graph of %d never became ready", left, len(tasks))
		}
		completions := make([]client.Completion, len(claims))
		for i, claim := range claims {
			completions[i] = client.Completion{Graph: claim.Graph, Task: claim.Task, Token: claim.Token}
		}
		done, errs := c.CompleteAll(ctx, completions...)
		if err := cmp.Or(errs...); err != nil {
			return 0, err
		}
		if i := slices.IndexFunc(done, func(t *graph.Transition) bool { return t.State != graph.Succeeded }); i >= 0 {
			return 0, fmt.Errorf("a completion was answered with %+v", *done[i])
		}
		left -= len(claims)
	}
	return len(tasks), nil
}

// A selection is a pattern for the names of workflows.
type selection string

const (
	allWorkflows selection = "*.json"
	montageAlone selection = "*montage*.json"
)

func (s selection) has(name string) bool {
	matched, _ := filepath.Match(string(s), strings.ToLower(name)) // both patterns are well formed
	return matched
}

// shapes reads the selected graphs of a folder. If none is given and the usual one is absent, it generates them.
func (s selection) shapes(ctx context.Context, dir string, say func(string)) (shapes [][]graph.Task, err error) {
	if dir == "" {
		if dir = usualWorkflows(ctx); dir == "" {
			say("using generated workflows; --from names a folder of real ones")
			return s.generate(), nil
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder of workflows: %w", err)
	}
	for _, entry := range entries {
		if !s.has(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if file, err := graphfile.Read(bytes.NewReader(text), entry.Name()); err != nil {
			say(fmt.Sprintf("leaving out %v", err))
		} else {
			shapes = append(shapes, file.Tasks)
		}
	}
	if len(shapes) == 0 {
		return nil, fmt.Errorf("%q holds no valid graph named like %s: choose another folder, or other cases with --case", dir, s)
	}
	say(fmt.Sprintf("workflows read from %q: %d", dir, len(shapes)))
	return shapes, nil
}

// usualWorkflows returns the folder of workflows beside the repository, or "".
func usualWorkflows(ctx context.Context) string {
	root, err := repoRoot(ctx)
	if err != nil {
		return ""
	}
	dir := filepath.Join(root, "..", "shared", "workflows")
	if _, err := os.Stat(dir); err != nil {
		return ""
	}
	return dir
}

// generated are the widths of the layers of graphs that stand in for real workflows.
var generated = []struct {
	name   string
	layers []int
}{
	{"montage.json", []int{108, 1890, 3, 3, 108, 3, 3, 4}},
	{"scatter.json", []int{2, 1000, 2}},
	{"join.json", []int{1100, 1}},
	{"pipeline.json", []int{15, 20, 20, 20, 60, 20, 20, 10, 10, 1}},
	{"small.json", []int{4, 3, 2, 1, 1}},
}

func (s selection) generate() (shapes [][]graph.Task) {
	for _, g := range generated {
		if s.has(g.name) {
			shapes = append(shapes, layered(g.layers))
		}
	}
	return shapes
}

// layered returns a graph in which each task waits for its share of the layer above, and for one more.
func layered(widths []int) (tasks []graph.Task) {
	var above []graph.Task
	for _, width := range widths {
		first := len(tasks)
		for i, input := range (trial.Plan{Commands: width}).Payloads() {
			task := graph.Task{ID: taskID(len(tasks)), Input: input}
			share := i * len(above) / width
			for k := range min(len(above), len(above)/width+2) {
				task.After = append(task.After, above[(share+k)%len(above)].ID)
			}
			tasks = append(tasks, task)
		}
		above = tasks[first:]
	}
	return tasks
}
