package hotgraph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func ExampleInit() {
	// It writes net/cluster.json, net/node0 to net/node6, and an admin's key for each organisation.
	if err := hotgraph.Init("net", hotgraph.InitOptions{Validators: 7}); err != nil {
		log.Fatal(err)
	}
}

// An orchestrator embeds its organisation's validator. The others run theirs.
func ExampleOpen() {
	ctx := context.Background()
	key, err := client.LoadKey("net/admin.key")
	if err != nil {
		log.Fatal(err)
	}
	node, err := hotgraph.Open(ctx, hotgraph.Config{Dir: "net/node0"})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	fmt.Println(node.Client(key).Submit(ctx, "release", graph.Task{ID: "build"}))
}
