package replica

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// A Final is a block for the ledger, which answers with [Replica.Applied].
type Final struct {
	Block   *chain.Block
	Batches []*chain.Batch
	// Attester is nil for most blocks whose attestations nobody waits for.
	Attester *Seat
}

// Applied is the ledger's word that it has run a block. It is zero for a void block.
type Applied struct {
	Height      uint64
	Root        qc.Hash   // of the history
	Attestation *qc.Share // nil unless the block asked for one
	// Tick is how soon the lease clock needs another block, or zero if it needs none.
	Tick time.Duration
	// Next is the epoch that follows, if the block closed its own.
	Next *chain.Cluster
}

// Report says what came of f, which l has just applied. It may sign, which is why the driver calls it off the voting loop.
func (f Final) Report(l *ledger.Ledger, result ledger.Result) Applied {
	if result.Record == nil {
		return Applied{}
	}
	statement := l.History().Statement()
	applied := Applied{Height: statement.Height, Root: statement.Hash, Tick: l.Tick(), Next: result.Next}
	if f.Attester != nil {
		applied.Attestation = f.Attester.attest(statement)
	}
	return applied
}

// A Restore asks for the ledger of a cluster, which answers with [Replica.Restored].
type Restore struct {
	Cluster *chain.Cluster
	// Snapshot is zero for the state at genesis.
	Snapshot Snapshot
}

// Restored is the ledger's word that it has been replaced.
type Restored struct {
	Snapshot Snapshot
	Applied  Applied
	Block    *chain.Block
	Leaders  *pacemaker.Leaders
}

// Report says where l stands, which has just been restored.
func (r Restore) Report(l *ledger.Ledger) Restored {
	block, leaders := l.Tip()
	return Restored{r.Snapshot, Applied{Height: block.Height, Root: l.History().Statement().Hash, Tick: l.Tick()}, block, leaders}
}

// Applied takes the ledger's answer to a [Final]. The ledger's answers must come in order.
func (r *Replica) Applied(now time.Time, a Applied) {
	if a.Height == 0 {
		return
	}
	r.noteApplied(now, a)
	r.noteClosing(a)
	if a.Attestation != nil && a.Attestation.Epoch == r.Set.Epoch && r.halt == nil {
		r.attest(a.Attestation)
	}
}

func (r *Replica) noteApplied(now time.Time, a Applied) {
	r.now, r.applied, r.root, r.tickAt = now, a.Height, a.Root, time.Time{}
	if a.Tick > 0 {
		r.tickAt = now.Add(a.Tick)
	}
	r.handed = slices.DeleteFunc(r.handed, func(f Final) bool { return f.Block.Height <= a.Height })
}
