package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

// A tip is where a log ends.
type tip struct {
	Height uint64
	Digest qc.Hash
}

// agreement polls until all validators stand at one height, and fails if they differ there.
func agreement(ctx context.Context, poll func() []client.Status) (tip, error) {
	ctx, cancel := context.WithTimeout(ctx, trial.Patience)
	defer cancel()
	for {
		all := poll()
		heights := make([]uint64, len(all))
		for i, s := range all {
			if !s.Up || s.Halted {
				return tip{}, fmt.Errorf("%s has stopped: %s", s.Name, s.Problem)
			}
			if heights[i] = s.Height; s.Height == all[0].Height && s.Digest != all[0].Digest {
				return tip{}, fmt.Errorf("%s and %s disagree at height %d: their digests are %s and %s",
					all[0].Name, s.Name, s.Height, all[0].Digest.Short(), s.Digest.Short())
			}
		}
		if slices.Min(heights) == slices.Max(heights) {
			return tip{all[0].Height, all[0].Digest}, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return tip{}, fmt.Errorf("the validators stay at different heights, %v: %w", heights, context.Cause(ctx))
		}
	}
}
