package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// callers are a cluster's clients, and the graphs that they submit.
type callers struct {
	// Caller i uses clients[i mod their number]. If embedded, that sits on validator i mod theirs.
	clients []*client.Client
	// All graphs have the same tasks, so making one costs only its name. The engine still encodes and keeps each.
	tasks []graph.Task
	// shapes replace tasks in a case of workflows.
	shapes [][]graph.Task
}

func taskID(i int) string { return fmt.Sprintf("task-%03d", i) }

// prepare makes the graphs.
func (c *cluster) prepare(ctx context.Context) (err error) {
	for i, input := range c.Payloads() {
		c.tasks = append(c.tasks, graph.Task{ID: taskID(i), Input: input})
	}
	if c.Workflows != "" {
		c.shapes, err = c.Workflows.shapes(ctx, c.WorkflowDir, c.say)
	}
	return err
}

// connect makes a client for each validator, or for each caller that has a key of its own.
func (c *cluster) connect(ctx context.Context) error {
	for i, key := range c.agents {
		c.clients = append(c.clients, c.net.Nodes[i%len(c.net.Nodes)].Client(key))
	}
	if c.Signed {
		return nil
	}
	for _, node := range c.net.Nodes {
		if !c.Remote {
			c.clients = append(c.clients, node.Client(c.net.Admin))
			continue
		}
		remote, err := client.Dial(ctx, c.net.Cluster, c.net.Admin)
		if err != nil {
			return err
		}
		c.clients = append(c.clients, remote)
	}
	return nil
}

func (c *cluster) Call(ctx context.Context, caller, turn int) (int, error) {
	through, name := caller%len(c.clients), "graph-"+strconv.Itoa(c.Number(caller, turn))
	if c.shapes != nil {
		return runWorkflow(ctx, c.clients[through], name, c.shapes[(caller+turn)%len(c.shapes)])
	}
	doomed, again := c.Crash && through == c.Nodes-1, false
	if !doomed || !c.killed.Load() {
		err := submit(ctx, c.clients[through], name, c.tasks, false)
		if again = err != nil && doomed && c.killed.Load(); !again {
			return len(c.tasks), err
		}
	}
	// The callers of the dead validator spread over the others, so the load stays the same.
	return len(c.tasks), submit(ctx, c.clients[caller/c.Nodes%(c.Nodes-1)], name, c.tasks, again)
}

// submit commits a new graph. If it is sent again, it may turn out to have arrived the first time.
func submit(ctx context.Context, c *client.Client, name string, tasks []graph.Task, again bool) error {
	result, err := c.Submit(ctx, name, tasks...)
	if err == nil && (!result.Created && !again || result.Tasks != len(tasks)) {
		err = fmt.Errorf("a new graph of %d tasks was answered with %+v", len(tasks), *result)
	}
	return err
}
