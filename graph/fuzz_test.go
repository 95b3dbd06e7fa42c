package graph

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// FuzzOpsAndResults reads its input both as an operation and as a result.
func FuzzOpsAndResults(f *testing.F) {
	tasks := []Task{{ID: "t"}, {ID: "u", Input: []byte("in")}, {ID: "v", After: []string{"t", "u"}, Queue: "q", Needs: []string{"a", "b"}, When: AnySuccess, Delay: 1, Priority: -1, Readers: []string{"brix"}}}
	submit := submitOp(f, "g", tasks...)
	busy := func(t testing.TB) user {
		u := newUser(t).as("acme", "ann", chain.Admin, "a", "b").withRoom(chain.MinRoom)
		u.apply(submit)
		u.take("t")
		return u
	}
	state := func(u user) []byte {
		return bytes.Join([][]byte{u.apply(UsageOp()), u.apply(WatchOp("g", "", 0)), u.apply(GetGraphOp("g")), u.apply(GetTaskOp("g", "t")), u.apply(ClaimOp(Filter{Queue: AnyQueue}, 9))}, nil)
	}
	untouched := state(busy(f))
	for _, op := range append(everyOp(f, "g", "t"), submit, submitOp(f, "h", tasks...), GetTaskOp("g", "v"), ParentsOp("g", "v", "1.2", 1),
		spawnOp(f, Claim{Graph: "g", Task: "t", Token: 1}, after("x", "v"), after("y", "x", "u")),
		submitOps(f, Spec{Name: "s", Tasks: tasks, Workers: []string{"brix"}}, 0)[0], rawSubmit("h", []string{"a", "b"}, []int{1, 0})) {
		f.Add(op)
		f.Add(busy(f).apply(op))
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, data, func() {
			if v, err := DecodeResult(data); (v == nil) == (err == nil) {
				t.Fatalf("decoded %v with error %v", v, err)
			}
		})
		var u user
		var answer []byte
		fuzztest.BoundAllocation(t, data, func() {
			u = busy(t)
			answer = u.apply(data)
		})
		_, err := DecodeResult(answer)
		var refusal *Error
		if len(answer) > chain.MinRoom || err != nil && !errors.As(err, &refusal) {
			t.Fatalf("an answer of %d bytes: %v", len(answer), err)
		}
		if (err != nil || !Writes(data)) && !bytes.Equal(state(u), untouched) {
			t.Fatal("a read or a refusal changed the state")
		}
		if err != nil || !Writes(data) {
			return
		}
		// Whatever was accepted, every graph can be worked, ended and run again, and leaves no timer.
		u = u.withRoom(ampleRoom)
		u.advance(time.Hour)
		u.drain()
		for _, g := range result[GraphList](u, ListGraphsOp(GraphFilter{}, "", 0)).Graphs {
			for _, op := range [][]byte{CancelOp(g.Graph, ""), RerunOp(g.Graph, 0), CancelOp(g.Graph, "")} {
				u.apply(op)
			}
			if got := result[Summary](u, GetGraphOp(g.Graph)); !got.State.Done() || got.Tasks != g.Tasks {
				t.Fatalf("%+v became %+v", g, got)
			}
		}
		u.wantIdle()
	})
}
