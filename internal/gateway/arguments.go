package gateway

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

const usualPage = 1000

// A duration is written with its unit, as in graph files.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return badRequest(`%q is no duration: write it with its unit, as in "30s"`, text)
	}
	*d = duration(parsed)
	return nil
}

// An optionalTask is left out to mean the whole graph. So an unset variable, sent as "" or null, is refused.
type optionalTask string

func (t *optionalTask) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil || *t == "" {
		return badRequest(`"task" must be a task's id: leave it out to mean the whole graph`)
	}
	return nil
}

// need refuses an argument that was left out.
func need[T comparable](name string, value T) error {
	var zero T
	if value == zero {
		return badRequest("%q is missing", name)
	}
	return nil
}

// noArguments is embedded by calls that take none.
type noArguments struct{}

func (noArguments) check() error { return nil }

// A graphRef names a graph.
type graphRef struct {
	Graph string `json:"graph"`
}

func (r graphRef) check() error { return need("graph", r.Graph) }

// A taskRef names a task.
type taskRef struct {
	graphRef
	Task string `json:"task"`
}

func (r taskRef) check() error { return cmp.Or(r.graphRef.check(), need("task", r.Task)) }

// A poll is the argument of a call that can wait.
type poll struct {
	Wait duration `json:"wait"`
}

func (p poll) wait() time.Duration { return time.Duration(p.Wait) }

func (p poll) check() error {
	if p.wait() > maxWait {
		return badRequest(`"wait" is over the limit of %v: call again when that has passed`, maxWait)
	}
	return nil
}

// paging is the arguments of a list.
type paging struct {
	After string `json:"after"`
	Limit int    `json:"limit"`
}

func (p paging) check() error { return upTo("limit", p.Limit, graph.MaxPage) }

// size is the number of entries to ask for.
func (p paging) size() int { return cmp.Or(p.Limit, usualPage) }

// upTo admits zero, which stands for the default.
func upTo(name string, value, limit int) error {
	if value < 0 || value > limit {
		return badRequest("%q is %d: it must be from 1 to %d", name, value, limit)
	}
	return nil
}
