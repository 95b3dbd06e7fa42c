package graphfile

import (
	"fmt"

	"github.com/hotgraph/hotgraph/graph"
)

// wfLayout says where one version of WfFormat keeps its graph.
type wfLayout struct {
	path    []string // from the top to the object that holds the task list
	listKey string
	idKey   string // the key whose values "parents" and "children" hold
}

func wfLayoutOf(top object) (wfLayout, error) {
	version, err := top.id("schemaVersion")
	if err != nil {
		return wfLayout{}, err
	}
	switch version {
	case "1.0", "1.1", "1.2":
		return wfLayout{[]string{"workflow"}, "jobs", "name"}, nil
	case "1.3", "1.4":
		return wfLayout{[]string{"workflow"}, "tasks", "name"}, nil
	case "1.5":
		return wfLayout{[]string{"workflow", "specification"}, "tasks", "id"}, nil
	}
	return wfLayout{}, fmt.Errorf(`unknown "schemaVersion" %s: versions 1.0 to 1.5 are read`, quote(version))
}

// decodeWfFormat takes the tasks and edges of a recorded workflow and ignores the rest. That includes
// its name, which all runs of one workflow share.
func decodeWfFormat(top object) (*File, error) {
	layout, err := wfLayoutOf(top)
	if err != nil {
		return nil, fmt.Errorf("as WfFormat: %w", err)
	}
	tasks, err := layout.tasks(top)
	if err != nil {
		return nil, fmt.Errorf("as WfFormat: %w", err)
	}
	return &File{Tasks: tasks}, nil
}

func (l wfLayout) tasks(holder object) (tasks []graph.Task, err error) {
	for _, key := range l.path {
		if holder, err = holder.child(key); err != nil {
			return nil, err
		}
	}
	var children [][]string
	tasks, err = decodeTasks(holder, l.listKey, l.idKey, func(fields object) (task graph.Task, err error) {
		if task.ID, err = fields.id(l.idKey); err != nil {
			return task, err
		}
		if task.After, err = fields.ids("parents"); err != nil {
			return task, err
		}
		ids, err := fields.ids("children")
		children = append(children, ids)
		return task, err
	})
	if err != nil {
		return nil, err
	}
	return tasks, mergeChildren(tasks, children)
}

// mergeChildren makes each task wait, once, for every task that it lists as a parent or that lists it as a child.
// Dropping an edge that only one end states would let a task start too early.
func mergeChildren(tasks []graph.Task, children [][]string) error {
	byID := make(map[string]*graph.Task, len(tasks))
	for i := range tasks {
		byID[tasks[i].ID] = &tasks[i]
	}
	for i, parent := range tasks {
		for _, id := range children[i] {
			child, ok := byID[id]
			if !ok {
				return fmt.Errorf(`task %s: "children" lists %s, which is not a task in the file`, quote(parent.ID), quote(id))
			}
			child.After = append(child.After, parent.ID)
		}
	}
	for i := range tasks {
		tasks[i].After = distinct(tasks[i].After)
	}
	return nil
}

// distinct keeps the first of each id, in place.
func distinct(ids []string) []string {
	seen := make(map[string]bool)
	kept := ids[:0]
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			kept = append(kept, id)
		}
	}
	return kept
}
