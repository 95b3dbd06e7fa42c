package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"strconv"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

const (
	inputBytes = 128
	bulkTasks  = 100 // in a graph
)

func defineBulk(flags *flag.FlagSet, h *harness) runner {
	h.clusterFlags(flags)
	s := submitters{access: embedded, tasks: bulkTasks}
	countFlag(flags, &s.callers, "concurrency", 256, 1<<16, "the `number` of graphs in flight, over all clients")
	dial := flags.Bool("remote", false, "use remote clients, which verify receipts")
	return func(ctx context.Context) (report, error) {
		if s.clients = h.validators; *dial {
			s.access = remote
		}
		return h.submit(ctx, s)
	}
}

func defineLatency(flags *flag.FlagSet, h *harness) runner {
	h.clusterFlags(flags)
	return func(ctx context.Context) (report, error) {
		return h.submit(ctx,
			submitters{access: embedded, clients: 1, callers: 1, tasks: 1},
			submitters{access: remote, clients: 1, callers: 1, tasks: 1})
	}
}

// submitters are callers that share clients, and each submit one new graph after another.
type submitters struct {
	access           access
	clients, callers int
	tasks            int // in a graph
}

// submit measures cases in turn, on one cluster.
func (h *harness) submit(ctx context.Context, cases ...submitters) (report, error) {
	return h.onCluster(ctx, func(net *localnet.Net) (results []measured, err error) {
		results = make([]measured, len(cases))
		for i, s := range cases {
			if results[i], err = s.measure(ctx, h, net); err != nil {
				return nil, err
			}
		}
		return results, nil
	})
}

func (s submitters) measure(ctx context.Context, h *harness, net *localnet.Net) (_ measured, err error) {
	clients := make([]*client.Client, s.clients)
	for i := range clients {
		if clients[i], err = s.access.connect(ctx, net, i); err != nil {
			return measured{}, err
		}
		defer clients[i].Close()
	}
	// All graphs have the same tasks, so making one costs only its name. The engine still encodes and keeps each.
	tasks := make([]graph.Task, s.tasks)
	for i := range tasks {
		tasks[i] = graph.Task{ID: "task-" + strconv.Itoa(i), Input: make([]byte, inputBytes)}
		rand.Read(tasks[i].Input)
	}
	call := func(ctx context.Context, caller, turn int) error {
		name := string(s.access) + "-" + strconv.Itoa(turn*s.callers+caller)
		result, err := clients[caller%len(clients)].Submit(ctx, name, tasks...)
		if err == nil && (!result.Created || result.Tasks != len(tasks)) {
			err = fmt.Errorf("a new graph of %d tasks was answered with %+v", len(tasks), *result)
		}
		return err
	}
	return h.measure(ctx, string(s.access), net.Dir, load.Work{Callers: s.callers, OpsPerCall: s.tasks, Call: call})
}
