package hotgraph

import (
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
)

// Hashing a large outcome under the ledger's lock would hold up every block.
func TestReissueChecksAnOutcomeWithoutTheLedger(t *testing.T) {
	n := newNode(Config{})
	defer n.stop()
	n.state.height.set(1)
	n.state.Lock()
	defer n.state.Unlock()
	if _, err := (backend{node: n}).Reissue(t.Context(), &chain.Receipt{Entry: chain.Entry{Height: 1, Count: 1}}); !errors.Is(err, client.ErrRejected) {
		t.Errorf("got %v", err)
	}
}
