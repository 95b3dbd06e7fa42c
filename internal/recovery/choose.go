package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// recentHeights is how many of the last heights a survey lists. Members that stop together are seldom further apart.
const recentHeights = 8

// A Point is the state after one height.
type Point struct {
	Height, Epoch uint64
	// Time is that of the block, in nanoseconds since 1970.
	Time int64
	// Digest is the root of the history, which covers every block and result.
	Digest qc.Hash
}

func pointOf(l *ledger.Ledger) Point {
	tip, _ := l.Tip()
	return Point{tip.Height, tip.Epoch, tip.Time, l.History().Statement().Hash}
}

// A Survey says what can be chosen: any height from that of the first point to that of the last.
type Survey struct {
	Points []Point
	// Forked says that the member has halted on a fork, which disputes nothing up to Undisputed.
	Forked     bool
	Undisputed uint64
}

// Survey replays all the data. It lists the lowest height, those of snapshots, the last few, the last undisputed, and also.
func (s *Source) Survey(ctx context.Context, also uint64) (survey Survey, err error) {
	top, err := s.top()
	if err != nil {
		return survey, err
	}
	if survey.Undisputed, survey.Forked, err = s.undisputed(); err != nil {
		return survey, err
	}
	listed := []uint64{also, survey.Undisputed, 1}
	for _, base := range s.bases {
		listed = append(listed, base.Height)
	}
	_, err = s.replay(ctx, s.bases[0], top, func(l *ledger.Ledger) {
		if n := len(survey.Points) - recentHeights; n >= 0 && !slices.Contains(listed, survey.Points[n].Height) {
			survey.Points = slices.Delete(survey.Points, n, n+1)
		}
		if l.History().Height() > 0 {
			survey.Points = append(survey.Points, pointOf(l))
		}
	})
	return survey, err
}

// undisputed returns the last height of the log that neither side of the fork is known to contradict.
func (s *Source) undisputed() (height uint64, forked bool, err error) {
	fork := s.saved.Fork
	if fork == nil {
		return 0, false, nil
	}
	known := map[qc.Hash]*chain.Block{}
	for _, block := range slices.Concat(fork.Blocks, s.saved.Blocks) {
		known[block.Hash] = block
	}
	height, start := s.saved.Height, s.saved.Epochs.Latest().Start.Height
	for _, side := range []*qc.Certificate{fork.A, fork.B} {
		// Down its ancestors, until one is ours. Where they run out, the block below may be.
		at, hash := max(side.Height, start), side.Hash
		for at > start {
			ours, _, err := s.disk.Final(at)
			if err != nil {
				return 0, true, err
			}
			if ours != nil && ours.Hash == hash {
				break
			}
			if at--; known[hash] == nil {
				s.note("the data lacks some ancestors of the fork's blocks, which may part lower down: compare digests with the other honest members")
				break
			}
			hash = known[hash].Parent
		}
		height = min(height, at)
	}
	return height, true, nil
}

// ErrForked means that a height must be chosen.
var ErrForked = errors.New("the cluster has forked, so members may hold different blocks")

// Choose returns the state at a height, or at the one that a receipt attests. With neither, it takes the last final block.
func (s *Source) Choose(ctx context.Context, height uint64, receipt *chain.Receipt) (*State, error) {
	top, err := s.top()
	if err != nil {
		return nil, err
	}
	if receipt != nil {
		if err := s.checkReceipt(receipt, height); err != nil {
			return nil, err
		}
		height = receipt.Attestation.Height
	}
	undisputed, forked, err := s.undisputed()
	switch {
	case err != nil:
		return nil, err
	case forked && height == 0:
		return nil, fmt.Errorf("%w: agree on a height with the others, and name it. The last undisputed one is %d, and this log ends at %d",
			ErrForked, undisputed, top)
	case forked && height > undisputed:
		s.note("height %d is above %d, the last that the fork does not dispute: this takes one side of it", height, undisputed)
	}
	to, lowest := height, max(s.bases[0].Height, 1)
	if height == 0 {
		to = top
	}
	if to < lowest || to > top {
		return nil, fmt.Errorf("height %d cannot be chosen: this data holds heights %d to %d", to, lowest, top)
	}
	var from replica.Snapshot
	for _, base := range s.bases {
		if base.Height <= to {
			from = base
		}
	}
	l, err := s.replay(ctx, from, to, func(*ledger.Ledger) {})
	if err != nil {
		return nil, err
	}
	state := &State{Point: pointOf(l), source: s, ledger: l}
	switch {
	case state.Height < height:
		return nil, fmt.Errorf("height %d cannot be chosen: an epoch ended at %d, and the blocks after that are void", height, state.Height)
	case receipt != nil && state.Digest != receipt.Attestation.Root:
		return nil, fmt.Errorf("the receipt attests digest %s at height %d, and this data has %s: it is on another side of a fork, so use another member's",
			receipt.Attestation.Root.Short(), height, state.Digest.Short())
	case height != 0 && height < top:
		s.note("this data goes on to height %d: what was acknowledged after height %d is left out", top, height)
	}
	return state, nil
}

func (s *Source) checkReceipt(receipt *chain.Receipt, height uint64) error {
	attested := receipt.Attestation
	if height != 0 && height != attested.Height {
		return fmt.Errorf("the receipt attests height %d, not %d", attested.Height, height)
	}
	signers := s.saved.Epochs.Epoch(attested.Epoch)
	if signers == nil {
		signers = s.saved.Epochs.Latest()
	}
	_, err := receipt.VerifyFrom(signers)
	return err
}
