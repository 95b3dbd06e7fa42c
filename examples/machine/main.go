// Command machine puts a task model of its own, the job board in board.go, in place of the task graph.
// Consensus, identities, repeats and receipts stay hotgraph's.
//
//	go run ./examples/machine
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
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
)

func main() {
	basePort := flag.Int("base-port", 7500, "the first of the loopback ports")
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
	if err := hotgraph.Init(dir, hotgraph.InitOptions{BasePort: basePort, Machine: boardVersion}); err != nil {
		return err
	}
	machines := map[string]func() chain.Machine{boardVersion: newBoard}
	var node *hotgraph.Node
	for _, name := range []string{"node3", "node2", "node1", "node0"} {
		if node, err = hotgraph.Open(ctx, hotgraph.Config{Dir: filepath.Join(dir, name), Machines: machines}); err != nil {
			return err
		}
		defer node.Close()
	}

	var c *client.Client
	for _, keyFile := range []string{"admin-org1.key", "admin.key"} {
		key, err := client.LoadKey(filepath.Join(dir, keyFile))
		if err != nil {
			return err
		}
		c = node.Client(key)
		defer c.Close()
		holder, err := c.Call(ctx, []byte("take deploy"))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s asks for deploy, which goes to %s\n", keyFile, holder)
	}

	receipt, err := c.Prove(ctx, []byte("who deploy"))
	if err != nil {
		return err
	}
	if _, err := receipt.VerifyFrom(c.Cluster()); err != nil { // as anyone with the cluster file can
		return err
	}
	fmt.Fprintf(out, "a quorum attests that %s holds it\n", []byte(receipt.Outcome.Results[0]))
	return nil
}
