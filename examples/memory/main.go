// Command memory has three agents share findings while they work a graph. One is re-keyed midway.
//
//	go run ./examples/memory
//
// The agents take turns, so that the output is always the same. In production each is
// a process of its own, and sends summaries and bundles over whatever channel it has.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/memory"
)

func main() {
	basePort := flag.Int("base-port", 7400, "the first of eight loopback ports")
	flag.Parse()
	if err := run(context.Background(), *basePort, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, basePort int, out io.Writer) error {
	dir, err := os.MkdirTemp("", "hotgraph-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := hotgraph.Init(dir, hotgraph.InitOptions{BasePort: basePort}); err != nil {
		return err
	}
	t := &team{dir: dir, out: out}
	for i := range 4 {
		if t.node, err = hotgraph.Open(ctx, hotgraph.Config{Dir: filepath.Join(dir, fmt.Sprint("node", i))}); err != nil {
			return err
		}
		defer t.node.Close()
	}
	key, err := client.LoadKey(filepath.Join(dir, "admin.key"))
	if err != nil {
		return err
	}
	t.admin = t.node.Client(key)
	defer t.close()
	return investigate(ctx, t)
}

func investigate(ctx context.Context, t *team) error {
	_, err := t.admin.Submit(ctx, "outage",
		graph.Task{ID: "logs"}, graph.Task{ID: "metrics"},
		graph.Task{ID: "deploys", After: []string{"logs", "metrics"}},
		graph.Task{ID: "report", After: []string{"deploys"}})
	if err != nil {
		return err
	}
	if err := memory.Create(ctx, t.admin, "findings"); err != nil {
		return err
	}
	ada, bo, cy := &agent{name: "ada"}, &agent{name: "bo"}, &agent{name: "cy"}
	var stolen []byte
	for _, step := range []func() error{
		func() error { return t.hire(ctx, ada, bo, cy) },

		// Neither has seen the other's finding, so cy has both.
		func() error { return t.work(ctx, ada, "a full disk") },
		func() error { return t.work(ctx, bo, "a slow query") },
		func() error { return t.listen(cy, ada, bo) },

		// A thief writes with bo's key. Once that is replaced, what it wrote past its last anchor is dropped.
		func() error { return bo.notes.Put("cause", []byte("nothing is wrong")) },
		func() (err error) { stolen, err = bo.notes.Export(nil); return err },
		func() error { return t.listen(cy, bo) },
		func() error { return t.rekey(ctx, bo) },
		func() error { return t.listen(cy, bo) },
		func() error {
			if err := cy.notes.Merge(stolen); !errors.Is(err, memory.ErrFenceEpochMismatch) {
				return fmt.Errorf("the thief's bundle was not refused for its fence: %w", err)
			}
			fmt.Fprintln(t.out, "cy refuses the thief's bundle:", memory.ErrFenceEpochMismatch)
			return nil
		},

		// A write goes over all that its writer has seen.
		func() error { return t.listen(bo, cy) },
		func() error { return t.work(ctx, bo, "Monday's deploy filled the disk") },
		func() error { return t.listen(cy, bo) },
		func() error { return t.work(ctx, cy, "Monday's deploy filled the disk: roll it back") },
		func() error { return t.listen(ada, cy) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	summary, err := t.admin.Graph(ctx, "outage")
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%s %s\n", summary.Graph, summary.State)
	return nil
}
