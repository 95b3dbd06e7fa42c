package graph

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// One validator may keep an operation that another must copy.
func TestKeepingAnOperationChangesNothing(t *testing.T) {
	keeper, copier := newUser(t), newUser(t)
	var lent, sent [][]byte
	both := func(op []byte) any {
		t.Helper()
		kept, reused := bytes.Clone(op), bytes.Clone(op)
		lent, sent = append(lent, kept), append(sent, op)
		got, want := keeper.m.Apply(chain.Call{Agent: keeper.agent, Room: keeper.room, MayKeep: true}, kept), copier.apply(reused)
		clear(reused)
		if !bytes.Equal(got, want) || keeper.m.Size() != copier.m.Size() || !bytes.Equal(snapshotOf(t, keeper.m), snapshotOf(t, copier.m)) {
			t.Fatalf("the copies differ after operation %d", len(sent))
		}
		v, err := DecodeResult(got)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	task := func(id string, parents ...string) Task {
		return Task{ID: id, Input: bytes.Repeat([]byte(id), 200), After: parents}
	}
	submit := submitOp(t, "g", task("a"), task("b", "a"))
	both(submit)
	if body := keeper.m.orgs["acme"].graphs["g"].body; &body[0] != &lent[0][len(submit)-len(body)] {
		t.Error("the graph has a copy of an operation that it may keep")
	}
	both(submit)
	both(addOp(t, "g", 0, task("c", "b")))
	for _, id := range []string{"a", "b", "c", "d"} {
		c := both(ClaimOp(Filter{}, 1)).(*Claims).Claims[0]
		if !bytes.Equal(c.Input, task(id).Input) {
			t.Fatalf("task %s has the input %q", id, c.Input)
		}
		if id == "c" {
			both(spawnOp(t, c, task("d")))
		} else {
			both(complete(c))
		}
	}
	both(UsageOp())
	for i := range lent {
		if !bytes.Equal(lent[i], sent[i]) {
			t.Errorf("the machine changed operation %d", i+1)
		}
	}
}

// The name is the part of a kept operation that is not charged by its length.
func TestKeptNamesStayWithinTheCharge(t *testing.T) {
	u := newUser(t).as(strings.Repeat("o", MaxName), "ann", chain.Admin)
	before := liveHeap()
	for i := range 2000 {
		op := submitOp(t, fmt.Sprintf("%s/%0*d", u.agent.Org, MaxName, i), Task{ID: "t"})
		u.m.Apply(chain.Call{Agent: u.agent, MayKeep: true}, append(make([]byte, 0, len(op)+len(op)/4), op...))
	}
	if held, used := liveHeap()-before, int(u.used()); held > used+used/4 {
		t.Errorf("it holds %d bytes, and charges for %d", held, used)
	}
}
