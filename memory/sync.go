package memory

import (
	"cmp"
	"context"
	"errors"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
)

// A Ledger is the cluster, as one agent reaches it. A *client.Client is one.
type Ledger interface {
	// Prove runs one operation in a request of its own, and returns the receipt. A refusal is an error.
	Prove(ctx context.Context, op []byte) (*chain.Receipt, error)
	// Lineage returns the validator epochs that the agent trusts. There is at least one.
	Lineage() chain.Lineage
}

// Create makes a shard of the agent's organisation, and takes a submitter. Each writer is "NAME", "ORG/NAME"
// or "ORG/*"; none stands for the whole organisation. The same again is no error.
func Create(ctx context.Context, ledger Ledger, shard string, writers ...string) error {
	_, err := prove(ctx, ledger, anchor.CreateOp(shard, writers...))
	return err
}

// SetWriters replaces who may write a shard, and takes an admin. A writer that is left out
// is fenced in the shard: if it is listed again, it needs a new key.
func SetWriters(ctx context.Context, ledger Ledger, shard string, writers ...string) error {
	_, err := prove(ctx, ledger, anchor.SetWritersOp(shard, writers...))
	return err
}

// Remove makes the ledger forget a shard, and takes an admin. Its replicas can be read still, but never synced.
func Remove(ctx context.Context, ledger Ledger, shard string) error {
	_, err := prove(ctx, ledger, anchor.RemoveOp(shard))
	return err
}

func prove(ctx context.Context, ledger Ledger, op []byte) (*chain.Receipt, error) {
	for {
		// A busy operation changed nothing, and its block is over.
		if receipt, err := ledger.Prove(ctx, op); !errors.Is(err, anchor.ErrBusy) {
			return receipt, err
		}
	}
}

// certify runs an operation, and returns the frontier after it with the epochs that it takes to verify that.
func certify(ctx context.Context, ledger Ledger, t trust, op []byte) (trust, *certificate, error) {
	receipt, err := prove(ctx, ledger, op)
	if err != nil {
		return t, nil, err
	}
	encoded, err := receipt.MarshalBinary()
	if err != nil {
		return t, nil, err
	}
	if t, err = t.pin(ledger.Lineage()); err != nil {
		return t, nil, err
	}
	c, err := t.verify(encoded)
	return t, c, err
}

// commit runs an operation on the shard, and adopts its certificate.
func (r *Replica) commit(ctx context.Context, op []byte) error {
	t, before := r.known()
	t, c, err := certify(ctx, r.config.Ledger, t, op)
	if err != nil {
		return err
	}
	return r.locked(func(s *state) error {
		// A merge may have overtaken the answer, which is no fault of either.
		if c.ID == before.ID && c.Revision >= before.Revision && c.Revision < s.cert.Revision {
			return nil
		}
		return s.merge(&verified{trust: t, cert: c})
	})
}

// Sync commits the replica's evidence, anchors what it holds, and takes the newest certificate. That is
// usually one commit. Once it returns nil, every write made here before the call is anchored, and no re-key drops it.
//
// It anchors other writers' entries too, so none has to be alive for what it wrote to count.
// It moves no entries: [Replica.Export] and [Replica.Merge] do.
func (r *Replica) Sync(ctx context.Context) error {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	err := r.sync(ctx)
	return cmp.Or(r.Flush(), err)
}

// maxSetbacks is how often one Sync goes on after the frontier or the validators changed under it.
const maxSetbacks = 8

func isSetback(err error) bool {
	return errors.Is(err, anchor.ErrForked) || errors.Is(err, anchor.ErrFenced) || errors.Is(err, ErrStaleCertificate)
}

func (r *Replica) sync(ctx context.Context) error {
	const largest, slack = 1 << 20, 600 // slack is for the request's own fields and the shard's name
	p := plan{maxBytes: min(largest, r.config.Ledger.Lineage().Latest().Limits.RequestBytes-slack)}
	for setbacks := 0; ; {
		var op []byte
		err := r.locked(func(s *state) (err error) {
			op, err = p.next(s)
			return err
		})
		if err != nil || op == nil {
			return err
		}
		// What the ledger has anchored, the disk must not forget.
		if err := r.Flush(); err != nil {
			return err
		}
		if err := r.commit(ctx, op); err != nil {
			if setbacks++; !isSetback(err) || setbacks > maxSetbacks {
				return err
			}
			p.stale = true
		}
	}
}
