package graphfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/textfile"
)

// MaxSize is the size in bytes of the largest file that is read.
// Recorded WfFormat runs spend 2 to 3 KB on a task, so it has room for 100,000 of those.
const MaxSize = 512 << 20

// File is a graph that has passed [graph.Spec.Check].
type File struct {
	// Name is the graph's name.
	Name string
	// Tasks are in the file's order, with zero values where the file leaves a default.
	Tasks []graph.Task
	// Workers and Readers are the organisations with which the whole graph is shared.
	Workers, Readers []string
}

// Spec returns the graph for submitting. It shares the file's slices.
func (f *File) Spec() graph.Spec { return graph.Spec(*f) }

// Read reads one graph, in the format that its extension and content show. Errors begin with fileName, whose
// base without the extension also names a WfFormat graph, or one that gives no name of its own.
func Read(r io.Reader, fileName string) (*File, error) {
	file, err := load(r, fileName)
	if err != nil {
		return nil, fmt.Errorf("graph file %q: %w", fileName, err)
	}
	return file, nil
}

func load(r io.Reader, fileName string) (*File, error) {
	file, err := parse(r, fileName, decode)
	if err != nil {
		return nil, err
	}
	base := filepath.Base(fileName)
	file.Name = cmp.Or(file.Name, strings.TrimSuffix(base, filepath.Ext(base)))
	if err := file.Spec().Check(); err != nil {
		return nil, err
	}
	return file, nil
}

func readText(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("the file is over the limit of %d MiB: split the graph, or keep large inputs elsewhere", limit>>20)
	}
	text, err := textfile.UTF8(data)
	if err != nil {
		return nil, errors.New("the file is not valid UTF-8 text: save it as UTF-8")
	}
	return text, nil
}

// parse reads a file's outermost object with decodeTop, and adds to an error where it is.
func parse(r io.Reader, fileName string, decodeTop func(object) (*File, error)) (*File, error) {
	text, err := readText(r, MaxSize)
	if err != nil {
		return nil, err
	}
	root, where, err := parseText(text, fileName)
	if err != nil {
		return nil, err
	}
	if root.kind() != kindObject {
		return nil, where.place(root.errorf(`the file holds %s, but a graph is an object such as {"tasks": [{"id": "build"}]}`, root.kind()))
	}
	top, err := root.object()
	if err != nil {
		return nil, where.place(err)
	}
	file, err := decodeTop(top)
	if err != nil {
		return nil, where.place(err)
	}
	return file, nil
}

func decode(top object) (*File, error) {
	if !top.has("tasks") && (top.has("schemaVersion") || top.has("workflow")) {
		return decodeWfFormat(top)
	}
	return decodeNative(top)
}

// decodeTasks decodes each object in the list under parent's listKey, and adds to an error which task it is about.
func decodeTasks(parent object, listKey, idKey string, decodeTask func(object) (graph.Task, error)) ([]graph.Task, error) {
	list, err := parent.require(listKey, kindList)
	if err != nil {
		return nil, err
	}
	var tasks []graph.Task
	for item := range list.items() {
		if len(tasks) == graph.MaxTasks {
			return nil, item.errorf("there are more tasks than the limit of %d: split the graph", graph.MaxTasks)
		}
		if item.kind() != kindObject {
			return nil, item.errorf(`task number %d is %s, but must be an object such as {%q: "build"}`, len(tasks)+1, item.kind(), idKey)
		}
		var task graph.Task
		fields, err := item.object()
		if err == nil {
			task, err = decodeTask(fields)
		}
		if err != nil {
			if id, idErr := fields.id(idKey); idErr == nil {
				return nil, fmt.Errorf("task %s: %w", quote(id), err)
			}
			return nil, fmt.Errorf("task number %d: %w", len(tasks)+1, err)
		}
		tasks = append(tasks, task)
	}
	if len(tasks) == 0 {
		return nil, list.errorf("%q is empty: a graph needs at least one task", listKey)
	}
	return tasks, nil
}
