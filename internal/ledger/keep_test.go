package ledger

import (
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

// keeper notes which operations it may keep.
type keeper struct {
	strict
	allowed []bool
}

func (k *keeper) Apply(call chain.Call, _ []byte) []byte {
	k.allowed = append(k.allowed, call.MayKeep)
	return nil
}

func TestMachineMayKeepOnlyWhatHoldsLittleElse(t *testing.T) {
	machine, n := new(keeper), newNode(t, founding())
	n.machine = machine
	ops := [][]byte{make([]byte, 1000), make([]byte, 10), make([]byte, 1000, 4000)}
	if _, err := n.Apply(n.child(chain.NewRequest(n.cluster.ID, chaintest.AgentKey("admin"), [16]byte{}, n.by("admin").Expires, ops))); err != nil {
		t.Fatal(err)
	}
	if want := []bool{true, false, false}; !slices.Equal(machine.allowed, want) {
		t.Errorf("it may keep %v, want %v", machine.allowed, want)
	}
}
