package hotgraph_test

import (
	"bytes"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// Callers, connections and the store all use their memory again, while graphs keep their operations.
func TestInputsReadBackOnEveryValidator(t *testing.T) {
	t.Parallel()
	const validators = 4
	ctx, net := deadline(t), start(t, validators, nil)
	sizes := []int{1, 200, 60 << 10, 600, 40 << 10, 30}
	input := func(name string, turn int) []byte { return bytes.Repeat([]byte(name), 1+sizes[turn]/len(name)) }
	// A queue is claimed through one validator, which answers from its own state, before or after a restart.
	want := map[string][]byte{}
	var submitters errgroup.Group
	for from, c := range []*client.Client{net.embedded(0), net.embedded(1), dial(t, net)} {
		for queue := range 2 * validators {
			name := func(turn int) string { return fmt.Sprintf("g%d-%d-%d", from, queue, turn) }
			for turn := range sizes {
				want[net.Cluster.Agents[0].Org+"/"+name(turn)] = input(name(turn), turn)
			}
			submitters.Go(func() error {
				for turn := range sizes {
					task := graph.Task{ID: "t", Queue: fmt.Sprint("q", queue), Input: input(name(turn), turn)}
					if _, err := c.Submit(ctx, name(turn), task); err != nil {
						return err
					}
					clear(task.Input)
				}
				return nil
			})
		}
	}
	if err := submitters.Wait(); err != nil {
		t.Fatal(err)
	}
	for queue := range 2 * validators {
		if queue == validators {
			net.restart(0, 1, 2, 3)
		}
		for _, c := range must(net.embedded(queue%validators).Claim(ctx, graph.Filter{Queue: fmt.Sprint("q", queue)}, len(want)))(t) {
			if !bytes.Equal(c.Input, want[c.Graph]) {
				t.Fatalf("validator %d has another input for %s", queue%validators, c.Graph)
			}
			delete(want, c.Graph)
		}
	}
	if len(want) > 0 {
		t.Errorf("%d graphs were never claimed", len(want))
	}
}
