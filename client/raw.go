package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
)

// Call runs one operation of the cluster's own [chain.Machine] through the log, and returns its result.
// Like any call it shares a request with concurrent ones, runs at most once, and is verified if the client is remote.
//
// The machine's refusals are results, which only you can read. After [ErrOutcomeUnknown], calling again
// is a second operation: whether that is harmless is up to the machine.
func (c *Client) Call(ctx context.Context, op []byte) ([]byte, error) {
	if err := c.checkOwn(ctx, op); err != nil {
		return nil, err
	}
	result, err := ownResult(c.writes.join(append([]byte{}, op...)).run(ctx)) // the request may outlast the call
	if !errors.Is(err, chain.ErrNoRoom) {
		return result, err
	}
	receipt, err := c.Prove(ctx, op) // the others in its request took the room
	if err != nil {
		return nil, err
	}
	return receipt.Outcome.Results[0], nil
}

// CallLocal runs an operation that does not write on one validator's state, off the log. It is quick, but it is
// that validator's word: perhaps stale, and never proved. If the machine says that op writes, the error wraps [ErrRejected].
func (c *Client) CallLocal(ctx context.Context, op []byte) ([]byte, error) {
	if err := c.checkOwn(ctx, op); err != nil {
		return nil, err
	}
	result, err := ownResult(c.readChecked(ctx, append([]byte{}, op...), nil, func([]byte) error { return nil }))
	if rejected := rejection(err); rejected != nil {
		return nil, rejected
	}
	return result, err
}

// rejection returns what the validators said, without [ErrOutcomeUnknown], if they rejected a call that could have no outcome.
func rejection(err error) error {
	if both, ok := err.(interface{ Unwrap() []error }); ok && errors.Is(err, ErrRejected) {
		causes := both.Unwrap()
		return causes[len(causes)-1]
	}
	return nil
}

// Prove runs one encoded operation in a request of its own, and returns verified proof of its result, which is
// the receipt's Outcome.Results[0]. A refusal by the ledger is an error; one by the machine is a result, as with [Client.Call].
func (c *Client) Prove(ctx context.Context, op []byte) (*chain.Receipt, error) {
	if err := c.check(ctx, op); err != nil {
		return nil, err
	}
	receipt, err := c.orderAlone(ctx, append([]byte{}, op...), true) // the request may outlast the call
	if err != nil {
		return nil, err
	}
	if _, err := ownResult(receipt.Outcome.Results[0], nil); err != nil {
		return nil, err
	}
	return c.portable(receipt), nil
}

func (c *Client) checkOwn(ctx context.Context, op []byte) error {
	if ofLedger(op) {
		return fmt.Errorf("%w: it starts with byte %#x, and those from %#x up are the ledger's", chain.ErrInvalid, op[0], chain.FirstLedgerKind)
	}
	return c.check(ctx, op)
}

// ofLedger reports whether an operation or a result is not the machine's.
func ofLedger(b []byte) bool { return len(b) > 0 && b[0] >= chain.FirstLedgerKind }

// ownResult turns what the ledger says in a machine's place into an error.
func ownResult(result []byte, err error) ([]byte, error) {
	if err == nil && ofLedger(result) {
		_, err = decodeAny(result)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}
