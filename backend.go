package hotgraph

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/clock"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// patience is how long a call waits before it looks for a reason to tell its caller.
const patience = 500 * time.Millisecond

var errNewEpoch = errors.New("the cluster's members or limits have just changed")

// backend is the node as one agent sees it, embedded or through the client port.
type backend struct {
	node  *Node
	agent ed25519.PublicKey
	// sound is nil for a remote caller. An embedded one is our own client, and all its signatures are good if the first is.
	sound *atomic.Bool
}

// Clock is the one that an embedded client stamps its requests by.
func (b backend) Clock() *clock.Clock { return b.node.clock }

func (b backend) Do(ctx context.Context, request *chain.Request, prove bool) (*chain.Receipt, error) {
	n, began := b.node, time.Now()
	n.service.inFlight.Add(1)
	defer n.service.inFlight.Add(-1)
	if err := b.admit(request); err != nil {
		return nil, err
	}
	c, first := n.calls.join(request.Digest)
	if first {
		n.submit(ctx, request, prove)
	}
	if err := n.await(ctx, c.done, n.obstacle); err != nil {
		return nil, err
	}
	if c.err != nil {
		if err := n.obstacle(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %w", client.ErrUnavailable, c.err)
	}
	n.metrics.Commit.Since(began)
	if !prove {
		return &chain.Receipt{Outcome: c.record.Outcomes[c.index]}, nil
	}
	return n.prove(ctx, c.record.Block.Height, func(h *chain.History, set *qc.Set, attested *qc.Certificate) (*chain.Receipt, error) {
		return h.Prove(set, c.record, c.index, attested)
	})
}

// submit hands a request to the replica, or else ends its call.
func (n *Node) submit(ctx context.Context, request *chain.Request, prove bool) {
	select {
	case n.events <- func(r *replica.Replica, now time.Time) {
		if prove {
			r.WantReceipt(now, 0)
		}
		if err := r.Submit(request); err != nil {
			if errors.Is(err, replica.ErrBusy) {
				n.metrics.Busy.Inc()
			}
			n.calls.refuse(request.Digest, err)
		}
	}:
	case <-ctx.Done():
		n.calls.refuse(request.Digest, replica.ErrBusy) // for those who have joined it
	case <-n.life.Done():
	}
}

// admit keeps untimely and malformed requests out of the log. One bad signature would void a whole batch.
// The client port lets no stranger in. An embedded caller's key is left to the ledger, since it may be newer than our last block.
func (b backend) admit(request *chain.Request) error {
	n := b.node
	if err := n.refusing(); err != nil {
		return err
	}
	if !bytes.Equal(request.Signer[:], b.agent) {
		return fmt.Errorf("%w: the request is not signed by the connection's key", client.ErrRejected)
	}
	s := n.session()
	limits := s.Cluster.Limits
	switch left := n.clock.Until(time.Unix(0, request.Expires)); {
	case left < 0 && left > -time.Duration(limits.Drift):
		// A client that waits out an outage sends a request to its last moment, and a rejection would end its work.
		return fmt.Errorf("%w: the request has just expired", client.ErrUnavailable)
	case left < 0 || left > time.Duration(limits.Lifetime):
		return fmt.Errorf("%w: by this validator's clock the request expires in %v, not within 0s to %v: check both clocks",
			client.ErrRejected, left.Round(time.Second), limits.Lifetime)
	}
	if b.sound != nil && b.sound.Load() {
		return nil // the replica checks its size
	}
	if err := request.Verify(s.Set.Cluster, limits, &s.signers); err != nil {
		return fmt.Errorf("%w: %w", client.ErrRejected, err)
	}
	if b.sound != nil {
		b.sound.Store(true)
	}
	return nil
}

// prove makes a receipt, once a quorum of the current epoch has attested an applied height or a later one.
func (n *Node) prove(ctx context.Context, height uint64,
	build func(*chain.History, *qc.Set, *qc.Certificate) (*chain.Receipt, error),
) (*chain.Receipt, error) {
	for asked := false; ; asked = true {
		attested, changed := n.attested.get()
		if set := n.session().Set; attested != nil && attested.Height >= height && attested.Epoch == set.Epoch {
			n.state.RLock()
			defer n.state.RUnlock()
			return build(n.state.ledger.History(), set, attested)
		}
		if !asked {
			put(n, n.events, func(r *replica.Replica, now time.Time) { r.WantReceipt(now, height) })
		}
		if err := n.await(ctx, changed, n.obstacle); err != nil {
			return nil, err
		}
	}
}

// await waits for done, or until that has taken a while and reason knows why.
func (n *Node) await(ctx context.Context, done <-chan struct{}, reason func() error) error {
	tick := time.NewTicker(patience)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-tick.C:
			if err := reason(); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.life.Done():
			return n.stopped()
		}
	}
}

func (b backend) Read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	n := b.node
	if err := n.unreadable(); err != nil {
		return nil, err
	}
	if !n.state.registered(b.agent) {
		return nil, client.ErrUnregistered
	}
	for {
		if err := n.unreadable(); err != nil {
			return nil, err
		}
		_, changed := n.state.height.get()
		n.state.RLock()
		result, err := n.state.ledger.Read(b.agent, op)
		n.state.RUnlock()
		if errors.Is(err, ledger.ErrUnknownAgent) { // fenced while it waited
			return nil, client.ErrUnregistered
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", client.ErrRejected, err)
		}
		if len(unlike) == 0 || !bytes.Equal(result, unlike) {
			return result, nil
		}
		if err := n.await(ctx, changed, n.unreadable); err != nil {
			return nil, err
		}
	}
}

func (b backend) Status(context.Context) (*client.Status, error) {
	if err := b.node.stopped(); err != nil {
		return nil, err
	}
	return b.node.status(), nil
}

func (b backend) Evidence(context.Context) (*equivocation.Dossier, error) {
	status, _ := b.node.standing.get()
	return b.node.dossier(status), nil
}

func (b backend) Epochs(_ context.Context, after uint64) ([]*chain.Handover, error) {
	return b.node.session().Lineage.After(after), nil
}

func (b backend) Reissue(ctx context.Context, old *chain.Receipt) (*chain.Receipt, error) {
	n := b.node
	if applied, _ := n.state.height.get(); old.Entry.Height > applied || applied == 0 {
		if s, _ := n.standing.get(); s.Behind || old.Entry.Height <= s.Tip {
			return nil, fmt.Errorf("%w: it is catching up", client.ErrUnavailable)
		}
		return nil, fmt.Errorf("%w: the receipt is of height %d, and the log ends at %d", client.ErrRejected, old.Entry.Height, applied)
	}
	renewal, err := old.Renewal()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrRejected, err)
	}
	return n.prove(ctx, old.Entry.Height, func(h *chain.History, set *qc.Set, attested *qc.Certificate) (*chain.Receipt, error) {
		receipt, err := h.Reissue(set, renewal, attested)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", client.ErrRejected, err)
		}
		return receipt, nil
	})
}
