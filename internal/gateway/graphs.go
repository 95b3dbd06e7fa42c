package gateway

import (
	"bytes"
	"cmp"
	"context"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

// bodyName stands for a file's name. graphfile gives it to a graph that has none of its own.
const bodyName = "(request body)"

type submitCall struct {
	Name string `json:"name"`
	inputs
	upload

	spec graph.Spec
}

func (c *submitCall) check() error {
	if err := c.upload.check(); err != nil {
		return err
	}
	file, err := graphfile.Read(bytes.NewReader(c.File), bodyName)
	if err != nil {
		return describeOr(codeBadRequest, err)
	}
	if c.Name == "" && file.Name == bodyName {
		return badRequest(`the graph has no name: give it one with ?name=NAME`)
	}
	file.Name = cmp.Or(c.Name, file.Name)
	c.spec = file.Spec()
	return c.decode(c.spec.Tasks)
}

func (c *submitCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.SubmitSpec(ctx, c.spec)
}

// A revisionRef names a graph, at one revision unless that is zero.
type revisionRef struct {
	graphRef
	IfRevision uint64 `json:"if_revision"`
}

type addCall struct {
	revisionRef
	inputs
	upload

	tasks []graph.Task
}

func (c *addCall) check() (err error) {
	if err = cmp.Or(c.revisionRef.check(), c.upload.check()); err == nil {
		c.tasks, err = c.readTasks(c.File, bodyName)
	}
	return err
}

func (c *addCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Add(ctx, c.Graph, c.IfRevision, c.tasks...)
}

type rerunCall struct{ revisionRef }

func (c *rerunCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Rerun(ctx, c.Graph, c.IfRevision)
}

// A subjectRef names a task, or a whole graph.
type subjectRef struct {
	graphRef
	Task optionalTask `json:"task"`
}

type cancelCall struct{ subjectRef }

func (c *cancelCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Cancel(ctx, c.Graph, string(c.Task))
}

type deleteCall struct{ graphRef }

func (c *deleteCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Delete(ctx, c.Graph)
}
