package registry

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

// FuzzOpsResultsAndProofs reads its input as an operation, as a result and as a proof's text.
func FuzzOpsResultsAndProofs(f *testing.F) {
	busy := func(t testing.TB) user {
		u := newAdmin(t).withRoom(chain.MinRoom)
		u.do(advertise("reader", 2, "gpu"), RevokeOp("submitter"))
		return u
	}
	state := func(u user) []byte { return u.withRoom(1 << 20).send(ListOp("", MaxPage)) }
	untouched := state(busy(f))
	f.Add([]byte(prove("org0", "ann", "ann").String()))
	for _, op := range [][]byte{
		add("ann", chain.Admin), RevokeOp("worker"), rekey("worker", "new"), advertise("reader", 2, "a", "org0/b"), advertise("worker", 1, "a"),
		WhoAmIOp(), ResolveOp("org1/neighbour"), ListOp("admin", 2), FindOp("gpu", "", 9),
	} {
		f.Add(op)
		f.Add(busy(f).send(op))
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundAllocation(t, data, func() {
			if v, err := DecodeResult(data); (v == nil) == (err == nil) {
				t.Fatalf("decoded %v with error %v", v, err)
			}
		})
		if proof, err := ParseProof(string(data)); err == nil && !bytes.EqualFold(bytes.TrimSpace(data), []byte(proof.String())) {
			t.Fatalf("read as %v", proof)
		}
		var u user
		var answer []byte
		fuzztest.BoundAllocation(t, data, func() {
			u = busy(t)
			answer = u.send(data)
		})
		v, err := DecodeResult(answer)
		var refusal *Error
		if err != nil && !errors.As(err, &refusal) {
			t.Fatal(err)
		}
		change, _ := v.(*Change)
		want := change != nil && change.Changed || errors.Is(err, ErrConflict)
		if changed := !bytes.Equal(state(u), untouched); changed != want || changed && !Writes(data) {
			t.Fatalf("the state changed: %v, with the answer %+v, %v", changed, v, err)
		}
	})
}
