// Command remote is an agent that runs no validator. It submits a graph, claims and
// completes its task, and checks the receipt as a stranger would.
//
//	go run ./cmd/hsnode dev --dir net &
//	go run ./examples/remote -cluster net/cluster.json -key net/admin.key
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func main() {
	cluster := flag.String("cluster", "net/cluster.json", "the cluster file")
	key := flag.String("key", "net/admin.key", "the agent's key file")
	flag.Parse()
	if err := run(*cluster, *key, fmt.Sprintf("greeting-%d", time.Now().UnixMilli()), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(clusterFile, keyFile, name string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cluster, err := client.LoadCluster(clusterFile)
	if err != nil {
		return err
	}
	key, err := client.LoadKey(keyFile)
	if err != nil {
		return err
	}
	// The client trusts no one validator: it verifies every answer, and moves on from one that gives none.
	c, err := client.Dial(ctx, cluster, key)
	if err != nil {
		return err
	}
	defer c.Close()

	if _, err := c.Submit(ctx, name, graph.Task{ID: "greet", Input: []byte("world")}); err != nil {
		return err
	}
	claims, err := c.Claim(ctx, graph.Filter{Graph: name}, 1)
	if err != nil {
		return err
	}
	if len(claims) == 0 {
		return errors.New("another worker was quicker")
	}
	t := claims[0]
	if _, err := c.Complete(ctx, t.Graph, t.Task, t.Token, fmt.Appendf(nil, "hello, %s", t.Input)); err != nil {
		return err
	}
	receipt, err := c.Receipt(ctx, name, "greet")
	if err != nil {
		return err
	}

	// From here on only the receipt and the cluster file are used.
	set, err := cluster.Set()
	if err != nil {
		return err
	}
	if err := receipt.Verify(set); err != nil {
		return err
	}
	proved, err := graph.DecodeResult(receipt.Outcome.Results[0])
	if err != nil {
		return err
	}
	task := proved.(*graph.TaskInfo)
	fmt.Fprintf(out, "proved: task %q of %q %s with %q\n", task.Task, task.Graph, task.State, task.Result)
	return nil
}
