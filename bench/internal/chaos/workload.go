package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/bench/internal/history"
	"github.com/hotgraph/hotgraph/client"
)

const (
	clients = 12
	// callsPerGraph keeps each graph's history short, and so quick to check.
	callsPerGraph = 24
	// longestCall is below many an outage, so that some outcomes are unknown.
	longestCall = 2 * time.Second
)

// A workload has all clients contend for one graph after another.
type workload struct {
	*run
	calls atomic.Int64
}

func (w *workload) client(ctx context.Context, number int, c *client.Client, dice *rand.Rand) error {
	var held history.Call // completes its latest claim
	for due := false; fleet.Sleep(ctx, between(dice, 0, 40*time.Millisecond)); {
		n := w.calls.Add(1) - 1
		call := pick(dice, n)
		if due || held.Token != 0 && dice.IntN(15) == 0 { // or again, with another result
			call = held
			call.Result = fmt.Sprint("result ", n)
		}
		answer, err := w.record(ctx, between(dice, 0, longestCall), number, c, call)
		if err != nil {
			return err
		}
		if due = false; call.Verb == history.Claim && answer.Token != 0 {
			held = history.Call{Verb: history.Complete, Graph: call.Graph, Task: answer.Task, Token: answer.Token}
			due = dice.IntN(5) > 0 // or late, or never
		}
	}
	return nil
}

// pick returns the run's call number n.
func pick(dice *rand.Rand, n int64) history.Call {
	number, roll := n/callsPerGraph, dice.IntN(100)
	if dice.IntN(8) == 0 { // go back to one whose leases may have run out since
		number = max(0, number-dice.Int64N(12))
	}
	call := history.Call{Graph: fmt.Sprintf("g%06d", number)}
	switch {
	case n%callsPerGraph < 2 || roll < 8:
		call.Verb, call.Brief = history.Submit, dice.IntN(3) == 0
	case roll < 50:
		call.Verb = history.Claim
	default:
		if call.Verb = history.Read; roll < 54 {
			call.Verb = history.Cancel
		}
		call.Task = []string{"", history.Tasks[0], history.Tasks[1]}[dice.IntN(3)]
	}
	return call
}

// record makes a call, and puts it in the history.
func (r *run) record(ctx context.Context, timeout time.Duration, number int, c *client.Client, call history.Call) (history.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	answer, err := history.Do(ctx, c, call)
	r.history.Add(history.Operation{Client: number, Call: call, Answer: answer, Began: began, Ended: time.Now()})
	if err != nil && ctx.Err() == nil {
		return answer, fmt.Errorf("client %d, %+v: %w", number, call, err)
	}
	return answer, nil
}

// ballast keeps snapshots coming as the state grows. It rests half the time, so that members also catch up by blocks.
func (w *workload) ballast(ctx context.Context) error {
	const spell = 5 * time.Second
	for began := time.Now(); fleet.Sleep(ctx, 50*time.Millisecond); {
		if time.Since(began)/spell%2 == 1 {
			continue
		}
		if err := fleet.Ballast(ctx, w.admins[0]); err != nil && ctx.Err() == nil && !errors.Is(err, client.ErrOutcomeUnknown) {
			return fmt.Errorf("ballast: %w", err)
		}
	}
	return nil
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}
