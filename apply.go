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

func (n *Node) applyFinals() error {
	for {
		select {
		case final := <-n.finals:
			if n.life.Err() != nil {
				return nil // blocks may have been dropped since
			}
			applied, err := n.apply(final)
			if err != nil {
				return err
			}
			n.applied.put(applied)
		case <-n.life.Done():
			return nil
		}
	}
}

// apply runs a final block, answers those who wait for it, and attests it.
func (n *Node) apply(final replica.Final) (replica.Applied, error) {
	s := &n.state
	s.Lock()
	result, err := s.ledger.Apply(final.Block, final.Batches)
	applied := replica.Applied{Height: final.Block.Height, Tick: s.ledger.Tick()}
	s.Unlock()
	if err != nil || result.Record == nil {
		return applied, err
	}
	n.calls.answer(result.Record)
	s.height.set(applied.Height)
	if final.Attest {
		applied.Attestation = n.set.Sign(n.key, n.self, s.ledger.History().Statement())
	}
	return applied, nil
}
