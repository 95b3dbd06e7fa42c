package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

// crowd starts calls one after another while no block is made, and then lets them all finish.
func crowd(b *book, calls int, call func(i int)) {
	b.setDown(true)
	var all sync.WaitGroup
	for i := range calls {
		all.Go(func() { call(i) })
		synctest.Wait()
	}
	b.setDown(false)
	all.Wait()
}

func TestALoneCallIsAloneAndWaitsForNoTimer(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c, began := b.client(t, "admin"), time.Now()
		must(c.Submit(t.Context(), "g", graph.Task{ID: "t"}))(t)
		must(c.Graph(t.Context(), "g"))(t)
		if sent := b.requests(); len(sent) != 2 || len(sent[0].Ops)+len(sent[1].Ops) != 2 || time.Since(began) != 0 {
			t.Errorf("%d requests, in %v of fake time", len(sent), time.Since(began))
		}
	})
}

func TestConcurrentCallsShareRequests(t *testing.T) {
	const calls, perRequest = 600, 50
	inFakeTime(t, func(l *chain.Limits) { l.RequestOps = perRequest }, func(t *testing.T, b *book) {
		c := b.client(t, "admin")
		crowd(b, calls, func(i int) {
			name := fmt.Sprint("g", i)
			if i%2 == 0 {
				if got, err := c.Submit(t.Context(), name, graph.Task{ID: "t"}); err != nil || got.Graph != "org0/"+name {
					t.Errorf("%s: got %+v, %v", name, got, err)
				}
				return
			}
			_, err := c.Graph(t.Context(), name)
			if refusal, ok := errors.AsType[*graph.Error](err); !ok || refusal.Graph != "org0/"+name {
				t.Errorf("%s: got %v", name, err)
			}
		})
		ops := 0
		for _, request := range b.requests() {
			ops += len(request.Ops)
			mixed := slices.ContainsFunc(request.Ops, func(op []byte) bool { return graph.Writes(op) != graph.Writes(request.Ops[0]) })
			if mixed || len(request.Ops) > perRequest {
				t.Errorf("a request has %d operations; reads and writes mixed: %v", len(request.Ops), mixed)
			}
		}
		if sent := len(b.requests()); ops != calls || sent > calls/10 {
			t.Errorf("%d calls made %d operations in %d requests", calls, ops, sent)
		}
	})
}

func TestPacksStayWithinTheLimitInBytes(t *testing.T) {
	inFakeTime(t, func(l *chain.Limits) { l.RequestBytes = 4096 }, func(t *testing.T, b *book) {
		c := b.client(t, "admin")
		crowd(b, 100, func(i int) {
			if _, err := c.Submit(t.Context(), fmt.Sprint("g", i), graph.Task{ID: "t", Input: make([]byte, 37*i)}); err != nil {
				t.Error(err)
			}
		})
		for _, request := range b.requests() {
			if err := request.Verify(b.File.ID, b.File.Limits, nil); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAResultThatFoundNoRoomIsAskedForAgain(t *testing.T) {
	inFakeTime(t, func(l *chain.Limits) { l.AnswerBytes, l.RequestOps = 1<<20, 256 }, func(t *testing.T, b *book) {
		ctx, c, result := t.Context(), b.client(t, "admin"), bytes.Repeat([]byte("x"), graph.MaxResult)
		must(c.Submit(ctx, "g", graph.Task{ID: "t"}))(t)
		must(c.Complete(ctx, "g", "t", must(c.Claim(ctx, graph.Filter{}, 1))(t)[0].Token, result))(t)
		crowd(b, 100, func(int) {
			if got, err := c.Task(ctx, "g", "t"); err != nil || !bytes.Equal(got.Result, result) {
				t.Errorf("got another result, or %v", err)
			}
		})
		if !slices.ContainsFunc(b.requests(), func(o ordered) bool {
			_, err := graph.DecodeResult(o.Results[len(o.Results)-1])
			return errors.Is(err, graph.ErrNoRoom)
		}) {
			t.Error("there was room for all, so the test shows nothing")
		}
	})
}

func TestACallerThatGivesUpLeavesItsPackToTheOthers(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c := b.client(t, "admin")
		b.setDown(true)
		var all sync.WaitGroup
		for i := range 100 {
			all.Go(func() {
				patient, want := i%2 == 0, client.ErrOutcomeUnknown
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if patient {
					ctx, want = t.Context(), nil
				}
				if _, err := c.Submit(ctx, fmt.Sprint("g", i), graph.Task{ID: "t"}); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			})
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		b.setDown(false)
		all.Wait()
	})
}

func TestACallEndsWithItsRequestsLifetime(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		b.setDown(true)
		if _, err := b.client(t, "admin").Submit(t.Context(), "g", graph.Task{ID: "t"}); !errors.Is(err, client.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	})
}

func TestChangingAResultLeavesTheValidatorsCopyAlone(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		ctx, c := t.Context(), b.client(t, "admin")
		must(c.Submit(ctx, "g", graph.Task{ID: "t", Input: []byte("input")}))(t)
		clear(must(c.Claim(ctx, graph.Filter{}, 1))(t)[0].Input)
		again := must(b.as("admin").Do(ctx, b.requests()[1].Request, false))(t)
		if got := must(graph.DecodeResult(again.Outcome.Results[0]))(t).(*graph.Claims).Claims[0].Input; string(got) != "input" {
			t.Fatalf("the request ordered again gives %q here, unlike on every other validator", got)
		}
	})
}

// A validator encodes a request only when it seals a batch, and one bad signature would void that.
func TestChangingAnOperationAfterGivingUpLeavesItsRequestAlone(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		taken := make(chan *chain.Request, 1)
		c := b.over(t, "admin", doer{b.as("admin"), func(ctx context.Context, request *chain.Request, _ bool) (*chain.Receipt, error) {
			taken <- request
			<-ctx.Done()
			return nil, ctx.Err()
		}})
		for name, call := range map[string]func(context.Context, []byte) error{
			"Call":     func(ctx context.Context, data []byte) error { return errorOf(c.Call(ctx, data)) },
			"Prove":    func(ctx context.Context, data []byte) error { return errorOf(c.Prove(ctx, data)) },
			"Complete": func(ctx context.Context, data []byte) error { return errorOf(c.Complete(ctx, "g", "t", 1, data)) },
			"Submit": func(ctx context.Context, data []byte) error {
				return errorOf(c.Submit(ctx, "g", graph.Task{ID: "t", Input: data}))
			},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			data := graph.GetGraphOp("g")
			if err := call(ctx, data); !errors.Is(err, client.ErrOutcomeUnknown) {
				t.Fatalf("%s: got %v", name, err)
			}
			cancel()
			clear(data)
			if err := must(chain.ParseRequest((<-taken).Encode()))(t).Verify(b.File.ID, b.File.Limits, nil); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestAnOperationThatFoundItsBlockBusyIsSentAgain(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		ctx, c := t.Context(), b.client(t, "admin")
		tasks := make([]graph.Task, 740)
		var parents []string
		for i := range tasks {
			if tasks[i].ID = strconv.Itoa(i); i < len(tasks)/2 {
				parents = append(parents, tasks[i].ID)
			} else {
				tasks[i].After = parents
			}
		}
		for _, name := range []string{"large", "g"} {
			must(c.Submit(ctx, name, tasks...))(t)
			must(c.Cancel(ctx, name, ""))(t)
		}
		sent := 0
		crowded := b.over(t, "admin", doer{b.as("admin"), func(ctx context.Context, request *chain.Request, prove bool) (*chain.Receipt, error) {
			if sent++; sent > 1 {
				return b.as("admin").Do(ctx, request, prove)
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			ahead := chain.NewRequest(b.File.ID, chaintest.AgentKey("admin"), [16]byte{1}, request.Expires, [][]byte{graph.RerunOp("large", 0)})
			return &chain.Receipt{Outcome: b.commit(ahead, request).Outcomes[1]}, nil
		}})
		if got := must(crowded.Rerun(ctx, "g", 0))(t); got.Revision != 2 || sent != 2 {
			t.Fatalf("got %+v from %d requests, want revision 2 from 2", got, sent)
		}
	})
}

func TestALoneCallEndsAtOnceAndFreesItsPlace(t *testing.T) {
	errWhy := errors.New("no longer needed")
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		c := b.client(t, "admin")
		interrupt := func(ctx context.Context, end func(), want error) {
			began := time.Now()
			time.AfterFunc(time.Second, end)
			_, err := c.Graph(ctx, "g")
			if !errors.Is(err, client.ErrOutcomeUnknown) || !errors.Is(err, want) || time.Since(began) != time.Second {
				t.Fatalf("got %v after %v of fake time, want %v", err, time.Since(began), want)
			}
		}
		b.setDown(true)
		for range 40 { // more than may be in flight
			ctx, cancel := context.WithCancelCause(t.Context())
			interrupt(ctx, func() { cancel(errWhy) }, errWhy)
		}
		b.setDown(false)
		must(c.Usage(t.Context()))(t)
		if sent := len(b.requests()); sent != 1 {
			t.Errorf("%d requests ran, though all but one were given up", sent)
		}
		b.setDown(true)
		interrupt(t.Context(), c.Close, client.ErrClosed)
	})
}

func TestAnEmbeddedClientRepeatsItsRequestUnlessTheErrorLasts(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		var sent []*chain.Request
		complaints := []error{client.ErrUnavailable, client.ErrHold, client.ErrHalted}
		c := b.over(t, "admin", doer{b.as("admin"), func(_ context.Context, request *chain.Request, _ bool) (*chain.Receipt, error) {
			sent = append(sent, request)
			return nil, complaints[len(sent)-1]
		}})
		_, err := c.Usage(t.Context())
		if err == nil || err.Error() != "outcome unknown: node0: HALT" || len(sent) != 3 || len(slices.Compact(sent)) != 1 {
			t.Errorf("got %v from requests %v", err, sent)
		}
	})
}
