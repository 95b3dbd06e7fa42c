package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// verify checks a receipt that was asked for in e. Keys of an epoch before e prove nothing fresh.
func (c *Client) verify(e *epoch, receipt *chain.Receipt) error {
	signed := receipt.Attestation.Epoch
	if signed != e.Epoch {
		e = c.now()
	}
	if signed > e.Epoch {
		return errLaterEpoch
	}
	return receipt.Verify(e.set)
}

// portable adds to a verified receipt what a holder of the client's first cluster file needs to check it.
func (c *Client) portable(receipt *chain.Receipt) *chain.Receipt {
	receipt.Handovers = c.Lineage().Until(receipt.Attestation.Epoch)
	return receipt
}

// Reissue returns verified proof of an old receipt's outcome, in the same block, under the present
// epoch's keys. The error wraps [ErrRejected] if the cluster's history lacks that block, or no longer reaches back to it.
func (c *Client) Reissue(ctx context.Context, old *chain.Receipt) (*chain.Receipt, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lifetime, errExpired)
	defer cancel()
	c.movesOn(ctx, c.now()) // or one validator that lags could answer under the old keys
	var heard complaints
	receipt, _, err := ask(ctx, c, int(c.preferred.Load()), shortestHedge, &heard, func(ctx context.Context, e *epoch, v Backend) (*chain.Receipt, error) {
		receipt, err := v.Reissue(ctx, old)
		if err != nil {
			return nil, err
		}
		if receipt.Entry != old.Entry || receipt.Index != old.Index || !sameOutcome(receipt.Outcome, old.Outcome) {
			return nil, errors.New("it answered with the receipt of something else")
		}
		return receipt, c.verify(e, receipt)
	})
	if errors.Is(err, ErrRejected) { // nothing was to be done, so no outcome is unknown
		return nil, fmt.Errorf("the receipt cannot be issued again: %w", summary(heard.saying(ErrRejected)))
	}
	if err != nil {
		return nil, err
	}
	return c.portable(receipt), nil
}

func sameOutcome(a, b chain.Outcome) bool {
	return a.Request == b.Request && a.Status == b.Status &&
		slices.EqualFunc(a.Results, b.Results, func(x, y chain.Hex) bool { return bytes.Equal(x, y) })
}
