package hotgraph

import (
	"sync"

	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// finalQueue holds a whole range, so that applying one does not hold up votes.
const finalQueue = replica.MaxRangeBlocks

// state is the ledger, behind the lock that lets reads run between blocks.
type state struct {
	sync.RWMutex
	ledger *ledger.Ledger
	height watched[uint64]
}

func (s *state) registered(agent []byte) bool {
	s.RLock()
	defer s.RUnlock()
	return s.ledger.Agent(agent) != nil
}

func (n *Node) applyFinals() {
	for {
		select {
		case final := <-n.finals:
			if n.life.Err() != nil {
				return // blocks may have been dropped since
			}
			n.applied.put(n.apply(final))
		case <-n.life.Done():
			return
		}
	}
}

// apply runs a final block, answers those who wait for it, and attests it.
func (n *Node) apply(final replica.Final) replica.Applied {
	s := &n.state
	s.Lock()
	record := s.ledger.Apply(final.Block, final.Batches)
	applied := replica.Applied{Height: final.Block.Height, Tick: s.ledger.Tick()}
	s.Unlock()
	n.calls.answer(record)
	s.height.set(applied.Height)
	if final.Attest {
		applied.Attestation = n.set.Sign(n.key, n.self, s.ledger.History().Statement())
	}
	return applied
}
