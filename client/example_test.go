package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// connect returns the admin's client of a new cluster, and a function that removes that.
func connect() (*client.Client, func()) {
	dir, err := os.MkdirTemp("", "hotgraph-example-")
	if err != nil {
		panic(err)
	}
	net, err := localnet.Create(context.Background(), dir, 1, nil, nil)
	if err != nil {
		panic(err)
	}
	c := net.Nodes[0].Client(net.Admin)
	return c, func() { c.Close(); net.Close(); os.RemoveAll(dir) }
}

func ExampleDial() {
	ctx := context.Background()
	cluster, err := client.LoadCluster("net/cluster.json")
	if err != nil {
		log.Fatal(err)
	}
	key, err := client.LoadKey("net/admin.key")
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Dial(ctx, cluster, key)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(c.Whoami(ctx))
}

func ExampleClient_Submit() {
	c, remove := connect()
	defer remove()

	for range 2 { // the same graph again is no error
		submitted, err := c.Submit(context.Background(), "release", graph.Task{ID: "build"}, graph.Task{ID: "deploy", After: []string{"build"}})
		if err != nil {
			panic(err)
		}
		fmt.Println(submitted.Graph, "created:", submitted.Created)
	}
	// Output:
	// org0/release created: true
	// org0/release created: false
}

func ExampleClient_Work() {
	c, remove := connect()
	defer remove()
	ctx, stop := context.WithCancel(context.Background())
	if _, err := c.Submit(ctx, "release", graph.Task{ID: "build"}, graph.Task{ID: "deploy", After: []string{"build"}}); err != nil {
		panic(err)
	}
	go func() {
		defer stop()
		_, _ = c.Wait(ctx, "release", nil)
	}()

	err := c.Work(ctx, graph.DefaultQueue, func(_ context.Context, t *client.Claim) ([]byte, error) {
		fmt.Println("working on", t.Task)
		return []byte("ok"), nil
	})
	fmt.Println(err)
	// Output:
	// working on build
	// working on deploy
	// <nil>
}

func ExampleClient_Watch() {
	c, remove := connect()
	defer remove()
	ctx := context.Background()
	submitted, err := c.Submit(ctx, "release", graph.Task{ID: "build"})
	if err != nil {
		panic(err)
	}
	if _, err := c.Cancel(ctx, "release", ""); err != nil {
		panic(err)
	}

	for event, err := range c.Watch(ctx, "release", submitted.Cursor) {
		if err != nil {
			panic(err)
		}
		fmt.Printf("%q is %s\n", event.Task, event.State)
	}
	// Output:
	// "build" is ready
	// "build" is cancelled
	// "" is cancelled
}

func ExampleClient_Receipt() {
	c, remove := connect()
	defer remove()
	ctx := context.Background()
	if _, err := c.Submit(ctx, "release", graph.Task{ID: "build"}); err != nil {
		panic(err)
	}
	receipt, err := c.Receipt(ctx, "release", "build")
	if err != nil {
		panic(err)
	}

	// A stranger needs only the receipt and the cluster file.
	if _, err := receipt.VerifyFrom(c.Cluster()); err != nil {
		panic(err)
	}
	proved, err := graph.DecodeResult(receipt.Outcome.Results[0])
	if err != nil {
		panic(err)
	}
	fmt.Println(proved.(*graph.TaskInfo).State)
	// Output: ready
}
