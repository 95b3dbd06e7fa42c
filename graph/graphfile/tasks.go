package graphfile

import (
	"fmt"
	"io"

	"github.com/hotgraph/hotgraph/graph"
)

// ReadTasks reads tasks to add to a graph, or to spawn, from a file in hotgraph's own format. There may
// be none, and their parents may be elsewhere, so it checks only their spelling. The file's name is ignored.
func ReadTasks(r io.Reader, fileName string) ([]graph.Task, error) {
	file, err := parse(r, fileName, decodeAddition)
	if err != nil {
		return nil, fmt.Errorf("graph file %q: %w", fileName, err)
	}
	return file.Tasks, nil
}

func decodeAddition(top object) (*File, error) {
	// A graph's sharing is fixed when it is submitted.
	if err := top.withoutNotes().allowOnly([]string{"name", "tasks"}); err != nil {
		return nil, err
	}
	list, err := top.require("tasks", kindList)
	if err != nil {
		return nil, err
	}
	for range list.items() {
		return decodeNative(top)
	}
	return new(File), nil
}
