package membership

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// busyWorld has a removed member, a joiner, and a proposal that one more organisation would accept.
func busyWorld(t testing.TB) (*world, [][]byte) {
	w := newWorld(t, trusting)
	w.change(remove("d1"))
	w.change(follow(joiner("f1", "f")))
	next := w.draft(rekey(0, "new"))
	w.send("a", ProposeOp(next))
	return w, [][]byte{ListOp(), ProposeOp(w.draft(follow(member("g1", "g")))), ReadyOp(3), WithdrawOp(ID(next)), ApproveOp(ID(next)), {opVote}}
}

func FuzzApply(f *testing.F) {
	w, ops := busyWorld(f)
	for _, op := range ops {
		f.Add(op)
	}
	state := written(f, w.Snapshot())
	f.Fuzz(func(t *testing.T, op []byte) {
		m, err := Restore(bytes.NewReader(state), w.registry, trusting)
		if err != nil {
			t.Fatal(err)
		}
		w.t, w.Membership = t, m
		defer w.registry.Enter(m.Cluster()) // ends any reservation
		_, err = DecodeResult(w.send("b", op))
		if _, refused := errors.AsType[*Error](err); err != nil && !refused {
			t.Fatal(err)
		}
		if (err != nil || !Writes(op)) && !bytes.Equal(written(t, w.Snapshot()), state) {
			t.Fatal("a read or a refusal changed the state")
		}
	})
}

func FuzzDecodeResult(f *testing.F) {
	w, ops := busyWorld(f)
	for _, op := range ops {
		f.Add(w.send("b", op))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		fuzztest.BoundAllocation(t, b, func() {
			if result, err := DecodeResult(b); (result == nil) == (err == nil) {
				t.Fatalf("got %v and %v", result, err)
			}
		})
	})
}
