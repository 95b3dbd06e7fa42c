// Command embedded runs validators inside an orchestrator, and works a small graph through one.
//
//	go run ./examples/embedded
//
// In production each organisation opens only its own validator. This program
// opens all four, so that it needs nothing else.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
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
	var node *hotgraph.Node
	for _, name := range []string{"node3", "node2", "node1", "node0"} {
		if node, err = hotgraph.Open(ctx, hotgraph.Config{Dir: filepath.Join(dir, name)}); err != nil {
			return err
		}
		defer node.Close()
	}
	key, err := client.LoadKey(filepath.Join(dir, "admin.key"))
	if err != nil {
		return err
	}
	c := node.Client(key)
	defer c.Close()

	_, err = c.Submit(ctx, "release",
		graph.Task{ID: "build", Input: []byte("linux")},
		graph.Task{ID: "test", After: []string{"build"}, Input: []byte("unit")},
		graph.Task{ID: "deploy", After: []string{"test"}, Input: []byte("staging")})
	if err != nil {
		return err
	}

	// The lease renews itself while the handler runs, and its context ends if the lease is lost.
	go func() {
		_ = c.Work(ctx, graph.DefaultQueue, func(_ context.Context, t *client.Claim) ([]byte, error) {
			fmt.Fprintf(out, "working on %s (%s)\n", t.Task, t.Input)
			return []byte("ok"), nil
		}) // it returns when the client is closed
	}()

	summary, err := c.Wait(ctx, "release", nil)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s %s\n", summary.Graph, summary.State)
	return nil
}
