// Package hotgraphtest gives your tests a whole cluster in one call, in which validators stop and start and time moves on.
//
//	cluster := hotgraphtest.New(t, hotgraphtest.Config{})
//	c := cluster.Client()
//	c.Submit(ctx, "g", graph.Task{ID: "a", Delay: time.Hour})
//	cluster.Stop(0)
//	cluster.Advance(time.Hour) // the task is ready
//
// The validators are the ones that ship, with real keys, TLS on loopback and files in the test's folder, and they
// bend no rule. They and their clients share a clock that can be set ahead, and the cluster file has the longest
// lease step that any may have, so that a day passes in one block.
//
// [CheckMachine] tests a state machine of your own against its contract, with no cluster.
package hotgraphtest
