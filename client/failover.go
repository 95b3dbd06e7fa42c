package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// The pause before a validator is asked again starts at firstPause, and doubles up to longestPause.
const (
	firstPause   = 5 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

// ask puts a question to the validators until one answers it, and says which did.
// It starts with number first, and adds the next each time one fails or has been
// silent for hedge. None is given up on, so no f of them can stall a call.
// When the client moves to another epoch, it starts over with that one's validators.
func ask[T any](ctx context.Context, c *Client, first int, hedge time.Duration, heard *complaints,
	question func(context.Context, *epoch, Backend) (T, error),
) (answer T, winner int, err error) {
	for {
		e := c.now()
		if answer, winner, err = askIn(ctx, c, e, first, hedge, heard, question); err == nil || !c.left(e) {
			return answer, winner, err
		}
		heard.forget()
	}
}

func askIn[T any](ctx context.Context, c *Client, e *epoch, first int, hedge time.Duration, heard *complaints,
	question func(context.Context, *epoch, Backend) (T, error),
) (answer T, winner int, err error) {
	ctx, cancel := within(ctx, e.life)
	defer cancel()
	type reply struct {
		from   int
		answer T
		err    error
	}
	replies := make(chan reply)
	pester := func(i int) {
		for range tries(ctx) {
			answer, err := question(ctx, e, e.validators[i].Backend)
			select {
			case replies <- reply{i, answer, err}:
			case <-ctx.Done():
			}
			if err == nil {
				return
			}
		}
	}
	n := len(e.validators)
	next := time.NewTimer(hedge)
	defer next.Stop()
	asked, complained := 0, 0
	widen := func() {
		if asked < n {
			go pester((first + asked) % n)
			asked++
			next.Reset(hedge)
		}
	}
	for widen(); ; {
		select {
		case <-next.C:
			if asked == n {
				// Nobody answers. For a wait that is usual, so look ever less often.
				c.look(e)
				hedge = min(2*hedge, lifetime)
				next.Reset(hedge)
			}
			widen()
		case r := <-replies:
			if r.err == nil {
				return r.answer, r.from, nil
			}
			if ctx.Err() != nil {
				continue // the error is only the context's
			}
			if heard.add(e.validators[r.from].name, r.err) {
				complained++
				widen()
			}
			if complained == n || errors.Is(r.err, errLaterEpoch) || errors.Is(r.err, ErrWrongCluster) {
				c.look(e)
			}
			if err := heard.verdict(e); err != nil {
				c.movesOn(ctx, e) // those who agree may have been replaced
				return answer, 0, err
			}
		case <-ctx.Done():
			return answer, 0, heard.unknown(context.Cause(ctx))
		}
	}
}

// askOwn is [ask] for an embedded client, which has nobody else to turn to and so needs no further goroutine.
// The question must return as soon as ctx ends, and ctx must end when the client is closed.
func askOwn[T any](ctx context.Context, c *Client, heard *complaints,
	question func(context.Context, *epoch, Backend) (T, error),
) (none T, err error) {
	e := c.now()
	own := e.validators[0]
	for range tries(ctx) {
		answer, err := question(ctx, e, own.Backend)
		if err == nil {
			return answer, nil
		}
		if ctx.Err() != nil {
			break // the error is only the context's
		}
		heard.add(own.name, err)
		if err := heard.verdict(e); err != nil {
			return none, err
		}
	}
	return none, heard.unknown(context.Cause(ctx))
}

// tries yields at once, and then after ever longer pauses until ctx ends.
func tries(ctx context.Context) func(yield func() bool) {
	return func(yield func() bool) {
		for pause := firstPause; ctx.Err() == nil && yield(); pause = min(2*pause, longestPause) {
			sleep(ctx, pause/2+rand.N(pause/2))
		}
	}
}

// sleep reports whether the whole pause passed before ctx ended.
func sleep(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// lasting are the errors that asking again does not mend.
var lasting = []error{ErrUnregistered, ErrWrongCluster, ErrHalted, ErrRejected, ErrClosed}

func isLasting(err error) bool {
	return slices.ContainsFunc(lasting, func(kind error) bool { return errors.Is(err, kind) })
}

// complaints is what each validator last said instead of an answer.
type complaints struct {
	mu     sync.Mutex
	byName map[string]error
}

// add reports whether this is the validator's first complaint.
func (h *complaints) add(name string, err error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	earlier, again := h.byName[name]
	if h.byName == nil {
		h.byName = map[string]error{}
	}
	if !isLasting(earlier) || isLasting(err) {
		h.byName[name] = err
	}
	return !again
}

func (h *complaints) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byName = nil
}

// saying returns the complaints of one kind.
func (h *complaints) saying(kind error) map[string]error {
	h.mu.Lock()
	defer h.mu.Unlock()
	agree := maps.Clone(h.byName)
	maps.DeleteFunc(agree, func(_ string, err error) bool { return !errors.Is(err, kind) })
	return agree
}

// verdict returns an error once so many of e's validators agree on a lasting one that it must be true.
func (h *complaints) verdict(e *epoch) error {
	for _, kind := range lasting {
		agree := h.saying(kind)
		switch {
		case errors.Is(kind, ErrUnregistered):
			// Besides the f that lie, f honest ones may not have applied a new key yet.
			if len(agree) >= min(e.set.Quorum(), len(e.validators)) {
				return fmt.Errorf("%w: check that the key and the cluster file belong together", kind)
			}
		case errors.Is(kind, ErrWrongCluster):
			// While any address is right, the request may yet run.
			if len(agree) == len(e.validators) {
				return summary(agree)
			}
		case len(agree) >= e.enough:
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, summary(agree))
		}
	}
	return nil
}

// unknown returns the error of a call that gives up.
func (h *complaints) unknown(cause error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A minority's lasting error is only a claim, so it is told but cannot be matched.
	told := map[string]error{}
	for name, err := range h.byName {
		if told[name] = err; isLasting(err) {
			told[name] = errors.New(err.Error())
		}
	}
	if len(told) == 0 {
		return fmt.Errorf("%w (%w): no validator answered in time", ErrOutcomeUnknown, cause)
	}
	return fmt.Errorf("%w (%w): %w", ErrOutcomeUnknown, cause, summary(told))
}

// summary joins validators' errors into one line, naming together those that say the same.
func summary(byName map[string]error) error {
	var errs []error
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		text := byName[name].Error()
		if names[text] = append(names[text], name); len(names[text]) == 1 {
			errs = append(errs, byName[name])
		}
	}
	var args []any
	for _, err := range errs {
		args = append(args, strings.Join(names[err.Error()], ", "), err)
	}
	return fmt.Errorf(strings.TrimPrefix(strings.Repeat("; %s: %w", len(errs)), "; "), args...)
}
