package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// lifetime is how long a request may be sent again. It also bounds how far the client's clock may be behind.
	lifetime = time.Minute
	// shortestHedge is the least that a validator has to answer before the next is asked too.
	shortestHedge = 750 * time.Millisecond
	// slowLink, in bytes a second, gives large requests longer.
	slowLink = 8 << 20
)

// Why a request is given up, though another with the same operations may succeed.
var (
	errExpired  = errors.New("the request's lifetime is over")
	errOutgrown = errors.New("the cluster has lowered its limits below the request's size")
)

// orderAlone has one operation run in a request of its own.
func (c *Client) orderAlone(ctx context.Context, op []byte, prove bool) (*chain.Receipt, error) {
	ctx, release := c.bound(ctx)
	defer release()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	return c.order(ctx, giveUp, [][]byte{op}, prove, new(complaints))
}

// order signs ops and has them run. Every attempt sends the same request, so it runs at most once.
// ctx is the request's own, which giveUp and closing the client both end. Nobody may change ops afterwards.
func (c *Client) order(ctx context.Context, giveUp context.CancelCauseFunc, ops [][]byte, prove bool, heard *complaints,
) (receipt *chain.Receipt, err error) {
	var id [16]byte
	rand.Read(id[:])
	c.clock.Hold()
	defer c.clock.Release()
	cluster := c.Cluster()
	began, life := time.Now(), min(lifetime, time.Duration(cluster.Limits.Lifetime)/2)
	defer time.AfterFunc(life, func() { giveUp(errExpired) }).Stop()
	request := chain.NewRequest(cluster.ID, c.key, id, c.clock.Now().Add(life).UnixNano(), ops)

	prove = prove || c.remote
	do := func(ctx context.Context, e *epoch, v Backend) (*chain.Receipt, error) {
		if err := e.Limits.CheckRequest(request.Size(), len(ops)); err != nil {
			giveUp(errOutgrown) // and no refusal, since it may have run under the old limits
			return nil, err
		}
		receipt, err := v.Do(ctx, request, prove)
		if err != nil {
			return nil, err
		}
		return receipt, c.accept(e, request, receipt, prove)
	}
	usual, winner := time.Duration(c.latency.Load()), 0
	if prove { // making a receipt can outlast ctx, so even our own validator is asked on another goroutine
		hedge := max(shortestHedge, 4*usual) + time.Duration(request.Size())*time.Second/slowLink
		receipt, winner, err = ask(ctx, c, int(c.preferred.Load()), hedge, heard, do)
	} else {
		receipt, err = askOwn(ctx, c, heard, do)
	}
	if err != nil {
		return nil, err
	}
	if !c.remote {
		// The validator keeps these bytes to answer repeats and make receipts, and our caller may change them.
		receipt.Outcome.Results = cloneAll(receipt.Outcome.Results)
	}
	c.preferred.Store(int64(winner))
	// The cap keeps an outage, or a validator that stalls on purpose, from putting failover off for long.
	c.latency.Store(int64(usual + (min(time.Since(began), 2*shortestHedge)-usual)/8))
	return receipt, nil
}

// cloneAll copies results into one block of memory.
func cloneAll(results []chain.Hex) []chain.Hex {
	all, clones := slices.Concat(results...), make([]chain.Hex, len(results))
	for i, result := range results {
		clones[i], all = slices.Clip(all[:len(result)]), all[len(result):]
	}
	return clones
}

// accept returns nil if receipt shows that request ran.
func (c *Client) accept(e *epoch, request *chain.Request, receipt *chain.Receipt, prove bool) error {
	outcome := receipt.Outcome
	if outcome.Request != request.Digest {
		return errors.New("it answered with the receipt of another request")
	}
	if prove {
		if err := c.verify(e, receipt); err != nil {
			return err
		}
	}
	switch {
	case outcome.Status == chain.UnknownSigner:
		return ErrUnregistered
	case outcome.Status == chain.Deferred:
		return fmt.Errorf("%w: there was no room for the results, in the block or in the organisation's quota", ErrUnavailable)
	case outcome.Status != chain.Ran || len(outcome.Results) != len(request.Ops):
		return fmt.Errorf("%w: the request was ordered but not run (%v)", ErrUnavailable, outcome.Status)
	}
	return nil
}

// rememberingVerifier spares the pairing check when receipts share an attestation, as those of one block do.
type rememberingVerifier struct {
	qc.Verifier
	mu     sync.Mutex // held during a check, so that the second to ask waits for the first's answer
	recent [16]verified
	next   int
}

type verified struct {
	group     qc.Group
	signature []byte
}

func (v *rememberingVerifier) VerifyAggregate(groups []qc.Group, signature []byte) bool {
	if len(groups) != 1 {
		return v.Verifier.VerifyAggregate(groups, signature)
	}
	group := groups[0]
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, known := range v.recent {
		if known.signature != nil && bytes.Equal(known.signature, signature) &&
			bytes.Equal(known.group.Message, group.Message) && slices.Equal(known.group.Signers, group.Signers) {
			return true
		}
	}
	if !v.Verifier.VerifyAggregate(groups, signature) {
		return false
	}
	v.recent[v.next], v.next = verified{group, bytes.Clone(signature)}, (v.next+1)%len(v.recent)
	return true
}
