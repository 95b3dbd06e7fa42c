package gateway

import (
	"cmp"
	"context"
	"strconv"

	"github.com/hotgraph/hotgraph/graph"
)

type graphCall struct {
	graphRef
	poll
	Local bool `json:"local"`
}

func (c *graphCall) check() error {
	if c.Local && c.Wait > 0 {
		return badRequest(`"local" does not go with "wait", whose answer is read through the log`)
	}
	return cmp.Or(c.graphRef.check(), c.poll.check())
}

func (c *graphCall) run(ctx context.Context, s scope) (any, error) {
	if c.Local {
		return s.client.Peek(ctx, c.Graph)
	}
	if c.Wait > 0 {
		if summary, err := s.client.Wait(s.waiting, c.Graph, nil); s.waiting.Err() == nil {
			return summary, err
		}
	}
	return s.client.Graph(ctx, c.Graph)
}

type graphsCall struct {
	Org    string      `json:"org"`
	Prefix string      `json:"prefix"`
	State  graph.State `json:"state"`
	paging
}

func (c *graphsCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.ListGraphs(ctx, graph.GraphFilter{Org: c.Org, Prefix: c.Prefix, State: c.State}, graph.Cursor(c.After), c.size())
}

type taskCall struct{ taskRef }

// Views shadow a field of bytes with its text, or else its base64.
type taskView struct {
	*graph.TaskInfo
	Result       *string `json:"result,omitempty"`
	ResultBase64 []byte  `json:"result_base64,omitempty"`
}

func viewTask(info *graph.TaskInfo) taskView {
	v := taskView{TaskInfo: info}
	if info.State == graph.Succeeded {
		v.Result, v.ResultBase64 = textOrBinary(info.Result)
	}
	return v
}

func (c *taskCall) run(ctx context.Context, s scope) (any, error) {
	info, err := s.client.Task(ctx, c.Graph, c.Task)
	if err != nil {
		return nil, err
	}
	return viewTask(info), nil
}

type tasksCall struct {
	graphRef
	State graph.State `json:"state"`
	Queue string      `json:"queue"`
	paging
}

func (c *tasksCall) check() error { return cmp.Or(c.graphRef.check(), c.paging.check()) }

func (c *tasksCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.ListTasks(ctx, c.Graph, graph.TaskFilter{State: c.State, Queue: c.Queue}, graph.Cursor(c.After), c.size())
}

// parentsPageBytes is the size of results at which a page of parents is full.
const parentsPageBytes = 16 << 20

// A parentsCall's cursor is the number of parents before the page.
type parentsCall struct {
	taskRef
	paging

	skip int
}

func (c *parentsCall) check() error {
	skip, err := strconv.ParseUint(cmp.Or(c.After, "0"), 10, 31)
	if err != nil {
		return badRequest(`"after" is %q: it must be the last page's "next"`, c.After)
	}
	c.skip = int(skip)
	return cmp.Or(c.taskRef.check(), c.paging.check())
}

type parentsView struct {
	Parents []parentView `json:"parents"`
	Next    string       `json:"next,omitempty"`
}

type parentView struct {
	graph.Parent
	Result       *string `json:"result,omitempty"`
	ResultBase64 []byte  `json:"result_base64,omitempty"`
}

func viewParent(parent graph.Parent) parentView {
	v := parentView{Parent: parent}
	if parent.State == graph.Succeeded {
		v.Result, v.ResultBase64 = textOrBinary(parent.Result)
	}
	return v
}

func (c *parentsCall) run(ctx context.Context, s scope) (any, error) {
	page, seen, size := parentsView{Parents: []parentView{}}, 0, 0
	for parent, err := range s.client.Parents(ctx, c.Graph, c.Task) {
		if err != nil {
			return nil, err
		}
		if len(page.Parents) == c.size() || size >= parentsPageBytes {
			page.Next = strconv.Itoa(seen)
			break
		}
		if seen++; seen > c.skip {
			page.Parents, size = append(page.Parents, viewParent(parent)), size+len(parent.Result)
		}
	}
	return page, nil
}

type usageCall struct{ noArguments }

func (*usageCall) run(ctx context.Context, s scope) (any, error) { return s.client.Usage(ctx) }
