package liar

import (
	"maps"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// A Conduct is a way to misbehave.
type Conduct string

const (
	// Healthy passes everything on. It costs what the detour costs, so it is what the others are set against.
	Healthy Conduct = "healthy"
	// Equivocates shows every second validator another block when it leads, and a vote for another block in every view.
	Equivocates Conduct = "equivocates"
	// Withholds gives batches to one validator alone, even when asked, and signs nothing for others but proposals and timeouts.
	Withholds Conduct = "withholds"
	// Slow holds each proposal back for three quarters of the timeout, so that it is late and yet not passed over.
	Slow Conduct = "slow"
)

// tell returns what validator to hears in place of said, or nil for nothing.
func (m *Middle) tell(to int, said message.Message) message.Message {
	rank := (to - m.Self - 1 + len(m.Keys)) % len(m.Keys) // among the others
	switch said := said.(type) {
	case *consensus.Proposal:
		if m.Conduct == Slow {
			time.Sleep(m.Timeout * 3 / 4) // the vote for it waits behind it
			m.lies.Add(1)
		}
		if m.Conduct == Equivocates && rank%2 == 1 {
			m.lies.Add(1)
			return m.twin(said)
		}
	case *qc.Share:
		if m.Conduct == Withholds {
			return nil
		}
		if m.Conduct == Equivocates && rank%2 == 1 && said.Kind == qc.Vote && said.Signer == m.Self {
			return m.otherVote(said)
		}
	case *chain.Batch:
		if m.Conduct == Withholds && rank > 0 {
			m.lies.Add(1)
			return nil
		}
	}
	return said
}

// forgeries are the second votes of recent views. Each is signed once, however many hear it.
type forgeries struct {
	mu    sync.Mutex
	votes map[uint64]*qc.Share
}

// twin returns a sound proposal of another block for the same view.
func (m *Middle) twin(p *consensus.Proposal) *consensus.Proposal {
	block, twin := *p.Block, *p
	block.Time++
	twin.Block = block.Seal()
	twin.Signature = m.set.Sign(m.Keys[m.Self], m.Self, twin.Block.Statement(qc.Proposal))
	m.secondVote(twin.Block.Statement(qc.Vote))
	return &twin
}

// otherVote returns a vote for the twin of the view, or else for a block that does not exist.
func (m *Middle) otherVote(vote *qc.Share) *qc.Share {
	statement := vote.Statement
	statement.Hash[0]++
	return m.secondVote(statement)
}

// secondVote returns the forged vote of a view, which is for statement unless it has one already.
func (m *Middle) secondVote(statement qc.Statement) *qc.Share {
	const viewsKept = 16
	f := &m.forged
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.votes == nil {
		f.votes = map[uint64]*qc.Share{}
	}
	if f.votes[statement.View] == nil {
		maps.DeleteFunc(f.votes, func(view uint64, _ *qc.Share) bool { return view+viewsKept < statement.View })
		f.votes[statement.View] = m.set.Sign(m.Keys[m.Self], m.Self, statement)
	}
	return f.votes[statement.View]
}
