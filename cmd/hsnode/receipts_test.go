package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/registry"
)

func TestVerifyDescribesEveryKindOfResult(t *testing.T) {
	submit, err := graph.SubmitOp("g", []graph.Task{{ID: "a"}})
	must(t, err)
	add, err := graph.AddOp("g", []graph.Task{{ID: "b", After: []string{"a"}}}, 0)
	must(t, err)
	parts, err := graph.SubmitOps(graph.Spec{Name: "big", Tasks: []graph.Task{{ID: "a", Input: make([]byte, graph.MinPartSize)}}}, graph.MinPartSize)
	must(t, err)
	cases := []struct {
		op   []byte
		want string
	}{
		{submit, "committed: 1 task"},
		{parts[0], "a part has arrived"},
		{add, "1 task added or reset, revision 2"},
		{graph.ClaimableOp(graph.Filter{}), "would get a task"},
		{graph.ClaimOp(graph.Filter{}, 1), "token 1"},
		{graph.CompleteOp("g", "a", 1, []byte("fine")), ": succeeded"},
		{graph.GetGraphOp("g"), "1 succeeded, 1 ready"},
		{graph.GetTaskOp("g", "a"), `"fine"`},
		{graph.ParentsOp("g", "b", "", 0), `succeeded  "fine"`},
		{graph.ListGraphsOp(graph.GraphFilter{}, "", 0), "/g  running"},
		{graph.ListTasksOp("g", graph.TaskFilter{}, "", 0), "b     ready"},
		{graph.WatchOp("g", "", 0), "task a, attempt 1"},
		{graph.OutlineOp("g", "", 0), "b     ready"},
		{graph.UsageOp(), "of the quota's"},
		{graph.GetGraphOp("absent"), "refused: "},
		{registry.AdvertiseOp("admin", registry.Advertisement{Epoch: 3, TTL: time.Hour}), "advertisement epoch 3"},
		{registry.WhoAmIOp(), "admin, active"},
		{registry.ListOp("", 10), "/admin"},
		{registry.ResolveOp("absent"), "refused: "},
	}
	var ops [][]byte
	for _, c := range cases {
		ops = append(ops, c.op)
	}
	cluster, now := chaintest.Model(4).File, time.Now()
	request := chain.NewRequest(cluster.ID, chaintest.AgentKey("admin"), [16]byte{}, now.Add(time.Minute).UnixNano(), ops)
	block := chain.Block{Epoch: 1, Height: 1, Time: now.UnixNano()}.Seal()
	book, err := ledger.New(cluster, ledger.Only(graph.New))
	must(t, err)
	applied, err := book.Apply(block, []*chain.Batch{{Requests: []*chain.Request{request}}})
	must(t, err)
	results := applied.Record.Outcomes[0].Results
	for i, c := range cases {
		r, err := resultReport(graph.Version, results[i])
		must(t, err)
		encoded, err := json.Marshal(r)
		if err != nil || strings.Contains(string(encoded), "{}") || !strings.Contains(r.String(), c.want) {
			t.Errorf("want %q in:\n%s\n%s, %v", c.want, r, encoded, err)
		}
	}
}

func TestTheResultOfAnotherMachineIsShownAsBytes(t *testing.T) {
	t.Parallel()
	r, err := resultReport("board/1", []byte("\x01held\x1b"))
	if must(t, err); r.String() != `state machine board/1 answered "\x01held\x1b"` {
		t.Errorf("got %s", r)
	}
	if _, err := resultReport("board/1", chain.BreachPanic.Result()); !errors.Is(err, chain.ErrMachine) {
		t.Errorf("got %v", err)
	}
}
