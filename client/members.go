package client

import (
	"context"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

// Members reads the epoch in force, and the proposals for the next, through the log.
func (c *Client) Members(ctx context.Context) (*membership.State, error) {
	return call[membership.State](ctx, c, membership.ListOp())
}

// Propose proposes the next epoch's cluster file, and approves it for the caller's organisation. Make it
// with [membership.State.Next] from [Client.Cluster]. Proposing what is proposed already approves that.
// Like the next two, it takes an admin of an organisation that runs a validator.
func (c *Client) Propose(ctx context.Context, next *chain.Cluster) (*membership.Proposal, error) {
	return call[membership.Proposal](ctx, c, membership.ProposeOp(next))
}

// Approve approves a proposal. The approval that makes a quorum closes the epoch.
func (c *Client) Approve(ctx context.Context, id qc.Hash) (*membership.Proposal, error) {
	return call[membership.Proposal](ctx, c, membership.ApproveOp(id))
}

// Withdraw takes back the organisation's approval. Its own proposal passes to another that approves it, or else ends.
func (c *Client) Withdraw(ctx context.Context, id qc.Hash) (*membership.Proposal, error) {
	return call[membership.Proposal](ctx, c, membership.WithdrawOp(id))
}
