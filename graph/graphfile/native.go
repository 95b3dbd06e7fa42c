package graphfile

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

var (
	graphKeys = []string{"name", "tasks", "workers", "readers"}
	taskKeys  = []string{
		"id", "after", "input", "queue", "needs", "when", "lease", "attempts",
		"timeout", "backoff", "delay", "priority", "workers", "readers",
	}
)

// decodeNative reads hotgraph's own format.
func decodeNative(top object) (*File, error) {
	var file File
	err := top.withoutNotes().allowOnly(graphKeys)
	file.Name = field(&err, "name", top.optionalString)
	file.Workers, file.Readers = field(&err, "workers", top.ids), field(&err, "readers", top.ids)
	if err == nil {
		file.Tasks, err = decodeTasks(top, "tasks", "id", decodeNativeTask)
	}
	return &file, err
}

func decodeNativeTask(o object) (graph.Task, error) {
	err := o.allowOnly(taskKeys)
	task := graph.Task{
		ID:       field(&err, "id", o.id),
		After:    field(&err, "after", o.ids),
		Input:    field(&err, "input", o.input),
		Queue:    field(&err, "queue", o.optionalString),
		Needs:    field(&err, "needs", o.ids),
		When:     graph.Trigger(field(&err, "when", o.optionalString)),
		Lease:    field(&err, "lease", o.positiveDuration),
		Attempts: field(&err, "attempts", o.attempts),
		Timeout:  field(&err, "timeout", o.positiveDuration),
		Backoff:  field(&err, "backoff", o.positiveDuration),
		Delay:    field(&err, "delay", o.duration),
		Priority: field(&err, "priority", o.priority),
		Workers:  field(&err, "workers", o.ids),
		Readers:  field(&err, "readers", o.ids),
	}
	return task, err
}

// field decodes one member, and keeps the first error of several.
func field[T any](first *error, key string, decode func(key string) (T, error)) T {
	v, err := decode(key)
	*first = cmp.Or(*first, err)
	return v
}

func (o object) input(key string) ([]byte, error) {
	v, found, err := o.get(key)
	if !found {
		return nil, err
	}
	if v.kind() != kindString {
		return v.compact()
	}
	text, err := v.text()
	return []byte(text), err
}

func (o object) duration(key string) (time.Duration, error) {
	return o.durationFrom(key, 0, "of zero or more")
}

// positiveDuration refuses zero, which a Task would take to mean the default.
func (o object) positiveDuration(key string) (time.Duration, error) {
	return o.durationFrom(key, 1, "above zero")
}

func (o object) durationFrom(key string, least time.Duration, inWords string) (time.Duration, error) {
	v, found, err := o.get(key)
	if !found {
		return 0, err
	}
	text, err := v.text()
	if err != nil {
		return 0, err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < least {
		return 0, v.errorf(`%q must be a duration %s with its unit, such as "30s", "5m" or "1h30m", not %s`, key, inWords, quote(text))
	}
	return d, nil
}

// attempts refuses zero, which a Task would take to mean the default.
func (o object) attempts(key string) (int, error) {
	return o.wholeNumber(key, 1, graph.MaxAttempts, "1 means no retry")
}

func (o object) priority(key string) (int, error) {
	return o.wholeNumber(key, -graph.MaxPriority, graph.MaxPriority, "the highest goes first")
}

func (o object) wholeNumber(key string, least, most float64, hint string) (int, error) {
	v, found, err := o.get(key, kindNumber)
	if !found {
		return 0, err
	}
	// Programs that hold every number as a float write 3 as 3.0.
	n, err := strconv.ParseFloat(string(v.raw), 64)
	switch {
	case err != nil || n > most:
		return 0, v.errorf(`%q is out of range: the limit is %v`, key, most)
	case n < least || n != math.Trunc(n):
		return 0, v.errorf(`%q must be a whole number from %v up, not %v: %s`, key, least, n, hint)
	}
	return int(n), nil
}
