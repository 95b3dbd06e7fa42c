package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/bench/internal/history"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/qc"
)

// digests holds the digest that members have shown for each height.
type digests map[uint64]qc.Hash

// admit returns what is wrong with a status, in a cluster in which nobody lies.
func (d digests) admit(s client.Status) error {
	switch known, ok := d[s.Height]; {
	case s.Halted || s.Condition != "":
		return fmt.Errorf("%s is in %s: %s", s.Name, s.Condition, s.Problem)
	case len(s.Culprits) > 0:
		return fmt.Errorf("%s holds evidence against %v", s.Name, s.Culprits)
	case ok && known != s.Digest:
		return fmt.Errorf("%s has digest %s at height %d, which was %s before", s.Name, s.Digest.Short(), s.Height, known.Short())
	case s.Height > 0:
		d[s.Height] = s.Digest
	}
	return nil
}

// watch looks for trouble all along, since evidence goes with a deleted folder.
func (r *run) watch(ctx context.Context) error {
	for seen := (digests{}); fleet.Sleep(ctx, 200*time.Millisecond); {
		for _, s := range r.active() {
			if err := seen.admit(s.Status(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) judge(ctx context.Context) error {
	for _, s := range r.active() {
		if _, err := s.Await(ctx, patience, func(s client.Status) bool { return s.Ready }); err != nil {
			return fmt.Errorf("a member has not recovered: %w%s", err, r.standing(ctx))
		}
	}
	stale, err := r.staleRead(ctx)
	if err != nil {
		return fmt.Errorf("cannot plant a stale read: %w", err)
	}
	if err := r.readBack(ctx); err != nil {
		return err
	}
	if err := r.check(); err != nil {
		return err
	}
	err = history.Check(append(r.history.Of(stale.Call.Graph), stale), patience)
	if r.report.StaleReadCaught = errors.Is(err, history.ErrRejected); !r.report.StaleReadCaught {
		return errors.Join(fmt.Errorf("the checker did not reject the planted stale read %+v", stale), err)
	}
	if err := r.agree(ctx); err != nil {
		return fmt.Errorf("the members do not agree: %w%s", err, r.standing(ctx))
	}
	return nil
}

// settle repeats a call until it has an answer.
func (r *run) settle(ctx context.Context, c *client.Client, call history.Call) error {
	return insist(ctx, patience, func(ctx context.Context) (bool, error) {
		answer, err := r.record(ctx, patience, clients, c, call)
		return !answer.Unknown, err
	})
}

// staleRead cuts a member off, cancels a graph without it, and reads that from the member's own state.
// It returns the read as if that had gone through the log, and leaves it out of the history.
func (r *run) staleRead(ctx context.Context) (history.Operation, error) {
	s, read := r.active()[0], history.Call{Verb: history.Read, Graph: "planted"}
	peek := func(ctx context.Context) (history.Answer, error) {
		return history.AnswerOf(s.Peek(ctx, graph.GetGraphOp(read.Graph)))
	}
	if err := r.settle(ctx, r.admins[0], history.Call{Verb: history.Submit, Graph: read.Graph}); err != nil {
		return history.Operation{}, err
	}
	op := history.Operation{Client: clients + 1, Call: read}
	sees := func(ctx context.Context) (bool, error) {
		var err error
		op.Began = time.Now()
		op.Answer, err = peek(ctx)
		op.Ended = time.Now()
		return err == nil && op.Answer.State != "", nil
	}
	if err := insist(ctx, patience, sees); err != nil {
		return op, err
	}
	defer r.cut([]*seat{s}, true, true, true)()
	if err := r.settle(ctx, r.admins[0], history.Call{Verb: history.Cancel, Graph: read.Graph}); err != nil {
		return op, err
	}
	err := insist(ctx, patience, sees)
	return op, err
}

// readBack ends each graph's history with a read of all of it, by a new client that starts from the founding file.
func (r *run) readBack(ctx context.Context) error {
	c, err := r.fleet.Dial(0)
	if err != nil {
		return err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(256)
	for _, name := range r.history.Graphs() {
		for _, task := range history.Tasks {
			reads.Go(func() error { return r.settle(ctx, c, history.Call{Verb: history.Read, Graph: name, Task: task}) })
		}
	}
	return reads.Wait()
}

func (r *run) check() error {
	for _, name := range r.history.Graphs() {
		ops := r.history.Of(name)
		if err := history.Check(ops, patience); err != nil {
			return fmt.Errorf("%w: see history.jsonl", err)
		}
		r.report.Graphs++
		for _, op := range ops {
			if op.Answer.Created || op.Answer.Task != "" || op.Answer.State != "" && op.Call.Verb != history.Read {
				r.report.Writes++
			}
		}
	}
	return nil
}

// agree waits until all members stand at one height, between two ticks of the lease clock.
func (r *run) agree(ctx context.Context) error {
	seen := digests{}
	return insist(ctx, patience, func(ctx context.Context) (bool, error) {
		var statuses []client.Status
		for _, s := range r.active() {
			status := s.Status(ctx)
			if err := seen.admit(status); err != nil {
				return false, err
			}
			statuses = append(statuses, status)
		}
		first := statuses[0]
		if slices.ContainsFunc(statuses, func(s client.Status) bool { return !s.Ready || s.Height != first.Height || s.Epoch != first.Epoch }) {
			return false, nil
		}
		r.report.Epochs, r.report.Height, r.report.Digest = first.Epoch, first.Height, first.Digest.String()
		return true, nil
	})
}
