package client_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/qc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// deadline turns a hang into a failure. No passing test comes near it.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// A book is a real ledger without the consensus: each request is a block at once, and its keys attest it.
type book struct {
	*chaintest.Cluster

	mu      sync.Mutex
	ledger  *ledger.Ledger
	changed chan struct{}
	down    bool // no blocks are made
	ordered []ordered
}

type ordered struct {
	*chain.Request
	chain.Outcome
}

func newBook(c *chaintest.Cluster) *book {
	c.File.Machine = graph.Version
	c.Set = c.File.SetOver(c.Set.Verifier)
	l, err := ledger.New(c.File, ledger.Only(graph.New))
	if err != nil {
		panic(err)
	}
	return &book{Cluster: c, ledger: l, changed: make(chan struct{})}
}

func (b *book) notify() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// until returns once done, which runs under the lock, reports true.
func (b *book) until(ctx context.Context, done func() bool) error {
	for {
		b.mu.Lock()
		finished, changed := done(), b.changed
		b.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *book) setDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
	b.notify()
}

func (b *book) requests() []ordered {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ordered)
}

func (b *book) commit(requests ...*chain.Request) *chain.Record {
	defer b.notify()
	block := chain.Block{Epoch: b.ledger.Cluster().Epoch, Height: b.ledger.History().Height() + 1, Time: time.Now().UnixNano()}.Seal()
	result, err := b.ledger.Apply(block, []*chain.Batch{{Requests: requests}})
	if err != nil {
		panic(err)
	}
	return result.Record
}

// honest is an honest validator of a book, as one agent sees it.
type honest struct {
	*book
	agent ed25519.PublicKey
}

func (h honest) Do(ctx context.Context, request *chain.Request, prove bool) (receipt *chain.Receipt, err error) {
	if ended := h.until(ctx, func() bool {
		if h.down {
			return false
		}
		record, history := h.commit(request), h.ledger.History()
		h.ordered = append(h.ordered, ordered{request, record.Outcomes[0]})
		if receipt = (&chain.Receipt{Outcome: record.Outcomes[0]}); prove {
			receipt, err = history.Prove(h.Set, record, 0, h.Certify(history.Statement()))
		}
		return true
	}); ended != nil {
		return nil, ended
	}
	return receipt, err
}

func (h honest) Read(ctx context.Context, op, unlike []byte) (result []byte, err error) {
	if ended := h.until(ctx, func() bool {
		result, err = h.ledger.Read(h.agent, op)
		return err != nil || !bytes.Equal(result, unlike)
	}); ended != nil {
		return nil, ended
	}
	return result, err
}

func (h honest) Status(context.Context) (*client.Status, error) {
	return &client.Status{Ready: true}, nil
}

func (h honest) Evidence(context.Context) (*equivocation.Dossier, error) {
	return equivocation.NewDossier(chain.Lineage{{Next: h.File}}, nil, nil), nil
}

func (h honest) Epochs(context.Context, uint64) ([]*chain.Handover, error) { return nil, nil }

func (h honest) Reissue(_ context.Context, old *chain.Receipt) (*chain.Receipt, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	history := h.ledger.History()
	renewal, err := old.Renewal()
	if err != nil {
		return nil, errors.Join(client.ErrRejected, err)
	}
	receipt, err := history.Reissue(h.Set, renewal, h.Certify(history.Statement()))
	if err != nil {
		return nil, errors.Join(client.ErrRejected, err)
	}
	return receipt, nil
}

// inFakeTime runs a test on a book whose lease clock ticks, and on a clock that
// moves only while everything waits. So the machine's load cannot run a lease out.
func inFakeTime(t *testing.T, edit func(*chain.Limits), test func(*testing.T, *book)) {
	synctest.Test(t, func(t *testing.T) {
		cluster := chaintest.Model(4)
		if edit != nil {
			edit(&cluster.File.Limits)
		}
		b := newBook(cluster)
		go func() {
			for ticks := time.Tick(100 * time.Millisecond); ; {
				select {
				case <-ticks:
				case <-t.Context().Done():
					return
				}
				b.mu.Lock()
				if !b.down {
					b.commit()
				}
				b.mu.Unlock()
			}
		}()
		test(t, b)
	})
}

func (b *book) as(agent string) honest {
	return honest{b, chaintest.AgentKey(agent).Public().(ed25519.PublicKey)}
}

func (b *book) over(t *testing.T, agent string, backend client.Backend) *client.Client {
	c := client.Over(backend, "node0", chaintest.AgentKey(agent), func() (chain.Lineage, *qc.Set) { return chain.Lineage{{Next: b.File}}, b.Set })
	t.Cleanup(c.Close)
	return c
}

func (b *book) client(t *testing.T, agent string) *client.Client {
	return b.over(t, agent, b.as(agent))
}

// doer replaces a backend's Do.
type doer struct {
	client.Backend
	do func(context.Context, *chain.Request, bool) (*chain.Receipt, error)
}

func (d doer) Do(ctx context.Context, request *chain.Request, prove bool) (*chain.Receipt, error) {
	return d.do(ctx, request, prove)
}
