package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
)

// mostAtOnce is how many faults a round overlaps, besides a change of membership.
const mostAtOnce = 4

// rounds deals faults from a shuffled deck, so that even a short run has every kind. After each
// round the cluster must commit again, though members may still be catching up when the next begins.
func (r *run) rounds(ctx context.Context, dice *rand.Rand) error {
	var deck []fault
	for began, told := time.Now(), time.Now(); ; {
		r.mu.Lock()
		done := r.report.Faults
		r.mu.Unlock()
		if r.Faults > 0 && done >= r.Faults || r.Faults == 0 && time.Since(began) >= r.Duration {
			return nil
		}
		if time.Since(told) > 10*time.Second {
			told = time.Now()
			r.Progress("%d faults in %v", done, told.Sub(began).Round(time.Second))
		}
		round, roundCtx := errgroup.WithContext(ctx)
		for range 1 + dice.IntN(mostAtOnce) {
			if len(deck) == 0 {
				deck = shuffled(dice, faults)
			}
			f, b := deck[0], &blow{run: r, dice: rand.New(rand.NewPCG(dice.Uint64(), 0))}
			deck = deck[1:]
			round.Go(func() error { return b.deal(roundCtx, f) })
		}
		if err := round.Wait(); err != nil {
			return err
		}
		if err := r.commits(ctx); err != nil {
			return fmt.Errorf("with every fault undone, nothing commits: %w", err)
		}
		fleet.Sleep(ctx, between(dice, 0, 300*time.Millisecond))
	}
}

func (r *run) commits(ctx context.Context) error {
	began := time.Now()
	err := insist(ctx, patience, func(ctx context.Context) (bool, error) {
		_, err := r.admins[0].Usage(ctx)
		return true, err
	})
	r.journal.Printf("the round is over, and a commit took %v", time.Since(began).Round(time.Millisecond))
	return err
}

func shuffled[T any](dice *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	dice.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
