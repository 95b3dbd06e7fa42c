package hotgraphtest_test

import (
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/hotgraphtest"
)

func ExampleCluster_Advance() {
	var t *testing.T // your test's

	cluster := hotgraphtest.New(t, hotgraphtest.Config{})
	c := cluster.Client()
	if _, err := c.Submit(t.Context(), "g", graph.Task{ID: "a", Delay: time.Hour}); err != nil {
		t.Fatal(err)
	}
	cluster.Stop(0)
	cluster.Advance(time.Hour)
	if claims, err := c.Claim(t.Context(), graph.Filter{}, 1); len(claims) != 1 {
		t.Fatalf("got %v, %v", claims, err)
	}
}
