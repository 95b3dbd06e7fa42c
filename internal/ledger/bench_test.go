package ledger

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// idle is a machine that costs nothing, so that only the ledger is measured.
type idle struct{ counter }

func (*idle) Apply(chain.Call, []byte) []byte { return nil }

func BenchmarkRun(b *testing.B) {
	for _, ops := range []int{1, 1000} {
		b.Run(fmt.Sprint(ops, " operations"), func(b *testing.B) {
			l, r := open(b, new(idle)), request("worker", 1, soon, slices.Repeat([]string{"add"}, ops)...)
			l.time = start
			b.ReportAllocs()
			for b.Loop() {
				l.run(l.Agent(r.Signer[:]), r)
				l.repeats.expire(soon + 1)
			}
		})
	}
}
