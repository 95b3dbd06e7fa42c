package graphfile

import (
	"math"
	"strconv"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

var (
	graphKeys = []string{"name", "tasks"}
	taskKeys  = []string{"id", "after", "input", "queue", "needs", "when", "lease", "attempts"}
)

// decodeNative reads hotgraph's own format.
func decodeNative(top object) (*File, error) {
	if err := top.allowOnly(graphKeys); err != nil {
		return nil, err
	}
	name, err := top.optionalString("name")
	if err != nil {
		return nil, err
	}
	tasks, err := decodeTasks(top, "tasks", "id", decodeNativeTask)
	if err != nil {
		return nil, err
	}
	return &File{Name: name, Tasks: tasks}, nil
}

func decodeNativeTask(fields object) (task graph.Task, err error) {
	if err = fields.allowOnly(taskKeys); err != nil {
		return task, err
	}
	if task.ID, err = fields.id("id"); err != nil {
		return task, err
	}
	if task.After, err = fields.ids("after"); err != nil {
		return task, err
	}
	if task.Input, err = decodeInput(fields); err != nil {
		return task, err
	}
	if task.Queue, err = fields.optionalString("queue"); err != nil {
		return task, err
	}
	if task.Needs, err = fields.ids("needs"); err != nil {
		return task, err
	}
	when, err := fields.optionalString("when")
	if err != nil {
		return task, err
	}
	task.When = graph.Trigger(when)
	if task.Lease, err = decodeLease(fields); err != nil {
		return task, err
	}
	task.Attempts, err = decodeAttempts(fields)
	return task, err
}

func decodeInput(fields object) ([]byte, error) {
	v, found, err := fields.get("input")
	if !found {
		return nil, err
	}
	if v.kind() != kindString {
		return v.compact()
	}
	text, err := v.text()
	return []byte(text), err
}

// decodeLease refuses zero, which a Task would take to mean the default.
func decodeLease(fields object) (time.Duration, error) {
	v, found, err := fields.get("lease")
	if !found {
		return 0, err
	}
	text, err := v.text()
	if err != nil {
		return 0, err
	}
	lease, err := time.ParseDuration(text)
	if err != nil || lease <= 0 {
		return 0, v.errorf(`"lease" must be a duration above zero with its unit, such as "30s", "5m" or "1h30m", not %s`, quote(text))
	}
	return lease, nil
}

// decodeAttempts refuses zero, which a Task would take to mean the default.
func decodeAttempts(fields object) (int, error) {
	v, found, err := fields.get("attempts", kindNumber)
	if !found {
		return 0, err
	}
	// Programs that hold every number as a float write 3 as 3.0.
	n, err := strconv.ParseFloat(string(v.raw), 64)
	switch {
	case err != nil || n > graph.MaxAttempts:
		return 0, v.errorf(`"attempts" is out of range: the limit is %d`, graph.MaxAttempts)
	case n < 1 || n != math.Trunc(n):
		return 0, v.errorf(`"attempts" must be a whole number from 1 up, not %v: 1 means no retry`, n)
	}
	return int(n), nil
}
