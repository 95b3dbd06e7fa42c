package recovery

import (
	"context"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// replay returns the ledger at a height, or at the end of an epoch after which the log holds only
// void blocks. A quorum vouches for that state. visit is called at each height on the way.
func (s *Source) replay(ctx context.Context, from replica.Snapshot, to uint64, visit func(*ledger.Ledger)) (*ledger.Ledger, error) {
	l, err := s.restore(from)
	if err != nil {
		return nil, err
	}
	var last *chain.Block
	for visit(l); l.History().Height() < to; visit(l) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		block, err := s.apply(l)
		if err != nil {
			return nil, err
		}
		if block == nil {
			break
		}
		last = block
	}
	if last != nil {
		err = s.checkFinal(last)
	}
	return l, err
}

func (s *Source) restore(snapshot replica.Snapshot) (*ledger.Ledger, error) {
	cluster := s.saved.Epochs.At(snapshot.Height)
	switch c := snapshot.Certificate; {
	case cluster == nil:
		return nil, unsound("it lacks the epoch of height %d", snapshot.Height)
	case snapshot.Height == 0:
		return ledger.New(cluster, s.machines)
	case c != nil:
		if err := s.certifies(c, qc.Statement{Kind: qc.Snapshot, Epoch: c.Epoch, Height: snapshot.Height, Hash: snapshot.Digest}); err != nil {
			return nil, err
		}
	case snapshot.Digest != cluster.Start.State:
		s.note("the snapshot of height %d came from peers, and has no certificate: compare the new cluster's digest with the others", snapshot.Height)
	}
	file, err := s.disk.ReadSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ledger.Restore(file, cluster, s.machines)
}

// apply runs the log's next block, and returns it unless it is void.
func (s *Source) apply(l *ledger.Ledger) (*chain.Block, error) {
	tip, _ := l.Tip()
	block, _, err := s.final(tip.Height + 1)
	if err != nil || block.Epoch < tip.Epoch {
		return nil, err
	}
	if block.Parent != tip.Hash {
		return nil, unsound("block %d does not extend the one before", block.Height)
	}
	batches := make([]*chain.Batch, len(block.Batches))
	for i, digest := range block.Batches {
		if batches[i], err = s.disk.Batch(digest); err != nil {
			return nil, err
		}
		if batches[i] == nil {
			return nil, unsound("block %d lacks batch %s", block.Height, digest.Short())
		}
	}
	result, err := l.Apply(block, batches)
	if err != nil {
		return nil, fmt.Errorf("cannot apply height %d: %w", block.Height, err)
	}
	if next := s.closedBy(block); next != nil && (result.Next == nil || result.Next.Digest() != next.Digest()) {
		return nil, unsound("its log does not lead to epoch %d, as it was attested", next.Epoch)
	}
	return block, nil
}

func (s *Source) final(height uint64) (*chain.Block, *qc.Certificate, error) {
	block, commit, err := s.disk.Final(height)
	if err == nil && block == nil {
		err = unsound("its log breaks off before height %d", height)
	}
	return block, commit, err
}

// checkFinal follows the log from a block to the first commit certificate or handover, which makes it final.
func (s *Source) checkFinal(block *chain.Block) error {
	for height, parent := block.Height, block.Parent; ; height++ {
		block, commit, err := s.final(height)
		switch {
		case err != nil:
			return err
		case block.Parent != parent:
			return unsound("block %d does not extend the one before", height)
		case commit != nil:
			return s.certifies(commit, block.Statement(qc.CommitVote))
		}
		if parent = block.Hash; s.closedBy(block) != nil {
			if s.closedBy(block).Start.Block != block.Hash {
				return unsound("block %d is not the one that closed its epoch", height)
			}
			return nil
		}
	}
}

// top returns the last height that claims to be final. A member that was fetching a closed epoch holds blocks above it.
func (s *Source) top() (uint64, error) {
	height := s.saved.Height
	for ; height > s.bases[len(s.bases)-1].Height; height-- {
		if block, commit, err := s.final(height); err != nil || commit != nil || s.closedBy(block) != nil {
			return height, err
		}
	}
	return height, nil
}
