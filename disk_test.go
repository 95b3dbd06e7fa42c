package hotgraph

import (
	"context"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/monitor"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/store"
)

// writer returns a node with only what [Node.write] uses.
func writer(t *testing.T) *Node {
	n := &Node{effects: make(chan effects, effectQueue), jobs: make(chan job)}
	n.metrics.Metrics = monitor.New(n.sample)
	n.current.Store(&session{peers: []peer{{fetches: make(chan replica.Query, 1)}}})
	n.life, n.stop = context.WithCancel(t.Context())
	var err error
	if n.store, err = store.Open(t.TempDir(), [32]byte{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.store.Close() })
	return n
}

func storedBlocks(t *testing.T, n *Node) int {
	saved, err := n.store.Saved()
	if err != nil {
		t.Fatal(err)
	}
	return len(saved.Blocks)
}

func saving(b *chain.Block) []replica.Write { return []replica.Write{b} }

func TestTheDiskComesFirst(t *testing.T) {
	n, blocks := writer(t), chaintest.Model(1).Chain(3)
	stopped := make(chan error)
	go func() { stopped <- n.write() }()

	n.effects <- effects{replica.Effects{Save: saving(blocks[1])}, n.session()}
	n.effects <- effects{replica.Effects{Save: saving(blocks[2]), Sync: true, Apply: make([]replica.Final, 2)}, n.session()}
	<-n.jobs // the writer now waits with the second
	if got := storedBlocks(t, n); got != 2 {
		t.Errorf("the ledger got a block when %d of 2 writes were stored", got)
	}
	<-n.jobs

	n.effects <- effects{replica.Effects{Save: saving(blocks[3]), Serve: make([]replica.Query, 1)}, n.session()}
	<-n.session().peers[0].fetches
	if got := storedBlocks(t, n); got != 3 {
		t.Errorf("a fetch was served when %d of 3 writes were stored", got)
	}
	n.stop()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestClosingStoresWhatIsQueued(t *testing.T) {
	n := writer(t)
	for _, b := range chaintest.Model(1).Chain(effectQueue)[1:] {
		n.effects <- effects{replica.Effects{Save: saving(b)}, n.session()}
	}
	n.stop()
	if err := n.write(); err != nil {
		t.Fatal(err)
	}
	if got := storedBlocks(t, n); got != effectQueue {
		t.Errorf("%d of %d writes were stored", got, effectQueue)
	}
}
